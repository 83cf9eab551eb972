"""Where a command writes: one run at a time, and nothing is replaced that a run of ours did not write."""

import fcntl
import json
import os
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TextIO

from uav_mod.errors import InputError

READ_BYTES = 1 << 20


class Listing(NamedTuple):
    checksums: dict[str, int | None]
    """Of each file that a run wrote. None if the run was killed while it had the file open."""
    finished: bool


class OutputFolder:
    """A folder that `command` writes. Use it in a `with` block, which locks it.

    `patterns` match every file that this run may write. The files written are listed, with checksums, in
    `.uav-mod-COMMAND`. With `overwrite`, those that nobody has edited since are removed, but only when the first new
    file is asked for: a run that fails early loses nothing. With `resume` they stay, and may be written again.
    """

    def __init__(
        self,
        path: Path,
        command: str,
        patterns: Iterable[str],
        *,
        overwrite: bool = False,
        resume: bool = False,
        inputs: Iterable[Path] = (),
    ) -> None:
        self.path = path
        self._command, self._patterns, self._inputs = command, list(patterns), list(inputs)
        self._overwrite, self._resume = overwrite, resume
        self._listing_path = listing_path(path, command)
        self._ours: set[Path] = set()
        self._unsealed: set[str] = set()
        self._begun = False
        self._writing = threading.Lock()

    def __enter__(self) -> "OutputFolder":
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file, and the results need a folder")
        self._new_folders = [folder for folder in (self.path, *self.path.parents) if not folder.exists()]
        self.path.mkdir(parents=True, exist_ok=True)
        self._listing = open_locked(self._listing_path, self.path)
        try:
            self._check_free()
        except BaseException:
            self._release()
            raise
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        try:
            for name in sorted(self._unsealed):
                if (self.path / name).is_file():
                    self._note({"file": name, "crc32": checksum(self.path / name)})
            if self._begun and error_type is None:
                self._note({"finished": True})
        finally:
            self._release()

    def file(self, name: str) -> Path:
        """The path of a file that the caller will write, and close before the block ends."""
        path = self._claim(name, None)
        self._unsealed.add(name)
        return path

    def write(self, name: str, content: bytes) -> Path:
        """Writes a whole file, whose later edits are noticed even if this run is killed."""
        path = self._claim(name, zlib.crc32(content))
        path.write_bytes(content)
        return path

    def _claim(self, name: str, crc32: int | None) -> Path:
        path = self.path / name
        with self._writing:
            if not self._begun:
                self._begin()
            if os.path.lexists(path) and path not in self._ours and name not in self._unsealed:
                raise self._not_ours(path)
            self._note({"file": name, "crc32": crc32})
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _check_free(self) -> None:
        listed = read_listing(self._listing).checksums
        self._ours = {self.path / name for name, crc32 in listed.items() if is_unedited(self.path / name, crc32)}
        in_the_way = {file for pattern in self._patterns for file in self.path.glob(pattern) if not file.is_dir()}
        touched = self._ours | in_the_way
        places = {place.resolve() for place in touched | ({file.parent for file in touched} - {self.path})}
        for given in self._inputs:
            if given.resolve() in places and not self._resume:
                raise InputError(f"the results would replace the input {given}: choose another --out")
        if others := in_the_way - self._ours:
            raise self._not_ours(min(others))
        if self._ours and not (self._overwrite or self._resume):
            raise InputError(f"{min(self._ours)} exists already: choose another --out, or add --overwrite")

    def _not_ours(self, file: Path) -> InputError:
        return InputError(
            f"{file} is in the way, and is not known to be as uav-mod {self._command} wrote it, "
            "so it is never replaced: move it, or choose another --out"
        )

    def _begin(self) -> None:
        self._begun = True
        if self._resume:
            return
        for file in self._ours:
            file.unlink(missing_ok=True)
        remove_if_empty(sorted({file.parent for file in self._ours} - {self.path}, reverse=True))
        self._ours.clear()
        self._listing.truncate(0)

    def _note(self, entry: dict[str, object]) -> None:
        print(json.dumps(entry), file=self._listing, flush=True)

    def _release(self) -> None:
        with self._listing:
            if not os.fstat(self._listing.fileno()).st_size:
                self._listing_path.unlink(missing_ok=True)
        remove_if_empty(self._new_folders)


@contextmanager
def output_file(path: Path, *, overwrite: bool = False, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """For one file that the user names. Yields the path to write, which takes the place of `path` once it is whole."""
    if path.is_dir():
        raise InputError(f"{path} is a folder: give the name of a file")
    if path.resolve() in {given.resolve() for given in inputs}:
        raise InputError(f"the result would replace the input {path}: choose another --out")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{path.name}")
    with open_locked(partial, path):
        try:
            if os.path.lexists(path) and not overwrite:
                raise InputError(f"{path} exists already: choose another --out, or add --overwrite")
            yield partial
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
        partial.replace(path)


def is_finished(folder: Path, command: str) -> bool:
    """Whether the last run of `command` there ended without an error, and its files are all still there."""
    if not listing_path(folder, command).is_file():
        return False
    with listing_path(folder, command).open(errors="replace") as file:
        listing = read_listing(file)
    return listing.finished and all((folder / name).exists() for name, crc32 in listing.checksums.items() if crc32)


def listing_path(folder: Path, command: str) -> Path:
    return folder / f".uav-mod-{command}"


def open_locked(path: Path, guarded: Path) -> TextIO:
    """The lock ends with the process, however that ends."""
    file = path.open("a+", errors="replace")
    # The run that held the lock may have removed the file meanwhile.
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(file.fileno()), path.stat()):
            return file
    file.close()
    raise InputError(f"another run is writing to {guarded}: wait for it, or choose another --out")


def read_listing(file: TextIO) -> Listing:
    checksums: dict[str, int | None] = {}
    finished = False
    file.seek(0)
    for line in file:
        with suppress(ValueError, KeyError, TypeError):  # A killed run may leave half a line.
            entry = json.loads(line)
            finished = "finished" in entry
            name = Path(entry["file"])
            if not name.is_absolute() and ".." not in name.parts:
                checksums[entry["file"]] = entry["crc32"]
    return Listing(checksums, finished)


def is_unedited(file: Path, crc32: int | None) -> bool:
    if file.is_symlink() or not file.is_file():
        return False
    return crc32 is None or not file.stat().st_size or checksum(file) == crc32


def checksum(path: Path) -> int:
    crc32 = 0
    with path.open("rb") as file:
        while block := file.read(READ_BYTES):
            crc32 = zlib.crc32(block, crc32)
    return crc32


def remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
