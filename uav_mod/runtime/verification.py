"""Compares a network's outputs with a reference. TensorRT has been known to build engines that run and are wrong."""

from collections.abc import Sequence

import numpy as np

from uav_mod.errors import BackendError

MAX_RELATIVE_ERROR = 0.03
_PEAK_PERCENT = 1.0


def relative_error(output: np.ndarray, reference: np.ndarray) -> float:
    """The mean error over the reference's mean deviation."""
    if output.shape != reference.shape or not np.isfinite(output).all():
        return np.inf
    return float(np.abs(output - reference).mean() / (np.abs(reference - reference.mean()).mean() + 1e-6))


def difference(outputs: Sequence[np.ndarray], references: Sequence[np.ndarray]) -> float:
    """The worst relative error: of each output as a whole, and of its peaks, where the few movers are."""
    errors = []
    for output, reference in zip(outputs, references, strict=True):
        errors.append(relative_error(output, reference))
        if np.isfinite(errors[-1]):
            peaks = reference >= np.percentile(reference, 100 - _PEAK_PERCENT)
            height = (reference[peaks] - reference.mean()).mean() + 1e-6
            errors.append(float(np.abs(output - reference)[peaks].mean() / height))
    return max(errors)


def verify(outputs: Sequence[np.ndarray], references: Sequence[np.ndarray]) -> float:
    error = difference(outputs, references)
    if error > MAX_RELATIVE_ERROR:
        raise BackendError(f"it differs from the CPU by {error:.1%}, and {MAX_RELATIVE_ERROR:.0%} is allowed")
    return error
