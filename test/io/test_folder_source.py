from datetime import datetime, timezone

import cv2
import numpy as np
import pytest

from uav_mod.errors import InputError
from uav_mod.io.frames import Span
from uav_mod.io.sources import open_source


def write_images(folder, names):
    """Each image's brightness is ten times its place in `names`."""
    folder.mkdir(exist_ok=True)
    for index, name in enumerate(names):
        cv2.imencode(name[name.rindex(".") :].lower(), np.full((40, 48, 3), 10 * index, np.uint8))[1].tofile(
            folder / name
        )
    return folder


def places(source):
    return [round(frame.image.mean() / 10) for frame in source]


def test_unpadded_numbers_mixed_extensions_and_stray_files(tmp_path, caplog):
    folder = write_images(
        tmp_path / "vol d'été", ["f8.JPG", "f9.png", "F10.jpeg", "f11.PNG", "cover.png", "f9 (1).png"]
    )
    for stray in ("Thumbs.db", "._f9.png", "notes.txt", "metadata.yaml"):
        (folder / stray).write_text("stray")
    (folder / "f12.png").mkdir()
    assert places(open_source(folder)) == [0, 1, 2, 3]
    assert "left out 2 images" in caplog.text


@pytest.mark.parametrize(
    ("names", "fps", "stamps_s"),
    [
        (["1.png", "2.png", "3.png"], None, [0, 1 / 30, 2 / 30]),
        (["cam2_1.png", "cam2_2.png", "cam2_3.png", "cam2_6.png"], 10, [0, 0.1, 0.2, 0.5]),
        (["5.png", "10.png", "15.png"], 10, [0, 0.1, 0.2]),
        (["a1_9.png", "a2_1.png", "a2_2.png"], 10, [0, 0.1, 0.2]),
        (["1700000000.25.png", "1700000000.3.png"], None, [1700000000.25, 1700000000.3]),
        (["1700000000050000000.png", "1700000000100000000.png"], None, [1700000000.05, 1700000000.1]),
        (["only.png"], None, [0]),
    ],
)
def test_stamps(tmp_path, names, fps, stamps_s):
    source = open_source(write_images(tmp_path, names), fps=fps)
    assert places(source) == list(range(len(names)))
    assert [frame.stamp_s for frame in source] == pytest.approx(stamps_s, abs=1e-6, rel=0)


def at(index):
    """Seconds and nanoseconds at 15 Hz."""
    return divmod(1_700_000_000_409_658_000 + round(index * 1e9 / 15), 10**9)


def date(index, form):
    return datetime.fromtimestamp(at(index)[0] + at(index)[1] / 1e9, timezone.utc).strftime(form)


NAMES = {
    "prefix": lambda i: "image_raw_{}.{:09}".format(*at(i)),
    "unpadded": lambda i: "image_raw_{}.{}".format(*at(i)),
    "underscore": lambda i: "cam0_{}_{}_rgb".format(*at(i)),
    "dash": lambda i: "{}-{:09}".format(*at(i)),
    "words": lambda i: "{}s_{}ns".format(*at(i)),
    "float": lambda i: f"left{round(at(i)[0] + at(i)[1] / 1e9, 4)}",
    "counter and ms": lambda i: f"frame{i:04}_{at(i)[0]}{at(i)[1] // 10**6:03}",
    "ns": lambda i: "img{}{:09}".format(*at(i)),
    "since boot": lambda i: f"{at(i)[0] % 1000 + 7}{at(i)[1]:09}",
    "simulated": lambda i: f"t{i / 15:.4f}",
    "unit": lambda i: f"frame_{round(i * 1000 / 15)}ms",
    "date": lambda i: date(i, "%Y-%m-%d_%H-%M-%S.%f"),
    "compact date": lambda i: date(i, "IMG_%Y%m%dT%H%M%S_%f")[:-3],
    "whole seconds and counter": lambda i: date(i, "DJI_%Y%m%d%H%M%S_") + f"{i:04}",
}


@pytest.mark.parametrize("form", NAMES)
def test_times_in_names_however_they_are_written(tmp_path, form):
    source = open_source(write_images(tmp_path, [f"{NAMES[form](index)}.png" for index in range(26)]))
    assert source.timed and places(source) == list(range(26))
    assert np.diff([frame.stamp_s for frame in source]) == pytest.approx(1 / 15, abs=0.001)


@pytest.mark.parametrize("form", ["{}", "1700000000_{:03}", "20231114_221320_{:04}", "v1.2_{}0", "{}00", "run2.{:02}"])
def test_a_counter_is_not_a_time(tmp_path, form):
    assert not open_source(write_images(tmp_path, [form.format(index) + ".png" for index in range(1, 13)])).timed


def test_seqinfo_gives_the_rate_and_the_folder(tmp_path):
    write_images(tmp_path / "frames", ["1.png", "2.png", "3.png"])
    (tmp_path / "seqinfo.ini").write_bytes(b"\xef\xbb\xbf[Sequence]\r\nimDir=frames\r\nframeRate = 12,5 ; Hz\r\n")
    for given in (tmp_path, tmp_path / "frames"):
        assert [frame.stamp_s for frame in open_source(given)] == pytest.approx([0, 0.08, 0.16])
    assert [frame.number for frame in open_source(tmp_path, span=Span(0.08, 0.16))] == [2]
    (tmp_path / "seqinfo.ini").write_text("frameRate=fast")
    with pytest.raises(InputError, match=r"seqinfo\.ini: frameRate"):
        open_source(tmp_path / "frames")


def test_a_broken_image_is_dropped_and_keeps_its_number(tmp_path, caplog):
    write_images(tmp_path, ["1.jpg", "2.jpg", "3.jpg"])
    (tmp_path / "2.jpg").write_bytes((tmp_path / "2.jpg").read_bytes()[:-20])
    source = open_source(tmp_path)
    assert [frame.number for frame in source] == [1, 3]
    assert source.dropped == 1 and "2.jpg" in caplog.text and "truncated" in caplog.text


def test_messages_about_dropped_frames_thin_out(tmp_path, caplog):
    for number in range(100):
        (tmp_path / f"{number}.png").touch()
    with pytest.raises(InputError, match="no usable frame: its 0 bytes"):
        list(open_source(tmp_path))
    assert len(caplog.records) == 7


def test_sixteen_bits_are_kept(tmp_path):
    cv2.imwrite(str(tmp_path / "1.tiff"), np.full((40, 48), 8123, np.uint16))
    (frame,) = open_source(tmp_path)
    assert (frame.image == 8123).all()


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ([], "no images"),
        (["left1.png", "left2.png", "right1.png", "right2.png"], "left1.*right1|right1.*left1"),
        (["1.png", "1.jpg"], "two images"),
    ],
)
def test_an_ambiguous_folder_is_refused(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        open_source(write_images(tmp_path, names))
