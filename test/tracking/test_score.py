import numpy as np
import pytest
import safetensors.numpy

from uav_mod.errors import WeightsError
from uav_mod.tracking.cues import CUES
from uav_mod.tracking.score import NAME, VERSION_1_NAME, TrackScore
from uav_mod.weights.folder import NetworkEntry, WeightsFolder

SAMPLES = np.random.default_rng(0).normal(0.5, 1, (200, len(CUES)))


def test_each_cue_moves_the_bundled_score_only_its_own_way():
    score = TrackScore.load()
    for step in np.diag(list(CUES.values())):
        assert (score(SAMPLES + step) >= score(SAMPLES) - 1e-5).all()


def test_a_saved_score_is_the_one_that_loads(tmp_path):
    TrackScore.untrained().save(tmp_path, None)
    assert TrackScore.load(tmp_path)(SAMPLES) == pytest.approx(SAMPLES[:, list(CUES).index("logit_now")])


def test_a_folder_without_one_gets_the_bundled_score(tmp_path):
    WeightsFolder(tmp_path).write("other", NetworkEntry("Other", {}), onnx=b"")
    assert (TrackScore.load(tmp_path)(SAMPLES) == TrackScore.load()(SAMPLES)).all()


def test_version_1_networks_get_the_score_that_was_fitted_to_them(tmp_path):
    WeightsFolder(tmp_path).write("scout", NetworkEntry("Scout", {"instances": False}), onnx=b"")
    stored = safetensors.numpy.load(WeightsFolder().safetensors(VERSION_1_NAME))
    assert (TrackScore.load(tmp_path).hidden == stored["hidden"]).all()


def test_a_score_of_other_cues_is_refused(tmp_path):
    WeightsFolder(tmp_path).write(NAME, NetworkEntry("TrackScore", {"cues": ["logit"]}), safetensors=b"")
    with pytest.raises(WeightsError, match="other cues"):
        TrackScore.load(tmp_path)
