"""Fits the track score by logistic regression with one hidden layer, monotonic in every cue."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from uav_mod.tracking.cues import CUES
from uav_mod.tracking.score import TrackScore

_UNITS = 8
_WEIGHT_DECAY = 3e-4
_ITERATIONS = 200
_MOST_EXAMPLES = 60_000
_LOGIT_NOISE = 0.5
"""The networks have learnt this simulator, so their logits are surer here than on real video. Noise on them makes the
score lean on geometry, which is the same in both."""
_SIGNS = np.array(list(CUES.values()), float)
_IS_LOGIT = np.array(["logit" in name for name in CUES])


class Examples(NamedTuple):
    cues: np.ndarray
    real: np.ndarray
    weight: np.ndarray


def fit_score(batches: Sequence[Examples], seed: int) -> TrackScore:
    """Without both real and false tracks there is nothing to learn, and the score is the detector's logit."""
    if len({bool(real) for batch in batches for real in batch.real}) < 2:
        return TrackScore.untrained()
    rng = np.random.default_rng(seed)
    cues, real, weight = map(np.concatenate, zip(*batches, strict=True))
    rows = rng.choice(len(real), min(_MOST_EXAMPLES, 4 * len(real)), p=weight / weight.sum())
    cues, real = cues[rows] + rng.normal(0, _LOGIT_NOISE, (len(rows), 1)) * _IS_LOGIT, real[rows]

    # With each cue turned to speak for a mover, the score is monotonic if no weight is negative.
    mean, scale = cues.mean(axis=0), _SIGNS / np.maximum(cues.std(axis=0), 0.05)
    start = np.concatenate([rng.uniform(0, 0.2, (_UNITS + 1) * len(CUES) + _UNITS), rng.normal(0, 1, _UNITS + 1)])
    bounds = [(0, None)] * (len(start) - _UNITS - 1) + [(None, None)] * (_UNITS + 1)
    inputs = ((cues - mean) * scale).astype(np.float32)
    fitted = minimize(
        _loss, start, (inputs, real), "L-BFGS-B", jac=True, bounds=bounds, options={"maxiter": _ITERATIONS}
    )
    first, output, biases = _unpacked(fitted.x)
    first = first * scale[:, None]
    biases = biases - mean @ first
    return TrackScore(first[:, 0], biases[:1], first[:, 1:], biases[1:], output)


def _unpacked(parameters: np.ndarray) -> list[np.ndarray]:
    """The first layer's weights, the second's, and the first's biases. Column 0 of the first is the linear term."""
    first, output, biases = np.split(parameters, [-2 * _UNITS - 1, -_UNITS - 1])
    return [first.reshape(len(CUES), -1), output, biases]


def _loss(parameters: np.ndarray, inputs: np.ndarray, real: np.ndarray) -> tuple[float, np.ndarray]:
    """Cross-entropy with weight decay, and its gradient."""
    first, output, biases = _unpacked(parameters.astype(np.float32))
    sums = inputs @ first + biases
    units = np.tanh(sums[:, 1:])
    logits = (sums[:, 0] + units @ output).astype(float)
    errors = ((expit(logits) - real) / len(real)).astype(np.float32)
    back = np.column_stack([errors, errors[:, None] * output * (1 - units**2)])
    decayed = np.concatenate([parameters[: -_UNITS - 1], np.zeros(_UNITS + 1)])
    loss = np.mean(np.logaddexp(0, logits) - logits * real) + _WEIGHT_DECAY * decayed @ decayed
    gradient = np.concatenate([(inputs.T @ back).ravel(), errors @ units, back.sum(axis=0)])
    return float(loss), gradient + 2 * _WEIGHT_DECAY * decayed
