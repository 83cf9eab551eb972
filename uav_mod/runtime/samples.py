"""Inputs with movers in them, on which a network fires. An engine that is right about empty ground proves little."""

import cv2
import numpy as np

from uav_mod.networks.shapes import Shapes, input_type

_SPACING_PX = 48
_HALF_SIZE_PX = np.array([10.0, 6.0])
_VELOCITY_PX = np.array([2.6, -1.3])
"""Per frame gap. No whole number, so that sampling the nearest pixel shows."""
_DRIFT_PX = np.array([0.2, -0.15])
"""What alignment leaves of the ground's motion, per frame gap."""
_AGES = {"newer": (0, 0, 0), "older": (2, 2, 2), "frames": (0, 1, 2, 3), "tiles": (0, 1, 2, 3)}
"""Of each channel, in frame gaps. Any other picture is the newest."""


def sample_inputs(shapes: Shapes) -> dict[str, np.ndarray]:
    """A grid of cars on textured ground, and their flow."""
    height, width = max(shape[-2:] for shape in shapes.values() if len(shape) >= 4)
    rng, inputs = np.random.default_rng(0), {}
    for name, shape in shapes.items():
        if input_type(name) is np.uint8:
            ages = _AGES.get(name, (0,) * shape[1])
            rows = [[_picture(width, height, row, age) for age in ages] for row in range(shape[0])]
            inputs[name] = np.array([[_resized(picture, shape) for picture in row] for row in rows])
        elif name == "prompt":  # The segmenter outlines only what it is asked about.
            cars = cv2.GaussianBlur(_resized(_cars(width, height, 0), shape), (0, 0), 1)
            inputs[name] = np.broadcast_to(cars, shape).copy()
        else:
            noise = rng.normal(scale=0.1, size=shape)
            flow = _flow(width, height, shape) if name.startswith("flow") else 0
            inputs[name] = (noise + flow).astype(np.float32)
    return inputs


def _cars(width: int, height: int, age: int) -> np.ndarray:
    """How much of each pixel they cover."""
    places = np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1) + age * _VELOCITY_PX
    inside_px = _HALF_SIZE_PX - np.abs(places % _SPACING_PX - min(_SPACING_PX, width) / 2)
    return (inside_px + 0.5).clip(0, 1).prod(-1).astype(np.float32)


def _picture(width: int, height: int, seed: int, age: int) -> np.ndarray:
    noise = np.random.default_rng(seed).integers(50, 130, (height // 4 + 4, width // 4 + 4), np.uint8)
    noise_from_picture = np.c_[np.eye(2), 4 + age * _DRIFT_PX] / 4
    ground = cv2.warpAffine(noise, noise_from_picture, (width, height), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    return (ground + _cars(width, height, age) * (220.0 - ground)).round().astype(np.uint8)


def _flow(width: int, height: int, shape: tuple[int, ...]) -> np.ndarray:
    """From the newest frame to the one before, or to each of those before."""
    one_gap = -_VELOCITY_PX[:, None, None] * _resized(_cars(width, height, 0), shape)
    return one_gap if len(shape) == 4 else np.array([age * one_gap for age in range(1, shape[1] + 1)])


def _resized(picture: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(picture, (shape[-1], shape[-2]), interpolation=cv2.INTER_AREA)
