"""Follows a known mover by its look, into the frames where it was missed."""

from collections.abc import Iterator

import cv2
import numpy as np

from uav_mod.motion.sizes import transformed
from uav_mod.training.data.candidates import Sighting
from uav_mod.training.data.shots import Shot
from uav_mod.types import Mask

_SURE_FRAMES = 15
"""A look changes, so after this many frames it is no label any more."""
_UNSURE_FRAMES = 4
_LEAST_CORRELATION = 0.75
_SLOWEST_PX = 0.5
"""In a frame. A match that stands may be the ground's."""
_SEARCH_PX, _SEARCH_SHARE = 3, 0.3
"""Around the expected place: this far, plus this share of its step."""


def recover(shot: Shot, sighting: Sighting, direction: int) -> Iterator[tuple[int, Mask, bool]]:
    """Frame after frame: where the mover is, and whether it was seen there or is only expected. Ends out of view."""
    pixels, template = sighting.mask.pixels, shot.greys[sighting.frame][sighting.mask.place]
    half = np.array(pixels.shape[::-1]) / 2
    centre, step, unsure = half + sighting.mask[:2], direction * np.array(sighting.velocity), 0
    for count, frame in enumerate(range(sighting.frame + direction, len(shot) if direction > 0 else -1, direction)):
        ground = transformed(shot.homography(frame - direction, frame), centre)
        centre, looks = ground + step, not unsure and count < _SURE_FRAMES
        corner = _match(shot.greys[frame], template, pixels, centre - half, float(np.hypot(*step))) if looks else None
        if corner is not None and np.hypot(*(seen_step := (step + corner + half - ground) / 2)) >= _SLOWEST_PX:
            centre, step = corner + half, seen_step
        else:
            unsure += 1
        left, top = np.rint(centre - half).astype(int).tolist()
        inside = pixels[max(-top, 0) : max(shot.greys[frame].shape[0] - top, 0)]
        inside = inside[:, max(-left, 0) : max(shot.greys[frame].shape[1] - left, 0)]
        if unsure > _UNSURE_FRAMES or not inside.any():
            return
        yield frame, Mask(max(left, 0), max(top, 0), inside), not unsure


def _match(
    image: np.ndarray, template: np.ndarray, pixels: np.ndarray, corner: np.ndarray, step_px: float
) -> np.ndarray | None:
    """The top left corner of a good match near `corner`. Only the object's own `pixels` count."""
    reach = round(_SEARCH_PX + _SEARCH_SHARE * step_px)
    left, top = np.maximum(np.rint(corner).astype(int) - reach, 0)
    around = image[top : top + template.shape[0] + 2 * reach, left : left + template.shape[1] + 2 * reach]
    if np.less(around.shape, template.shape).any():
        return None
    correlations = cv2.matchTemplate(around, template, cv2.TM_CCOEFF_NORMED, mask=pixels)
    _, best, _, (x, y) = cv2.minMaxLoc(np.nan_to_num(correlations, posinf=0, neginf=0))
    return np.array([left + x, top + y]) if best >= _LEAST_CORRELATION else None
