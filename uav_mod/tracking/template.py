"""A small picture of an object, by which it is found when it stands still or the detector misses it."""

from dataclasses import dataclass

import cv2
import numpy as np

from uav_mod.types import Mask

_CELLS = 18
"""A template's side. The box, whatever its shape, fills it but for the margin."""
_MARGIN_CELLS = 2
_BOX_CELLS = _CELLS - 2 * _MARGIN_CELLS
_REACH_CELLS = (5, 20)
_MOST_CONTRAST_CHANGE = 2.0
_LEAST_CONTRAST = 2.0
"""Grey levels."""
_RENEWAL = 0.15
"""The share of a template that each sighting replaces, as the light and the angle of view change."""
_FRESH_CORRELATION = 0.93
"""A template that still fits so well is left alone, since each renewal lets it drift."""


@dataclass(frozen=True, eq=False)
class Template:
    pixels: np.ndarray
    weights: np.ndarray
    """1 on the object and its outline, and 0 on the ground, which slides past."""
    shape: np.ndarray
    """The object's mask, within its box."""

    @classmethod
    def cut(cls, image: np.ndarray, mask: Mask) -> "Template":
        height, width = mask.pixels.shape
        centre = complex(mask.left + width / 2, mask.top + height / 2)
        inside = cv2.resize(mask.pixels, (_BOX_CELLS, _BOX_CELLS), interpolation=cv2.INTER_LINEAR)
        weights = cv2.dilate(cv2.copyMakeBorder(inside, *(_MARGIN_CELLS,) * 4, cv2.BORDER_CONSTANT), None)  # type: ignore[call-overload]
        return cls(_sample(image, centre, width, height, _CELLS), (weights > 0).view(np.uint8), mask.pixels)

    def search(
        self, image: np.ndarray, centre: complex, size: np.ndarray, reach_px: float
    ) -> tuple[float, complex, "Template"]:
        """The best correlation near `centre`, where that is, and this template brought a little up to date there."""
        width, height = size.tolist()
        reach = min(max(round(reach_px / min(width, height) * _BOX_CELLS), _REACH_CELLS[0]), _REACH_CELLS[1])
        window = _sample(image, centre, width, height, _CELLS + 2 * reach)
        fits = cv2.matchTemplate(window, self.pixels, cv2.TM_CCOEFF_NORMED, mask=self.weights)
        fits[~(np.abs(fits) <= 1.001)] = 0  # A flat patch divides by zero.
        _, best, _, (x, y) = cv2.minMaxLoc(fits)
        seen = window[y : y + _CELLS, x : x + _CELLS]
        fainter, stronger = sorted(cv2.meanStdDev(each, mask=self.weights)[1].item() for each in (seen, self.pixels))
        on_rim = min(x, y) == 0 or max(x, y) == 2 * reach
        if on_rim or fainter < max(stronger / _MOST_CONTRAST_CHANGE, _LEAST_CONTRAST):
            return 0.0, centre, self
        across, down = x - reach + _peak(*fits[y, x - 1 : x + 2]), y - reach + _peak(*fits[y - 1 : y + 2, x])
        centre += complex(across * width, down * height) / _BOX_CELLS
        if best > _FRESH_CORRELATION:
            return best, centre, self
        pixels = self.pixels + _RENEWAL * (_sample(image, centre, width, height, _CELLS) - self.pixels)
        return best, centre, Template(pixels, self.weights, self.shape)

    def mask_at(self, centre: complex, size: np.ndarray, frame_size: tuple[int, int]) -> Mask:
        """The object's mask in another box, cut to the frame."""
        width, height = (max(round(side), 1) for side in size.tolist())
        left, top = round(centre.real - width / 2), round(centre.imag - height / 2)
        pixels = cv2.resize(self.shape, (width, height), interpolation=cv2.INTER_NEAREST)
        return Mask.tight(left, top, pixels).within(frame_size)


def _sample(image: np.ndarray, centre: complex, width: float, height: float, cells: int) -> np.ndarray:
    """Grey. It is sampled twice as finely and halved, since a large object would alias."""
    across, down, middle = width / _BOX_CELLS / 2, height / _BOX_CELLS / 2, cells - 0.5
    matrix = np.array([[across, 0, centre.real - 0.5 - middle * across], [0, down, centre.imag - 0.5 - middle * down]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(image, matrix, (2 * cells, 2 * cells), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    grey = cv2.cvtColor(fine, cv2.COLOR_BGR2GRAY) if fine.ndim == 3 else fine
    return cv2.resize(grey, (cells, cells), interpolation=cv2.INTER_AREA).astype(np.float32)


def _peak(before: float, best: float, after: float) -> float:
    """Of the parabola through three values, from the middle one."""
    return float((after - before) / max(2 * (2 * best - before - after), 1e-6))
