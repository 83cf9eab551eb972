"""Writes ROS 2 bags that carry their own message definitions, so that Foxglove opens them with no ROS."""

import math
from pathlib import Path
from typing import Any

from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from uav_mod.errors import InputError
from uav_mod.io.frames import BagOrigin
from uav_mod.io.messages import NODE_NAME, MessageBuilder, message_definitions
from uav_mod.io.world_messages import WORLD_OUTPUT_TYPES, WorldMessages
from uav_mod.results import Result

MARKER_PERIOD_S = 0.095
"""Markers take longer to make than all else, and ten a second are enough to look at."""


class BagWriter:
    """A new mcap bag in the folder `path`. Use it in a `with` block, which closes it properly even after an error."""

    def __init__(self, path: Path, *, compressed: bool) -> None:
        if path.exists():
            raise InputError(f"{path} exists already, and a bag is never overwritten")
        self._typestore = get_typestore(Stores.ROS2_JAZZY)
        for name, text in message_definitions().items():
            self._typestore.register(get_types_from_msg(text, name))
        self.builder = MessageBuilder.for_typestore(self._typestore)
        self._world, self._markers_s = WorldMessages(self.builder), -math.inf
        self._connections: dict[str, Connection] = {}
        # Version 8 keeps QoS profiles as text, which Humble can read; version 9 does not.
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(
            CompressionMode.STORAGE if compressed else CompressionMode.NONE, CompressionFormat.ZSTD
        )
        self._writer.open()

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def make(self, message_type: str, **fields: Any) -> Any:
        return self._typestore.types[message_type](**fields)

    def write(self, topic: str, recorded_ns: int, message: Any) -> None:
        message_type = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, message_type, typestore=self._typestore)
        self._writer.write(self._connections[topic], recorded_ns, self._typestore.serialize_cdr(message, message_type))

    def write_result(self, result: Result, origin: BagOrigin) -> None:
        """What the node would have published for the image that `origin` describes."""
        header = self.builder.header(origin.stamp_ns, origin.frame_id)
        for name, message in self.builder.outputs(result, header, origin.world_frame_id).items():
            self.write(f"/{NODE_NAME}/{name}", origin.recorded_ns, message)
        names = list(WORLD_OUTPUT_TYPES)
        if abs(result.stamp - self._markers_s) < MARKER_PERIOD_S:
            names.remove("markers")
        else:
            self._markers_s = result.stamp
        for name in names:
            for message in self._world.outputs(name, result, header.stamp, origin.world_frame_id):
                self.write(f"/{NODE_NAME}/{name}", origin.recorded_ns, message)

    def close(self) -> None:
        self._writer.close()
