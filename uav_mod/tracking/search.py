"""Looks for established tracks that the detector has not found: they have stopped, or are hidden, or it missed them."""

import numpy as np

from uav_mod import boxes
from uav_mod.tracking import kalman
from uav_mod.tracking.table import TrackTable, centre_variance, extent
from uav_mod.tracking.template import Template

_MOST_PER_FRAME = 4
_TRACKS_PER_TEMPLATE = 50
"""So many tracks take as long as one search and one cut, so a crowd gets fewer. The longest wait goes first."""
_SEARCH_EVERY_S = 0.19
"""For a stopped or a hidden object. One that is being followed is searched for in each frame."""
_CUT_EVERY_S = 0.19
_WHOLE_SHARE = 0.85
"""Of its usual extent. A smaller object is partly hidden, and its template would hold on to what hides it."""
_KEEP_CORRELATION = 0.7
_REGAIN_CORRELATION = 0.85
_GATE_SIGMAS = 3.0
_SAME_OBJECT_IOU = 0.5
_STANDING_SIZES_PER_S = 0.4
"""How fast a stopped object may be when it is first detected again."""


def cut_templates(tracks: TrackTable, image: np.ndarray, now_s: float) -> None:
    due = (tracks.reported_s == now_s) & (tracks.detection >= 0) & (now_s - tracks.template_s >= _CUT_EVERY_S)
    rows = np.flatnonzero(due & (tracks.extent >= _WHOLE_SHARE * extent(tracks.usual_size)))
    for row in rows[np.argsort(tracks.template_s[rows], kind="stable")[: _budget(tracks)]].tolist():
        tracks.template[row], tracks.template_s[row] = Template.cut(image, tracks.mask[row]), now_s
        tracks.search_failed[row] = False


def search(tracks: TrackTable, slow: np.ndarray, image: np.ndarray, now_s: float, last_s: float) -> None:
    """Updates the tracks that it finds. One that is `slow` counts as stopped until a search for it fails."""
    missing = tracks.established & tracks.missed & (tracks.looked_s == now_s) & np.isfinite(tracks.template_s)
    if not missing.any():
        return
    just_seen = tracks.seen_s == last_s
    _stop(tracks, np.flatnonzero(missing & just_seen & slow & ~tracks.stopped))
    following = just_seen & ~tracks.stopped
    waited_s = np.minimum(now_s - tracks.searched_s, 10.0) + following
    rows = np.flatnonzero(missing & (waited_s >= _SEARCH_EVERY_S))
    tracks.seen_s[missing & just_seen & tracks.stopped] = now_s
    taken = tracks.xyxy[(tracks.detection >= 0) & (tracks.id > 0)]
    for row in rows[np.argsort(-waited_s[rows], kind="stable")[: _budget(tracks)]].tolist():
        found = _find(tracks, row, image, _KEEP_CORRELATION if just_seen[row] else _REGAIN_CORRELATION, taken)
        tracks.searched_s[row], tracks.search_failed[row] = now_s, not found
        if found:
            tracks.seen_s[row] = now_s
        elif just_seen[row]:
            tracks.seen_s[row] = last_s


def _budget(tracks: TrackTable) -> int:
    return max(1, _MOST_PER_FRAME - len(tracks) // _TRACKS_PER_TEMPLATE)


def _find(tracks: TrackTable, row: int, image: np.ndarray, least_correlation: float, taken: np.ndarray) -> bool:
    template, expected, size = tracks.template[row], complex(tracks.centre[row]), tracks.size[row]
    noise = centre_variance(size)
    reach_px = _GATE_SIGMAS * float(tracks.position_var[row] + noise) ** 0.5
    correlation, centre, renewed = template.search(image, expected, size, reach_px)
    if correlation < least_correlation or abs(centre - expected) > reach_px:
        return False
    if (boxes.iou(boxes.around(np.array([[centre.real, centre.imag]]), size), taken) > _SAME_OBJECT_IOU).any():
        return False
    if tracks.stopped[row]:
        tracks.centre[row], tracks.position_var[row] = centre, noise
    else:
        kalman.observe_position(tracks, np.array([row]), np.array([centre]), noise)
    tracks.template[row] = renewed
    tracks.mask[row] = mask = template.mask_at(centre, size, (image.shape[1], image.shape[0]))
    tracks.area_px[row] = np.count_nonzero(mask.pixels)
    return True


def _stop(tracks: TrackTable, rows: np.ndarray) -> None:
    tracks.stopped[rows], tracks.velocity[rows], tracks.cross_var[rows] = True, 0, 0
    tracks.velocity_var[rows] = (_STANDING_SIZES_PER_S * tracks.extent[rows]) ** 2
