import onnx
import pytest

from uav_mod.config import Settings
from uav_mod.errors import BackendError
from uav_mod.runtime.host_runtime import host_engine
from uav_mod.runtime.models import Models
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.runtime.samples import sample_inputs
from uav_mod.runtime.verification import verify

from .fixtures import small_settings


def test_the_sample_exposes_an_engine_that_samples_the_nearest_pixel():
    models = Models(small_settings("paper"))
    model, sample = onnx.load_from_string(models.onnx("raft_pair")), sample_inputs(models.shapes("raft_pair"))
    for node in model.graph.node:
        for attribute in node.attribute:
            if (node.op_type, attribute.name) == ("GridSample", "mode"):
                assert attribute.s == b"bilinear"
                attribute.s = b"nearest"
    reference = host_engine(models, "raft_pair")(**sample)
    with pytest.raises(BackendError, match="differs from the CPU"):
        verify(OnnxEngine(model.SerializeToString(), 1)(**sample), reference)


def test_the_sample_makes_the_bundled_networks_fire_in_places():
    models = Models(Settings())
    for name, shapes in models.runs((1920, 1080)):
        logits = host_engine(models, name)(**sample_inputs(shapes))[0]
        assert logits.max() > 2 and (logits > 0).mean() < 0.3
