import numpy as np
import pytest
from scipy.special import expit

from uav_mod import Detector
from uav_mod.tracking.cues import CUES
from uav_mod.training.recipes.track_score import FLIGHTS, train_track_score
from uav_mod.training.track_fit import Examples, fit_score
from uav_mod.weights.complete import complete_weights
from uav_mod.weights.folder import WeightsFolder


def test_the_fit_finds_true_odds_and_ignores_a_cue_that_points_the_wrong_way():
    rng, names = np.random.default_rng(0), list(CUES)
    cues = rng.normal(0, 1, (6000, len(CUES)))
    allowed = 2 * cues[:, names.index("off_ray")] - cues[:, names.index("covered")] + 0.5
    real = rng.random(len(cues)) < expit(allowed - 0.3 * cues[:, names.index("age")])
    score = fit_score([Examples(cues, real, np.ones(len(cues)))], seed=0)
    assert np.abs(expit(score(cues)) - expit(allowed)).mean() < 0.04
    assert (score(cues + np.eye(len(CUES))[names.index("age")]) >= score(cues) - 1e-6).all()


def test_the_stage_writes_a_score_that_the_detector_uses(tmp_path):
    complete_weights(tmp_path / "weights")
    train_track_score(tmp_path / "weights", tmp_path / "flights", size=1 / FLIGHTS)
    assert WeightsFolder(tmp_path / "weights").entry("track_score").provenance["flights"] == 1
    trained, bundled = (Detector(weights=path).tracker.score for path in (str(tmp_path / "weights"), ""))
    assert np.isfinite(trained.linear).all() and trained.linear != pytest.approx(bundled.linear)
