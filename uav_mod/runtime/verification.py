"""Compares a new engine with its reference. TensorRT has been known to build engines that run and are wrong."""

import cv2
import numpy as np

from uav_mod.errors import BackendError
from uav_mod.networks.shapes import Shapes, input_type

MAX_RELATIVE_ERROR = 0.03


def sample_inputs(shapes: Shapes) -> dict[str, np.ndarray]:
    """Pictures of one texture that drifts by fractions of a pixel, so that their flow is well defined."""
    chance, inputs = np.random.default_rng(0), {}
    for name, shape in shapes.items():
        if input_type(name) is np.uint8:
            steps = {"newer": [0] * 3, "older": [2] * 3}.get(name, [0, 1, 2, 3])
            inputs[name] = np.array([[_picture(shape[2:], seed, step) for step in steps] for seed in range(shape[0])])
        else:
            inputs[name] = chance.normal(size=shape).astype(np.float32)
    return inputs


def relative_error(output: np.ndarray, reference: np.ndarray) -> float:
    """The mean error over the reference's mean deviation."""
    if output.shape != reference.shape or not np.isfinite(output).all():
        return np.inf
    return float(np.abs(output - reference).mean() / (np.abs(reference - reference.mean()).mean() + 1e-6))


def verify(name: str, output: np.ndarray, reference: np.ndarray) -> float:
    error = relative_error(output, reference)
    if error > MAX_RELATIVE_ERROR:
        raise BackendError(
            f"the engine for {name} is refused: it differs from ONNX Runtime by {error:.1%}, and "
            f"{MAX_RELATIVE_ERROR:.0%} is allowed; try precision fp32, or backend torch"
        )
    return error


def _picture(shape: tuple[int, ...], seed: int, step: int) -> np.ndarray:
    height, width = shape
    noise = np.random.default_rng(seed).integers(0, 256, (height // 4 + 4, width // 4 + 4), np.uint8)
    noise_from_picture = np.array([[0.25, 0, 0.5 + 0.2 * step], [0, 0.25, 1.5 - 0.15 * step]])
    return cv2.warpAffine(noise, noise_from_picture, (width, height), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
