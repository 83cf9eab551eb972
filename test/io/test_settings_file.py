from dataclasses import fields

import pytest

from uav_mod import Settings, UavModError
from uav_mod.io.settings_file import read_settings
from uav_mod.ros.settings import NodeSettings

PLAIN = "preset: paper\nmin_score: 0.25\nweights: données 2\nwhole_frame: true\n"
VALUES = {"preset": "paper", "min_score": 0.25, "weights": "données 2", "whole_frame": True}


def read(tmp_path, content, node=""):
    (tmp_path / "s.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_settings(tmp_path / "s.yaml", Settings, node=node)


def parameters(text, node="moving_object_detector", namespace="drone"):
    return f"{namespace}:\n  {node}:\n    ros__parameters:\n" + "".join(f"      {line}\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.encode() + "# réglages".encode("cp1252"),
        "---\n# mine\n\n" + PLAIN.replace("0.25", "25e-2  # low").replace("true", "Yes"),
        PLAIN.replace("0.25", '"0.25"') + "min_score: .25",
        PLAIN.replace(": ", ":\t").replace("\n", "\t\n"),
        parameters(PLAIN + "use_sim_time: true"),
        parameters(PLAIN, "renamed"),
        parameters("min_score: 0.9", "yolo") + parameters(PLAIN),
        parameters("min_score: 0.9", "yolo") + parameters(PLAIN + "other_nodes_own: 1", "'**'"),
        parameters(PLAIN) + parameters("min_score: 0.9", "'*'") + parameters("threads: 3", "'**'", "rover"),
        "min_score: 0.25\n" + parameters(PLAIN.replace("min_score: 0.25", "")),
        parameters(PLAIN.replace("min_score: 0.25", "")) + "    min_score: 0.25",
    ],
)
def test_as_people_save_it(tmp_path, content):
    assert read(tmp_path, content) == VALUES


def test_a_name_that_looks_like_a_number_stays_text(tmp_path):
    assert read(tmp_path, "weights: 2024.10\nignore_mask:\n") == {"weights": "2024.10", "ignore_mask": ""}


def test_one_of_two_detectors_can_be_chosen(tmp_path):
    content = parameters("min_score: 0.3") + parameters("min_score: 0.4", namespace="other")
    assert read(tmp_path, content, "other/moving_object_detector") == {"min_score": 0.4}


def test_the_nodes_own_parameters_are_skipped(tmp_path):
    lines = (f"{entry.name}: {entry.default}" for entry in fields(NodeSettings))
    assert read(tmp_path, parameters("\n".join(lines))) == {}


def test_a_file_of_comments_sets_nothing(tmp_path):
    assert read(tmp_path, "# min_score: 0.1\n") == {}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("threads: 1\nmin_scor: 0.3", "line 2: unknown setting 'min_scor'; did you mean 'min_score'"),
        (parameters("min_scor: 0.3"), "line 4: unknown setting 'min_scor'"),
        (parameters("confidence: 0.3"), "unknown setting 'confidence'"),
        (parameters("min_score: 0.3", "yolo"), "if /drone/yolo is it, say so with --node"),
        (parameters("min_score: 0.3") + parameters("threads: 1", namespace="other"), "several detectors"),
        ("min_score: 0,3", "min_score must be of type float, not '0,3'"),
        ("min_score: 0.3\nmin_score: 0.4", "set twice"),
        ("min_score: [1, 2]", "single value"),
        ("min_score = 0.3", "name: value"),
        ("min_score: [", "not valid YAML"),
        pytest.param("#" * 300_000, "limit", id="large"),
    ],
)
def test_a_fault_is_named_in_one_line(tmp_path, content, cause):
    with pytest.raises(UavModError, match=cause) as raised:
        read(tmp_path, content)
    assert "s.yaml" in str(raised.value) and "\n" not in str(raised.value)
