"""Several inputs in one command, with real processes."""

import re
import shutil
import signal
from pathlib import Path
from urllib.parse import unquote

import pytest

from uav_mod.batch.flights import Flight, flight_inputs, folder_names
from uav_mod.batch.processes import run_in_processes
from uav_mod.cli.main import main


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["/a/x.mp4", "/a/y.mp4"], ["x", "y"]),
        (["/a/video.mp4", "/b/video.mp4"], ["a", "b"]),
        (["/a/x.mp4", "/b/X.MP4", "/b/y.mp4"], ["a_x", "b_X", "y"]),
        (["/a/x.mp4", "/a/x.avi", "/a/index.html.mp4", "/a/...mp4"], ["a_x", "a_x_2", "index.html_2", "flight"]),
    ],
)
def test_each_input_gets_its_own_folder(paths, names):
    assert folder_names([Path(path) for path in paths], {}) == names


def test_a_later_input_does_not_rename_an_earlier_one():
    assert folder_names([Path("/b/x.mp4"), Path("/a/x.mp4")], {Path("/a/x.mp4"): "x"}) == ["b", "x"]


def test_what_a_wildcard_adds_is_left_out(tmp_path):
    given = [tmp_path / name for name in ("a.MP4", "a.SRT", "b.mp4", "out", "a.MP4")]
    assert flight_inputs(given, tmp_path / "out") == [tmp_path / "a.MP4", tmp_path / "b.mp4"]


def test_a_bad_file_stops_nothing_and_only_it_runs_again(videos, tmp_path, capsys, caplog):
    good, bad, out = videos[1], tmp_path / "bad.mp4", tmp_path / "out"
    bad.write_bytes(b"not a video")
    options = ["--report", "--preset", "fast"]
    words = ["detect", bad, good, "--out", out, "--jobs", "2", *options]
    assert main(words) == 1
    assert "1 of 2 flights are done" in capsys.readouterr().out
    assert main(["detect", good, "--out", tmp_path / "plain", *options]) == 0
    for name in ("detections.txt", "tracks.csv", "report.html"):
        assert (out / good.stem / name).read_bytes() == (tmp_path / "plain" / name).read_bytes()
    assert len((tmp_path / "plain/tracks.csv").read_text().splitlines()) > 2
    index = (out / "index.html").read_text()
    assert ("<b>" in index, "&lt;b&gt;#1 été" in index, index.count("state failed")) == (False, True, 1)
    links = [out / unquote(link) for link in re.findall(r'href="(\./[^"#]+)', index)]
    assert out / good.stem / "report.html" in links
    assert all(link.is_file() for link in links)

    written_ns = (out / good.stem / "tracks.csv").stat().st_mtime_ns
    shutil.copy(good, bad)
    assert main(words) == 0
    assert "2 of 2 flights are done, 1 of them earlier" in capsys.readouterr().out
    assert main([*words, "--min-score", "0.9"]) == 1
    assert "the options have changed" in caplog.text
    assert (out / good.stem / "tracks.csv").stat().st_mtime_ns == written_ns
    assert main(words) == 0


def test_another_runs_results_are_not_taken_over(videos, tmp_path, caplog):
    assert main(["detect", videos[1], "--out", tmp_path / "long", "--preset", "fast", "--end", "0.1"]) == 0
    for _ in range(2):
        assert main(["detect", videos[0], tmp_path / "absent.mp4", "--out", tmp_path]) == 1
    assert caplog.text.count("another run's results") == caplog.text.count("No such file") == 2


class KillsItsProcess:
    """Stands for a flight on which a library crashes."""

    def __reduce__(self):
        return signal.raise_signal, (signal.SIGKILL,)


def test_a_crash_is_that_flights_error():
    flights = [Flight(Path(name), Path(name), False) for name in "ab"]
    outcomes = dict(run_in_processes(KillsItsProcess(), flights, print, jobs=1))
    assert list(outcomes) == flights
    assert all("killed" in outcome.error for outcome in outcomes.values())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["a", "b", "--poses", "poses.csv"], "belongs to one flight"),
        (["a", "rtsp://me:secret@127.0.0.1/live"], "rtsp://127.0.0.1 is a stream"),
        (["a", "--jobs", "0"], "--jobs must be"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, capsys, words, cause):
    assert main(["detect", *words, "--out", tmp_path]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
