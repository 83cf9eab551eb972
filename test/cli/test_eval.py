import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from uav_mod.cli.main import main
from uav_mod.evaluation.pictures import FALSE, MISSED

FRAMES = 30


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def save_boxes(folder, name, rows, with_masks):
    save(folder / name, "".join(",".join(map(str, row)) + "\n" for row in rows))
    for frame in {row[0] for row in rows} if with_masks else ():
        mask = np.zeros((90, 120), np.uint8)
        for _, _, left, top, width, height, _ in (row for row in rows if row[0] == frame):
            mask[top : top + height, left : left + width] = 255
        (folder / "masks").mkdir(exist_ok=True)
        cv2.imwrite(str(folder / f"masks/{frame:06d}.png"), mask)


def save_crowded_clip(root, name, kind, rng):
    """Overlapping movers, and a detector that misses, doubles, shifts and renames them, and skips frames."""
    truth, found = [], []
    for frame in range(1, FRAMES + 1):
        for mover in range(1, rng.integers(3, 8)):
            box = np.array([6 * mover + frame, 20 + 3 * mover, 22, 18])
            truth.append((frame, mover, *box, int(rng.random() > 0.15)))
            for copy in range(rng.choice(3, p=(0.2, 0.65, 0.15)) if frame % 7 else 0):
                found.append((frame, mover + 10 * (frame // 16) + 100 * copy, *(box + rng.integers(-4, 5, 4)), 0.8))
    with_masks = kind in ("rendered", "ground")
    truth += [(frame, 0, 50, 0, 70, 60, 0) for frame in range(1, FRAMES + 1, 3)]
    about = {"traffic": {"labelled": [8, 15, 16, 27]}, "flight": {"fps": 10, "movers": 3}}.get(kind, {})
    save(root / "clips" / name / "clip.json", json.dumps({"kind": kind, "frames": FRAMES} | about))
    save_boxes(root / "clips" / name, "gt.txt", [] if kind == "still" else truth, with_masks)
    save_boxes(root / "results" / name, "detections.txt", found, with_masks)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("évaluation clips"), np.random.default_rng(0)
    for kind in ("rendered", "target", "still", "ground", "traffic", "small", "flight"):
        for number in (1, 2):
            save_crowded_clip(folder, f"{kind}{number}", kind, rng)
    return folder


@pytest.fixture
def scores(capsys):
    def run(*words):
        assert main(["eval", *words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.skipif("UAV_MOD_SHARED" not in os.environ, reason="UAV_MOD_SHARED does not name the reference scorer")
def test_agrees_with_the_reference_scorer(root, scores):
    script = Path(os.environ["UAV_MOD_SHARED"], "tools", "score.py")
    reference = json.loads(
        subprocess.check_output([sys.executable, script, root / "clips", root / "results", "--json"])
    )
    ours = scores(root / "clips", root / "results")
    assert ours.keys() == reference.keys()
    assert 0 < reference["ALL rendered"]["idf1"] < reference["ALL rendered"]["f1"] < 1
    for name, figures in reference.items():
        assert {figure: ours[name][figure] for figure in figures} == pytest.approx(figures), name


def test_one_clip_scores_as_it_does_among_others(root, scores):
    alone = scores(root / "clips/rendered1", root / "results/rendered1")
    assert alone == {"rendered1": scores(root / "clips", root / "results")["rendered1"]}


def test_the_table_leaves_out_what_cannot_be_measured(root, capsys):
    assert main(["eval", root / "clips", root / "results"]) == 0
    heading, *lines = capsys.readouterr().out.splitlines()
    target = dict(zip(heading.split(), next(line for line in lines if line.startswith("target1")).split(), strict=True))
    assert (target["frames"], target["precision"], target["ji"]) == ("20", "-", "-")
    assert 0 < float(target["recall"]) < 1


@pytest.mark.parametrize(
    ("labelled", "option", "frames"),
    [((20, 30), "auto", 2), ((20, 21), "auto", 30), ((20, 30), "all", 30), ((20, 21), "labelled", 2)],
)
def test_labels_on_only_some_frames(tmp_path, scores, labelled, option, frames):
    labels = save(tmp_path / "gt.txt", "".join(f"{frame},1,5,5,9,9,1\n" for frame in labelled))
    found = save(tmp_path / "found.txt", "".join(f"{frame},1,5,5,9,9,1\n" for frame in range(1, 41)))
    row = scores(labels, found, "--frames", option)["gt"]
    assert (row["frames"], row["recall"], row["precision"]) == (frames, 1, pytest.approx(2 / frames))


def test_pictures_show_the_worst_frames_on_their_footage(tmp_path, scores):
    (tmp_path / "images").mkdir()
    for frame in (1, 2, 3):
        cv2.imwrite(str(tmp_path / f"images/{frame}.png"), np.full((400, 400), 60 * frame, np.uint8))
    labels = save(tmp_path / "gt.txt", "".join(f"{frame},1,201,201,50,50,1\n" for frame in (1, 2, 3)))
    found = save(tmp_path / "found.txt", "1,1,201,201,50,50,1\n3,1,301,301,50,50,1\n")
    rows = scores(labels, found, "--warm-up", "0", "--input", tmp_path / "images", "--out", tmp_path / "report")
    assert json.loads((tmp_path / "report/scores.json").read_text()) == rows
    worst, second = sorted((tmp_path / "report/gt").iterdir())
    assert (worst.name, second.name) == ("1_frame_000003.jpg", "2_frame_000002.jpg")
    picture = cv2.imdecode(np.fromfile(worst, np.uint8), cv2.IMREAD_COLOR).astype(int)
    assert picture[150, 350].tolist() == [180, 180, 180]
    for (row, column), colour in (((199, 225), MISSED), ((299, 325), FALSE)):
        assert np.corrcoef(picture[row, column], colour)[0, 1] > 0.9


def test_pictures_need_no_footage(root, tmp_path, scores):
    scores(root / "clips", root / "results", "--out", tmp_path, "--worst", "2")
    assert len(list(tmp_path.glob("*/*.jpg"))) == 28


def test_only_what_eval_wrote_is_replaced(root, tmp_path, capsys):
    words = ["eval", root / "clips/still1", root / "results/still1", "--out", tmp_path]
    notes = save(tmp_path / "still1/notes.txt", "mine")
    assert [main(words), main(words), main([*words, "--overwrite", "--worst", "1"])] == [0, 1, 0]
    assert (len(list(tmp_path.glob("still1/*.jpg"))), notes.read_text()) == (1, "mine")
    edited = save(tmp_path / "scores.json", "edited")
    assert (main([*words, "--overwrite"]), edited.read_text()) == (1, "edited")


def test_a_clip_with_no_results_needs_partial(root, tmp_path, scores, capsys):
    save(tmp_path / "still1/detections.txt", "")
    assert main(["eval", root / "clips", tmp_path]) == 1
    assert "no results for flight1, " in capsys.readouterr().err
    assert scores(root / "clips", tmp_path, "--partial") == {
        "still1": {"frames": 20, "false_per_frame": 0, "boxes_per_frame": 0}
    }


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nothing", "results"], "nothing does not exist"),
        (["clips", "results/still1"], "holds no labels"),
        (["clips/still1", "results"], "neither detections.txt"),
        (["clips", "results", "--warm-up", "99"], "no labelled frame"),
        (["clips", "results", "--input", "."], "no footage named flight1"),
    ],
)
def test_a_mistake_gets_one_line(root, words, cause, capsys, monkeypatch):
    monkeypatch.chdir(root)
    assert main(["eval", *words]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
