import shutil

import av
import cv2
import numpy as np
import pytest

from uav_mod.io.sources import open_source
from uav_mod.io.video_writer import VideoWriter


def test_h264_of_odd_size_keeps_its_colours_and_every_frame(tmp_path, make_scene):
    pictures = [make_scene(161, 121, seed) for seed in range(5)]
    with VideoWriter(tmp_path / "vidéo 1.mp4", 10) as video:
        for picture in pictures:
            video.write(picture)
    with av.open(tmp_path / "vidéo 1.mp4") as container:
        assert (container.streams.video[0].codec_context.name, container.streams.video[0].frames) == ("h264", 5)
    frames = list(open_source(tmp_path / "vidéo 1.mp4"))
    assert [frame.stamp_s for frame in frames] == pytest.approx(np.arange(5) / 10)
    assert cv2.absdiff(frames[4].image[:121, :161], pictures[4]).mean() < 5


def test_stamps_are_kept_except_where_they_stall_or_jump(tmp_path, make_scene):
    with VideoWriter(tmp_path / "a.mp4", 10) as video:
        for stamp_s in (50.0, 50.03, 50.5, 50.5, 7.0, 9000.0, 9000.02):
            video.write(make_scene(), stamp_s)
    assert [f.stamp_s for f in open_source(tmp_path / "a.mp4")] == pytest.approx([0, 0.03, 0.5, 0.6, 0.7, 0.8, 0.82])


def test_a_new_size_is_fitted_without_stretching(tmp_path):
    with VideoWriter(tmp_path / "a.mp4") as video:
        video.write(np.zeros((48, 64, 3), np.uint8))
        video.write(np.full((200, 100, 3), 255, np.uint8))
    _, frame = open_source(tmp_path / "a.mp4")
    assert frame.image[:, :22].min() > 230 and frame.image[:, 26:].max() < 25


def test_a_file_that_was_never_closed_still_plays(tmp_path, make_scene, read_until_error):
    with VideoWriter(tmp_path / "a.mp4", 10) as video:
        for seed in range(200):
            video.write(make_scene(seed=seed))
        shutil.copy(tmp_path / "a.mp4", tmp_path / "killed.mp4")
    frames, _ = read_until_error(open_source(tmp_path / "killed.mp4"))
    assert len(frames) >= 100


def test_no_picture_leaves_no_file(tmp_path):
    VideoWriter(tmp_path / "a.mp4").close()
    assert not (tmp_path / "a.mp4").exists()
