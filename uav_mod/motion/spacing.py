"""Which two frames are one frame gap apart."""

_ROUNDING = 0.55
"""Not a half: at 15 and 25 Hz that is a tie, which rounding errors in the stamps would decide."""


def spans_gap(age_s: float, step_s: float, gap_s: float) -> bool:
    """Whether two frames are far enough apart: a further step would come no nearer to the gap."""
    return age_s + _ROUNDING * step_s >= gap_s
