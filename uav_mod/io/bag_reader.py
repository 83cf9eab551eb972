"""Reads ROS 1 and ROS 2 bags, whole or cut short, with no ROS installed."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import yaml
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from uav_mod.errors import FrameError, InputError
from uav_mod.io.bag_salvage import Record
from uav_mod.io.bag_storage import FOREVER_NS, StorageFile
from uav_mod.io.bag_topics import Topic
from uav_mod.io.folder_source import natural_order
from uav_mod.io.frames import CutShortError
from uav_mod.io.messages import message_definitions
from uav_mod.text_files import read_text

standard_types = cache(get_typestore)


def parse(record: Record) -> Any:
    """A type that ROS itself lacks is read by the bag's definition of it, or else by ours."""
    # Range gained a field after Humble.
    for release in [Stores.ROS1_NOETIC] if record.is_ros1 else [Stores.ROS2_JAZZY, Stores.ROS2_HUMBLE]:
        try:
            store = standard_types(release)
            if record.message_type not in store.types:
                store = extended_types(release, record.message_type, record.definition)
            deserialize = store.deserialize_ros1 if record.is_ros1 else store.deserialize_cdr
            return deserialize(record.data, record.message_type)
        except MemoryError:
            raise
        except Exception:  # A damaged message fails in whichever way the generated parser happens to.
            continue
    raise FrameError(f"its {len(record.data)} bytes are not a valid {record.message_type}")


@lru_cache(maxsize=32)
def extended_types(release: Stores, message_type: str, definition: str) -> Typestore:
    store = get_typestore(release)
    texts = {message_type: definition} if definition else message_definitions()
    for name, text in texts.items():
        types = get_types_from_msg(text, name)
        store.register({name: fields for name, fields in types.items() if name not in store.types})
    return store


class Bag:
    """A folder or one storage file. Each file is read on its own, so metadata.yaml is not needed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        paths, self._missing = storage_files(path)
        with ExitStack() as resources:
            self._files = [StorageFile(each, resources) for each in paths]
            counts = sum((file.counts() for file in self._files), Counter())
            if self._damage and not counts:
                raise InputError(f"{path} cannot be read as a bag: {self._damage}")
            self._resources = resources.pop_all()
        self.topics = {name: Topic(message_type, count) for (name, message_type), count in counts.items()}
        """Those that have messages."""

    def close(self) -> None:
        self._resources.close()

    def records(self, topics: Collection[str], start_ns: int = 0) -> Iterator[Record]:
        """In the order recorded. Raises CutShortError after the last readable one, if the bag is damaged."""
        yield from self.readable_records(topics, start_ns)
        self.check_whole()

    def check_whole(self) -> None:
        if self._damage:
            raise CutShortError(f"{self.path} is cut short or damaged: {self._damage}")

    def readable_records(
        self, topics: Collection[str], start_ns: int = 0, stop_ns: int = FOREVER_NS
    ) -> Iterator[Record]:
        for file in self._files:
            yield from file.records(topics, start_ns, stop_ns)

    def count_before(self, topic: str, stop_ns: int) -> int:
        return sum(file.count_before(topic, stop_ns) for file in self._files)

    @property
    def _damage(self) -> str:
        for file in self._files:
            if file.damage:
                return f"{file.name}: {file.damage}" if self.path.is_dir() else file.damage
        return f"{self._missing[0]} is missing" if self._missing else ""


def storage_files(path: Path) -> tuple[list[Path], list[str]]:
    """The files in order, and the names of any that the metadata lists in vain."""
    if path.is_file():
        return [path], []
    found: dict[str, Path] = {}
    # A plain file comes last, and so wins over its compressed twin, which may be unfinished.
    for file in sorted(path.iterdir(), reverse=True):
        if file.suffix in (".mcap", ".db3", ".zstd") and not file.name.startswith("."):
            found[file.name.removesuffix(".zstd")] = file
    listed = listed_files(path / "metadata.yaml")
    if not found.keys() & set(listed):
        return sorted(found.values(), key=natural_order), []
    return [found[name] for name in listed if name in found], [name for name in listed if name not in found]


def listed_files(metadata: Path) -> list[str]:
    with suppress(InputError, yaml.YAMLError, KeyError, TypeError):
        names = yaml.safe_load(read_text(metadata))["rosbag2_bagfile_information"]["relative_file_paths"]
        return [Path(name).name.removesuffix(".zstd") for name in names]
    return []
