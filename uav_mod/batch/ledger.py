"""Remembers each flight of a batch, so that the same command skips what is finished."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from uav_mod.batch.flights import Outcome

LEDGER = ".uav-mod-flights"


@dataclass(frozen=True)
class Entry:
    input: str
    made_from: str
    """Changes with the input and with the options."""
    outcome: Outcome | None = None
    """None until its run has ended."""


class Ledger:
    """One line of JSON for each change, so a killed run loses at most its last."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / LEDGER
        self.entries: dict[str, Entry] = {}
        """By the name of the flight's folder."""
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with suppress(ValueError, KeyError, TypeError):
                saved = json.loads(line)
                outcome = Outcome(**saved["outcome"]) if saved["outcome"] else None
                self.entries[saved["name"]] = Entry(saved["input"], saved["made_from"], outcome)

    def note(self, name: str, entry: Entry) -> None:
        self.entries[name] = entry
        with self._path.open("a") as file:
            file.write("\n" + json.dumps({"name": name} | asdict(entry)))


def fingerprint(path: Path) -> list[int]:
    """The size and the time of a file and its subtitles, or the number and the total size of a folder's files."""
    if not path.is_dir():
        subtitles = [file for suffix in (".srt", ".SRT") if (file := path.with_suffix(suffix)).is_file()]
        return [value for file in (path, *subtitles) for value in (file.stat().st_size, int(file.stat().st_mtime))]
    sizes = [file.stat().st_size for file in path.iterdir() if file.is_file() and not file.name.startswith(".")]
    return [len(sizes), sum(sizes)]
