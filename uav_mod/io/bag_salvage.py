"""Reads a bag from its start, without the index that a recorder writes last and that rosbags cannot do without.

The mcap library's stream reader would lose the whole of an unfinished chunk, and reads only one of the three formats.
"""

import io
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

from rosbags.rosbag1.reader import Header, RecordType, decompressors
from rosbags.rosbag2.storage_mcap import DECOMPRESSORS, read_string
from rosbags.typesys.msg import normalize_msgtype

ROS1_MAGIC = b"#ROSBAG V2.0\n"
MCAP_MAGIC = b"\x89MCAP0\r\n"
SQLITE_MAGIC = b"SQLite format 3\0"
MCAP_FOOTER, MCAP_SCHEMA, MCAP_CHANNEL, MCAP_MESSAGE, MCAP_CHUNK = 2, 3, 4, 5, 6
MAX_RECORD_BYTES = 1 << 30


class Record(NamedTuple):
    """One message, not yet parsed."""

    topic: str
    message_type: str
    is_ros1: bool
    recorded_ns: int
    data: bytes
    definition: str = ""
    """The type's .msg text, if the bag has it."""


def scan(path: Path) -> Iterator[Record]:
    """The messages of one storage file in the order written. It raises where the readable part ends."""
    with path.open("rb") as file:
        start = file.peek(len(SQLITE_MAGIC))
        if start.startswith(ROS1_MAGIC):
            yield from scan_ros1(file)
        elif start.startswith(MCAP_MAGIC):
            yield from scan_mcap(file)
        elif start.startswith(SQLITE_MAGIC):
            yield from scan_sqlite(path)
        else:
            raise ValueError("it does not start as a ROS 1, mcap or sqlite3 bag does")


def take(stream: BinaryIO, size: int) -> bytes:
    if size > MAX_RECORD_BYTES or len(data := stream.read(size)) < size:
        raise EOFError("it ends in the middle of a record")
    return data


def take_number(stream: BinaryIO, size: int) -> int:
    return int.from_bytes(take(stream, size), "little")


def scan_sqlite(path: Path) -> Iterator[Record]:
    query = (
        "SELECT name, type, timestamp, data FROM messages CROSS JOIN topics ON topics.id = topic_id "
        "ORDER BY messages.id"
    )
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, check_same_thread=False)) as database:
        # This writes nothing. It stops SQLite from refusing a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        for topic, message_type, recorded_ns, data in database.execute(query):
            yield Record(topic, message_type, False, recorded_ns, data)
    raise EOFError("the recording was not closed, or its end is missing")


def scan_ros1(file: BinaryIO) -> Iterator[Record]:
    file.seek(len(ROS1_MAGIC))
    connections: dict[int, Record] = {}
    for header, data in ros1_records(file):
        if header.get_uint8("op") == RecordType.CONNECTION:
            details = Header.read(io.BytesIO(struct.pack("<I", len(data)) + data))
            message_type = normalize_msgtype(details.get_string("type"))
            definition = details.get_string("message_definition")
            blank = Record(header.get_string("topic"), message_type, True, 0, b"", definition)
            connections[header.get_uint32("conn")] = blank
        elif header.get_uint8("op") == RecordType.MSGDATA:
            yield connections[header.get_uint32("conn")]._replace(recorded_ns=header.get_time("time"), data=data)
    raise EOFError("the recording was not closed")


def ros1_records(stream: BinaryIO) -> Iterator[tuple[Header, bytes]]:
    """An uncompressed chunk's records are read in place, so that an unfinished chunk gives what it has."""
    while stream.read(1):
        stream.seek(-1, io.SEEK_CUR)
        header, size = Header.read(stream), take_number(stream, 4)
        if header.get_uint8("op") != RecordType.CHUNK:
            yield header, take(stream, size)
        elif (compression := header.get_string("compression")) != "none":
            yield from ros1_records(io.BytesIO(decompressors[compression](take(stream, size))))


def scan_mcap(file: BinaryIO) -> Iterator[Record]:
    file.seek(len(MCAP_MAGIC))
    schemas: dict[int, tuple[str, str]] = {}
    channels: dict[int, Record] = {}
    for kind, body in mcap_records(file):
        key = take_number(body, 2)
        if kind == MCAP_SCHEMA:
            name, encoding = normalize_msgtype(read_string(body)), read_string(body)
            schemas[key] = name, read_string(body) if encoding in ("ros1msg", "ros2msg") else ""
        elif kind == MCAP_CHANNEL:
            message_type, definition = schemas.get(take_number(body, 2), ("", ""))
            channels[key] = Record(read_string(body), message_type, read_string(body) == "ros1", 0, b"", definition)
        elif kind == MCAP_MESSAGE:
            _, recorded_ns, _ = struct.unpack("<IQQ", take(body, 20))
            yield channels[key]._replace(recorded_ns=recorded_ns, data=body.read())
        elif kind == MCAP_FOOTER:
            return
    raise EOFError("the recording was not closed")


def mcap_records(stream: BinaryIO) -> Iterator[tuple[int, BinaryIO]]:
    """As `ros1_records`."""
    while kind := stream.read(1):
        size = take_number(stream, 8)
        if kind[0] != MCAP_CHUNK:
            yield kind[0], io.BytesIO(take(stream, size))
            continue
        _, _, whole_size, _ = struct.unpack("<QQQI", take(stream, 28))
        compression, stored_size = read_string(stream), take_number(stream, 8)
        if compression:
            yield from mcap_records(io.BytesIO(DECOMPRESSORS[compression](take(stream, stored_size), whole_size)))
