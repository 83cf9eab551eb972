import onnx
import pytest

from uav_mod.cli.main import main
from uav_mod.runtime.onnx_engine import OnnxEngine
from uav_mod.runtime.samples import sample_inputs
from uav_mod.runtime.verification import relative_error

from ..runtime.fixtures import own_cache, small_words  # noqa: F401


def export(folder, *words):
    return main(["export", "--out", folder, *small_words(threads=None), *words])


def input_shapes(path):
    return {x.name: tuple(size.dim_value for size in x.type.tensor_type.shape.dim) for x in onnx.load(path).graph.input}


def test_every_network_is_written_in_both_precisions_with_static_shapes(tmp_path):
    assert export(tmp_path, "--preset", "accurate", "--size", "320x256") == 0
    assert input_shapes(tmp_path / "scout.onnx")["frames"] == (1, 4, 128, 160)
    for name in ("scout", "raft_tiles", "segmenter_raft"):
        files = tmp_path / f"{name}.fp16.onnx", tmp_path / f"{name}.onnx"
        assert files[0].stat().st_size < 0.7 * files[1].stat().st_size
        inputs = sample_inputs(input_shapes(files[0]))
        assert relative_error(*(OnnxEngine(file.read_bytes(), 1)(**inputs)[0] for file in files)) < 0.01


def test_files_that_differ_are_kept_unless_told_otherwise(tmp_path, capsys):
    assert export(tmp_path, "--preset", "fast") == export(tmp_path, "--preset", "fast") == 0
    assert export(tmp_path, "--preset", "fast", "--dynamic") == 1
    assert "--overwrite" in capsys.readouterr().err
    assert input_shapes(tmp_path / "scout.onnx")["frames"][0] == 1
    assert export(tmp_path, "--preset", "fast", "--dynamic", "--overwrite") == 0
    assert input_shapes(tmp_path / "scout.onnx")["frames"] == (0, 4, 0, 0)


def test_a_file_that_no_export_wrote_is_never_replaced(tmp_path, capsys):
    (tmp_path / "scout.onnx").write_text("mine")
    assert export(tmp_path, "--preset", "fast", "--overwrite") == 1
    assert "scout.onnx is in the way" in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("size", ["1080p", "0x0", "99999x100"])
def test_a_bad_size_is_named(tmp_path, capsys, size):
    with pytest.raises(SystemExit, match="2"):
        export(tmp_path, "--size", size)
    assert size in capsys.readouterr().err
