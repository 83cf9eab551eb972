"""Which outlines of a mover are fit to teach. A network that is shown its own bad ones makes more of them."""

from itertools import compress

import cv2
import numpy as np

from uav_mod.training.data.candidates import Sighting, Track
from uav_mod.training.data.shots import Shot

_NEAR_FRAMES = 10
_MOST_AREA_RATIO = 1.3
"""To the median of the track's areas nearby."""
_APART_FRAMES = (-15, -10, -5, 5, 10, 15)
_SHADE_RATIO = 0.7
"""Of the bare ground's brightness."""
_SKY_TINT = 1.8
"""The most by which a shadow dims one colour more than another."""
_MOST_SHADE_SHARE = 0.25


def sound_outlines(shot: Shot, track: Track) -> list[Sighting]:
    """Those of the track's usual size that hold no shadow."""
    frames = np.array([each.frame for each in track])
    areas = np.array([np.count_nonzero(each.mask.pixels) for each in track])
    usual = np.array([np.median(areas[np.abs(frames - frame) <= _NEAR_FRAMES]) for frame in frames])
    steady = np.maximum(areas / usual, usual / areas) < _MOST_AREA_RATIO
    return [each for each in compress(track, steady) if _shade_share(shot, each) < _MOST_SHADE_SHARE]


def _shade_share(shot: Shot, sighting: Sighting) -> float:
    """Of the pixels that are the ground's own colour, but darker. Dark grey paint counts too."""
    seen = shot.pictures[sighting.frame][sighting.mask.place]
    ratios = np.atleast_3d((seen + 1.0) / (_bare_ground(shot, sighting) + 1.0))[sighting.mask.pixels > 0]
    most, least = ratios.max(axis=1), ratios.min(axis=1)
    return float(np.mean((most < _SHADE_RATIO) & (most < _SKY_TINT * least)))


def _bare_ground(shot: Shot, sighting: Sighting) -> np.ndarray:
    """What the sighting's box shows before the mover has come and after it has gone."""
    (left, top, pixels), flags = sighting.mask, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    frame_from_box, views = np.array([[1, 0, left], [0, 1, top], [0, 0, 1]]), []
    for other in {min(max(sighting.frame + apart, 0), len(shot) - 1) for apart in _APART_FRAMES} - {sighting.frame}:
        matrix = shot.homography(sighting.frame, other) @ frame_from_box
        views.append(
            cv2.warpPerspective(shot.pictures[other], matrix, pixels.shape[::-1], None, flags, cv2.BORDER_REPLICATE)
        )
    return np.median(views, axis=0)
