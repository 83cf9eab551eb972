import json

import pytest

from uav_mod.cli.bench import percentiles
from uav_mod.cli.main import main

from ..runtime.fixtures import no_gpu, own_cache, small_words  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_gpu")


def bench(*words):
    return main(["bench", "--size", "256x144", "--frames", "14", *small_words(), *words])


def test_presets_are_compared_in_one_run(tmp_path, capsys):
    assert bench("--against", "accurate:backend=torch", "--against", "paper", "--json", tmp_path / "times.json") == 0
    fast, accurate, paper = json.loads((tmp_path / "times.json").read_text())
    assert {"propose", "camera motion", "total"} <= set(fast["ms"]) and "host's share" not in fast["ms"]
    assert 0 < accurate["ms"]["host's share"]["p50"] < accurate["ms"]["total"]["p50"]
    assert paper["times_the_first"] == paper["ms"]["total"]["p50"] / fast["ms"]["total"]["p50"]
    assert f"{paper['times_the_first']:.3g} times as long as fast" in capsys.readouterr().out


def test_a_stage_that_a_frame_skips_counts_as_no_time():
    rows = [{"total": 1.0}, {"total": 2.0}, {"tiles": 100.0, "total": 102.0}]
    assert percentiles(rows) == {"tiles": {"p50": 0, "p99": 98}, "total": {"p50": 2, "p99": 100}}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--against", "papr"], "not 'papr'"),
        (["--against", "paper:work_pixels"], "--against must be like"),
        (["--against", "paper:work_pixel=9"], "did you mean 'work_pixels'"),
        (["--frames", "0"], "--frames must be"),
        (["--frames", "2"], "after the warm-up"),
        (["absent.mp4"], "does not exist"),
    ],
)
def test_bad_options_are_named(capsys, words, message):
    assert bench(*words) == 1
    assert message in capsys.readouterr().err
