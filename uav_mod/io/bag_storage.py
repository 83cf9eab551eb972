"""One file of a bag: read by its index where rosbags can, and otherwise from its start."""

import shutil
import sys
import tempfile
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection, MessageDefinitionFormat
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from uav_mod.io.bag_salvage import Record, scan

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd  # rosbags brings it.

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
FOREVER_NS = 2**63 - 1

Reader = rosbag1.Reader | rosbag2.Reader


class StorageFile:
    def __init__(self, path: Path, resources: ExitStack) -> None:
        self.name = path.name
        self.damage = ""
        """Why the file could not be read to its end, once that has been tried."""
        self._resources = resources
        self._path = self._decompressed(path) if path.suffix.lower() == ".zstd" else path
        self._reader = self._indexed_reader()

    def counts(self) -> Counter[tuple[str, str]]:
        """How many messages there are, by topic and type."""
        if not self._reader:
            return Counter((record.topic, record.message_type) for record in self._scanned())
        counts: Counter[tuple[str, str]] = Counter()
        for connection in self._reader.connections:
            counts[connection.topic, connection.msgtype] += connection.msgcount
        return counts

    def records(self, topics: Collection[str], start_ns: int = 0, stop_ns: int = FOREVER_NS) -> Iterator[Record]:
        if self._reader:
            records = self._indexed(self._reader, topics, start_ns, stop_ns)
        else:
            records = (each for each in self._scanned(stop_ns) if each.topic in topics and each.recorded_ns >= start_ns)
        with self._noting_damage():
            for record in records:
                # No ROS 2 message starts like this, unless it was recorded with --compression-mode message.
                is_compressed = not record.is_ros1 and record.data[:4] == ZSTD_MAGIC
                yield record._replace(data=zstd.decompress(record.data)) if is_compressed else record

    def count_before(self, topic: str, stop_ns: int) -> int:
        """From the index, so that the messages need not be read."""
        reader, counted, rest_from_ns = self._reader, 0, 0
        ids = [connection.id for connection in self._connections([topic])]
        if isinstance(reader, rosbag1.Reader):
            return sum(bisect_left(reader.indexes[each], stop_ns, key=lambda entry: entry.time) for each in ids)
        if reader and isinstance(reader.storage, Sqlite3Reader) and reader.storage.dbconn:
            query = "SELECT count(*) FROM messages WHERE topic_id = ? AND timestamp < ?"
            return sum(next(reader.storage.dbconn.execute(query, (each, stop_ns)))[0] for each in ids)
        if reader and isinstance(reader.storage, McapReader):
            rest_from_ns = stop_ns
            for chunk in sorted(reader.storage.chunks, key=lambda chunk: -chunk.message_end_time):
                if chunk.message_end_time >= rest_from_ns:
                    rest_from_ns = min(rest_from_ns, chunk.message_start_time)
                else:
                    counted += sum(chunk.channel_count.get(each, 0) for each in ids)
        return counted + sum(1 for _ in self.records([topic], rest_from_ns, stop_ns))

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        """Damage makes rosbags, SQLite and the decompressors raise errors of many kinds."""
        try:
            yield
        except (MemoryError, PermissionError):
            raise
        except Exception as error:
            self.damage = self.damage or str(error) or type(error).__name__

    def _scratch_path(self, name: str) -> Path:
        return Path(self._resources.enter_context(tempfile.TemporaryDirectory()), f"bag{Path(name).suffix}")

    def _decompressed(self, path: Path) -> Path:
        plain = self._scratch_path(path.stem)
        with zstd.open(path) as packed, plain.open("wb") as file:
            try:
                shutil.copyfileobj(packed, file)
            except (EOFError, zstd.ZstdError) as error:
                self.damage = str(error)
        return plain

    def _indexed_reader(self) -> Reader | None:
        path, log = self._path, Path(f"{self._path}-wal")
        if log.is_file() and log.stat().st_size:
            return None  # rosbags would overlook what is still in that log.
        if any(character in str(path) for character in "#?%"):
            path = self._scratch_path(path.name)  # rosbags puts the path into an SQLite URI without quoting it.
            path.symlink_to(self._path.absolute())
        try:
            reader: Reader = (rosbag1.Reader if path.suffix.lower() in (".bag", ".active") else rosbag2.Reader)(path)
            self._resources.enter_context(reader)
        except Exception:
            return None  # The scan says what is wrong, if anything is.
        if isinstance(reader, rosbag2.Reader) and isinstance(reader.storage, McapReader):
            # Indexes are optional in mcap. rosbags skips a chunk that has none, and refuses unsorted messages.
            chunks = reader.storage.chunks
            return reader if chunks and all(chunk.message_index_offsets for chunk in chunks) else None
        return reader

    def _connections(self, topics: Collection[str]) -> list[Connection]:
        return [each for each in self._reader.connections if each.topic in topics] if self._reader else []

    def _indexed(self, reader: Reader, topics: Collection[str], start_ns: int, stop_ns: int) -> Iterator[Record]:
        if not (connections := self._connections(topics)):
            return  # rosbags takes none for all.
        is_ros1 = isinstance(reader, rosbag1.Reader)
        for connection, time_ns, data in reader.messages(connections, start_ns, stop_ns):
            definition = connection.msgdef.data if connection.msgdef.format == MessageDefinitionFormat.MSG else ""
            yield Record(connection.topic, connection.msgtype, is_ros1, time_ns, data, definition)

    def _scanned(self, stop_ns: int = FOREVER_NS) -> Iterator[Record]:
        with self._noting_damage():
            yield from (record for record in scan(self._path) if record.recorded_ns < stop_ns)
