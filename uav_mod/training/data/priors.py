"""The paper's four priors, mended for small objects seen from a moving camera. They need no labels.

- Reconstruction (equation 3): the ground is a plane with parallax and each object has its own motion. Errors are the
  pixels' rather than the flow's, which smears over a plain road, and count in units of their noise.
- Time (equation 5): one mask and one velocity must explain all four frames, so masks are compared along the motion.
- Space (equation 4): an object is solid.
- Sparsity (equation 6): it is one blob with ground all round it, and whatever the ground can explain is ground.

Gradient descent on such a loss ends at an empty mask, so each tile is solved outright and networks learn the solution.
"""

from enum import Enum, auto

import numpy as np

from uav_mod.training.data.layers import Layers

_SLOWEST_PX = 0.8
_PARALLAX_SHARE = 0.12
"""Roofs and trees slide by about this share of the ground's flow."""
_TOWER_SHARE = 0.45
"""And tall buildings by this much, which is allowed to whatever does not look like one object."""
_LEAST_AREA_PX = 20
_LEAST_EXPLAINED = 0.7


class Verdict(Enum):
    MOVES = auto()
    STANDS = auto()
    UNCLEAR = auto()


def judge(layers: Layers, geometry: np.ndarray) -> Verdict:
    """`geometry` is the segmenter's input of that name."""
    speed, area = float(np.hypot(*layers.velocity)), np.count_nonzero(layers.mask)
    whole = area == np.count_nonzero(layers.mask[2:-2, 2:-2])
    compact = whole and area >= _LEAST_AREA_PX and layers.explained > _LEAST_EXPLAINED
    margin = max(
        speed / (_SLOWEST_PX + (_PARALLAX_SHARE if compact else _TOWER_SHARE) * float(np.hypot(*geometry[:2]))),
        (_across_parallax(layers.velocity, geometry) - 0.25 * speed) / _SLOWEST_PX,
    )
    if margin < 0.85 or (area < _LEAST_AREA_PX and margin < 2):
        return Verdict.STANDS
    return Verdict.MOVES if compact and margin > 1.4 else Verdict.UNCLEAR


def _across_parallax(velocity: np.ndarray, geometry: np.ndarray) -> float:
    """With no epipole, poles still lean the way that the ground flows."""
    x, y = geometry[2:] if np.hypot(*geometry[2:]) > 0.3 else geometry[:2]
    return float(abs(velocity[0] * y - velocity[1] * x) / (np.hypot(x, y) + 1e-6))
