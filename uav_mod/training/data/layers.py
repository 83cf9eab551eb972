"""Explains a tile as a ground that stands and one object that slides over it at a steady speed."""

from dataclasses import dataclass

import cv2
import numpy as np

_CROSS = np.array([(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)])
_NOISE_FLOOR = 2.0
"""Grey levels."""


@dataclass(frozen=True, eq=False)
class Layers:
    velocity: np.ndarray
    """The object's shift to the frame before, in the tile's pixels."""
    mask: np.ndarray
    explained: float
    """The share of the tile's change that lies on the object's path."""


def fit_layers(tile: np.ndarray, flows: np.ndarray) -> Layers:
    """tile: (4, S, S), aligned and newest first; flows: (3, 2, S/2, S/2)."""
    frames = tile.astype(np.float32) + 4
    frames *= np.median(frames[:1] / frames, axis=(1, 2), keepdims=True)
    velocity, change = _velocity(frames, flows), np.ptp(frames, axis=0)
    noise = float(np.quantile(change, 0.4)) + _NOISE_FLOOR
    # The picture changes wherever the object is, in all four frames. Its trail fails that in the oldest.
    swept = _riding([change] * 4, velocity).min(axis=0)
    evidence = swept - 1.25 * np.abs(_riding(frames, velocity) - frames[0]).sum(axis=0) / 3
    mask = _solid(evidence > max(1.5 * noise, 0.2 * float(np.quantile(evidence, 0.98))), velocity)
    path = cv2.dilate(_riding([mask.astype(np.float32)] * 4, -velocity).max(axis=0), np.ones((5, 5))) > 0
    excess = np.maximum(change - 2 * noise, 0)
    return Layers(velocity, mask, float(excess[path].sum() / (excess.sum() + 1e-6)))


def _shifted(image: np.ndarray, shift: np.ndarray) -> np.ndarray:
    return cv2.getRectSubPix(image, image.shape, ((len(image) - 1) / 2 + shift).tolist())


def _riding(frames: np.ndarray | list[np.ndarray], velocity: np.ndarray) -> np.ndarray:
    """The frames as seen from something with this velocity."""
    return np.array([_shifted(frame, step * velocity) for step, frame in enumerate(frames)])


def _velocity(frames: np.ndarray, flows: np.ndarray) -> np.ndarray:
    """The flow proposes, and the pixels decide: the motion that explains most of the change near the centre."""
    standing, window = np.abs(frames - frames[0]).sum(axis=0), np.hanning(frames.shape[-1])

    def gain(velocity: np.ndarray) -> float:
        return window @ np.maximum(standing - np.abs(_riding(frames, velocity) - frames[0]).sum(axis=0), 0) @ window

    side = flows.shape[-1]
    spots = slice(side // 3, side // 3 * 2 + 1, side // 6)
    best = max(np.vstack([flows[step, :, spots, spots].reshape(2, -1).T / (step + 1) for step in (0, 1)]), key=gain)
    # Flow blends an object with the road, so it errs on the slow side.
    best = max((best * factor for factor in (1, 0.7, 1.3, 1.7, 2.3, 3.2)), key=gain)
    for step_px in (1.0, 0.5, 0.2):
        best = max(best + _CROSS * step_px, key=gain)
    return best


def _solid(evidence: np.ndarray, velocity: np.ndarray) -> np.ndarray:
    """The main blob's hull. Only the edges of a plain object are seen to move, so they are joined along its motion."""
    side = len(evidence)
    seen = (evidence & (cv2.blur(evidence.astype(np.float32), (5, 5)) > 0.15)).view(np.uint8)
    reach = np.rint(velocity / (np.hypot(*velocity) + 1e-6) * side / 7).astype(int)
    stroke, middle = np.zeros((side // 3 | 1,) * 2, np.uint8), side // 6
    cv2.line(stroke, (middle - reach).tolist(), (middle + reach).tolist(), 1, 2)
    _, blobs = cv2.connectedComponents(cv2.dilate(seen, stroke))
    window, mask = np.hanning(side) ** 2, np.zeros_like(seen)
    if seen.any():
        main = np.bincount(blobs.ravel(), (seen * np.outer(window, window) + seen * 1e-9).ravel()).argmax()
        cv2.fillConvexPoly(mask, cv2.convexHull(cv2.findNonZero(seen * (blobs == main))), 1)
    return mask > 0
