"""The slope of a noisy series, and the noise about it."""

import math

import numpy as np

# Noise that is judged from this many samples may well be twice as large.
FEW_STEPS = 6


def trend_weights(times_s: np.ndarray) -> np.ndarray:
    """(n,): applied to the steps of a series, they give the slope of the straight line through it."""
    offsets_s = times_s - times_s.mean()
    return -np.cumsum(offsets_s)[:-1] / (offsets_s @ offsets_s)


def scatter(times_s: np.ndarray, series: np.ndarray, degree: int) -> tuple[float, float]:
    """The deviation of (n, k) values about a polynomial in time, and that of white noise with as much trend."""
    count = len(times_s)
    basis = np.vander(times_s - times_s.mean(), degree + 1)
    rest = series - basis @ np.linalg.solve(basis.T @ basis, basis.T @ series)
    squares = float(np.vdot(rest, rest)) + 1e-30
    deviation = math.sqrt(squares / (series.shape[1] * max(count - degree - 1, 1)))
    # Interpolated or filtered poses share their errors with their neighbours, and a short window hides some.
    likeness = min(max(float(np.vdot(rest[1:], rest[:-1])) / squares + (degree + 2) / count, 0.0), 0.99)
    return deviation, deviation * math.sqrt(min((1 + likeness) / (1 - likeness), count / 2)) * (1 + FEW_STEPS / count)
