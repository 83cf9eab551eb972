"""What is slow to make and can be made again: RAFT's export, TensorRT's engines, and what was found not to work."""

import ast
import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from uav_mod.weights.atomic import write_atomically

_DIGEST_BYTES = 32
_PACKAGE = Path(__file__).parents[1]

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    # Unlike Path.home, this does not raise in a container whose user has no name.
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "uav_mod"  # noqa: PTH111


def fingerprint(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest())
    return digest.hexdigest()[:24]


@cache
def code_fingerprint(*files: str) -> str:
    """For graphs that these files of ours make in seconds. An engine's key hashes the graph, never the code."""
    return fingerprint(*(ast.dump(ast.parse((_PACKAGE / file).read_bytes())) for file in files))


def cached(name: str, make: Callable[[], bytes]) -> bytes:
    if (content := read_cached(name)) is None:
        write_cached(name, content := make())
    return content


def read_cached(name: str) -> bytes | None:
    """None if the file is absent or damaged: TensorRT may abort the process on a truncated engine."""
    try:
        stored = (cache_folder() / name).read_bytes()
    except OSError:
        return None
    content = stored[:-_DIGEST_BYTES]
    return content if hashlib.sha256(content).digest() == stored[-_DIGEST_BYTES:] else None


def write_cached(name: str, content: bytes) -> None:
    """A full or read-only disk does not stop the detector."""
    try:
        _write(name, content)
    except OSError as error:
        log.warning("cannot keep %s in %s (%s); set XDG_CACHE_HOME", name, cache_folder(), error.strerror)


def _write(name: str, content: bytes) -> None:
    write_atomically(cache_folder() / name, content + hashlib.sha256(content).digest())


class Notes:
    """Lines of text by key, for later launches. Those that cannot or need not last are kept for this process."""

    def __init__(self, suffix: str) -> None:
        self._suffix = suffix
        self._passing: dict[Path, str] = {}

    def get(self, key: str) -> str | None:
        stored = read_cached(self._path(key).name)
        return self._passing.get(self._path(key)) if stored is None else stored.decode()

    def put(self, key: str, text: str, *, lasting: bool = True) -> None:
        self.forget(key)
        if lasting:
            with suppress(OSError):
                return _write(self._path(key).name, text.encode())
        self._passing[self._path(key)] = text

    def forget(self, key: str) -> None:
        self._passing.pop(self._path(key), None)
        with suppress(OSError):
            self._path(key).unlink()

    def _path(self, key: str) -> Path:
        return cache_folder() / f"{key}.{self._suffix}"
