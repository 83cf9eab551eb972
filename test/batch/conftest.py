import pytest

from uav_mod.io.video_writer import VideoWriter


@pytest.fixture(scope="session")
def videos(traffic, tmp_path_factory):
    """A long one, which plays there and back, and a short one."""
    folder = tmp_path_factory.mktemp("videos")
    for name, frames in (("long.mp4", (traffic + traffic[::-1]) * 2), ("<b>#1 été.mp4", traffic[:20])):
        with VideoWriter(folder / name, 30) as video:
            for frame in frames:
                video.write(frame.image)
    return folder / "long.mp4", folder / "<b>#1 été.mp4"
