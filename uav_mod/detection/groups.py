"""The wide view joins neighbours and their shadows. Where a finer view is surer of a member, that view is right."""

import numpy as np

from uav_mod import boxes
from uav_mod.types import Proposals

_INSIDE_SHARE = 0.5
"""Of the member's box."""
_LEAST_SHARE = 0.1
"""Of the group's box. Anything smaller may be a large object's wheel or window."""
_WIDE_STEPS = 1.5
"""Working pixels. Only the wide view's pixel is larger."""


def without_groups(found: Proposals, work_step: float) -> Proposals:
    is_wide = found.step > _WIDE_STEPS * work_step
    wide = np.flatnonzero(is_wide)
    if not len(wide):
        return found
    areas = boxes.area(found.xyxy)
    inside = boxes.intersection(found.xyxy[wide], found.xyxy) > _INSIDE_SHARE * areas
    surer = found.logit > found.logit[wide, None]
    members = inside & surer & (areas > _LEAST_SHARE * areas[wide, None]) & ~is_wide
    return found.take(np.delete(np.arange(len(found)), wide[members.any(axis=1)]))
