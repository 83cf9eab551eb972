"""Opens a video, an image folder, a bag or a live stream."""

import re
from pathlib import Path

from uav_mod.errors import InputError
from uav_mod.ground.settings import PoseSettings
from uav_mod.io.frames import WHOLE, Source, Span
from uav_mod.io.side_topics import SideTopics

STORAGE_ENDINGS = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
STREAM_ADDRESS = re.compile(r"[a-zA-Z][a-zA-Z0-9+]+://")
HOST_AND_PORT = re.compile(r"(\[[0-9a-fA-F:]+\]|[\w.-]*)(:[0-9]+)?")


def open_source(
    path: Path | str,
    topic: str | None = None,
    *,
    fps: float | None = None,
    span: Span = WHOLE,
    side_topics: SideTopics | None = None,
    pose_settings: PoseSettings | None = None,
) -> Source:
    """`fps` replaces the input's own timing. `topic` picks a bag's images, and the last two are for bags too."""
    if isinstance(path, str) and STREAM_ADDRESS.match(path):
        from uav_mod.io.stream_source import StreamSource

        if topic or span.start_s:
            raise InputError(f"{display_name(path)} is a live stream, so it has no topics and no --start")
        return StreamSource(path, display_name(path), fps, span)
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist")
    # PyAV and rosbags are slow to import, and an input needs one of them at most.
    if is_bag(path):
        from uav_mod.io.bag_source import BagSource

        return BagSource(path, topic, side_topics or SideTopics(), pose_settings or PoseSettings(), fps, span)
    if topic:
        raise InputError(f"{path} is not a bag, so it has no topic {topic}")
    if path.is_dir():
        from uav_mod.io.folder_source import FolderSource

        return FolderSource(path, fps, span)
    from uav_mod.io.video_source import VideoSource

    return VideoSource(path, fps, span)


def parse_input(text: str) -> Path | str:
    """A stream's address stays text."""
    return text if STREAM_ADDRESS.match(text) else Path(text)


def display_name(given: Path | str) -> str:
    """Of an address, only the host and the port: a password may be in any other part."""
    if isinstance(given, Path) or not STREAM_ADDRESS.match(given):
        return str(given)
    scheme, _, rest = given.partition("://")
    user, _, place = rest.rpartition("@")
    host = HOST_AND_PORT.match(place)
    # After a / or a ?, the @ may belong to a password in the path, and what follows it too.
    return f"{scheme}://{host[0] if host and not set(user) & set('/?') else '...'}"


def is_bag(path: Path) -> bool:
    """A ROS 2 bag is known by its storage files: it has no metadata.yaml until the recorder stops."""
    if path.is_dir():
        return any(entry.name.endswith(STORAGE_ENDINGS) for entry in path.iterdir())
    return path.name.lower().endswith((".bag", ".bag.active", *STORAGE_ENDINGS))
