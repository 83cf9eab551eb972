"""A weights folder: settings.json, and for each network NAME.onnx to run and NAME.safetensors to train on from."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from uav_mod.errors import WeightsError
from uav_mod.weights.atomic import write_atomically
from uav_mod.weights.migration import FORMAT_VERSION, migrated

BUNDLED = Path(__file__).parent / "bundled"


@dataclass(frozen=True)
class NetworkEntry:
    kind: str
    """The name of the network's class."""
    arguments: dict[str, Any]
    """What its constructor takes."""
    extras: dict[str, Any] = field(default_factory=dict)
    """What the pipeline must know to feed it, such as `tile_px`."""
    provenance: Any = None
    """How it was made, for people to read."""
    sha256: dict[str, str] = field(default_factory=dict, compare=False)
    """Of each of its files, by suffix. Format version 1 had none."""

    @property
    def instances(self) -> bool:
        """Whether a scout or a segmenter sees colour, and tells one object from the next."""
        return bool(self.arguments.get("instances", True))


class WeightsFolder:
    """An empty `path` is the bundled folder. Older formats are migrated as they are read, and left as they are."""

    def __init__(self, path: str | Path = "") -> None:
        self.path = Path(path).expanduser() if path else BUNDLED
        self._settings_file = self.path / "settings.json"

    def entries(self) -> dict[str, NetworkEntry]:
        try:
            settings = json.loads(self._settings_file.read_bytes())
            if (version := settings["format_version"]) not in range(1, FORMAT_VERSION + 1):
                raise WeightsError(f"{self._settings_file} has format version {version!r}, not 1 to {FORMAT_VERSION}")
            return {name: NetworkEntry(**entry) for name, entry in migrated(settings["networks"], version).items()}
        except OSError as error:
            raise WeightsError(f"{self.path} is not a weights folder: settings.json: {error.strerror}") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise WeightsError(f"{self._settings_file} is malformed: {type(error).__name__}: {error}") from error

    def entries_so_far(self) -> dict[str, NetworkEntry]:
        """For a folder that is being made, and may be empty yet."""
        return self.entries() if self._settings_file.exists() else {}

    def entry(self, name: str) -> NetworkEntry:
        entries = self.entries()
        if name not in entries:
            raise WeightsError(f"{self.path} has no network {name!r}; it has {', '.join(entries) or 'none'}")
        return entries[name]

    def onnx(self, name: str) -> bytes:
        return self._read(name, "onnx")

    def safetensors(self, name: str) -> bytes:
        return self._read(name, "safetensors")

    def files(self, name: str) -> dict[str, bytes]:
        """By suffix, as `write` takes them."""
        return {suffix: self._read(name, suffix) for suffix in self.entry(name).sha256 or ("onnx", "safetensors")}

    def write(self, name: str, entry: NetworkEntry, **files: bytes) -> None:
        """Adds or replaces one network, and keeps the others. `files` are by suffix."""
        entry = replace(entry, sha256={suffix: _digest(content) for suffix, content in sorted(files.items())})
        networks = {name: asdict(entry) for name, entry in sorted((self.entries_so_far() | {name: entry}).items())}
        settings = json.dumps({"format_version": FORMAT_VERSION, "networks": networks}, indent=2) + "\n"
        for suffix, content in files.items():
            write_atomically(self.path / f"{name}.{suffix}", content)
        write_atomically(self._settings_file, settings.encode())

    def _read(self, name: str, suffix: str) -> bytes:
        expected, file = self.entry(name).sha256.get(suffix), self.path / f"{name}.{suffix}"
        try:
            content = file.read_bytes()
        except OSError as error:
            raise WeightsError(f"cannot read {file}: {error.strerror}") from error
        if expected and _digest(content) != expected:
            raise WeightsError(f"{file} is damaged: its checksum is not the one in settings.json; copy it again")
        return content


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
