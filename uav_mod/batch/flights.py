"""One input of a batch, where its results go, and how its run ended."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Flight:
    input: Path
    out: Path
    overwrite: bool


@dataclass(frozen=True)
class Outcome:
    headline: str = ""
    error: str = ""
    warnings: list[str] = field(default_factory=list)
    overview: dict[str, Any] | None = None
    """What the index page shows of the flight's report."""


Progress = Callable[[float], object]
"""Takes the share of a flight that is done."""
Work = Callable[[Flight, Progress], Outcome]
"""Runs in another process, so it must pickle."""


def flight_inputs(given: Sequence[Path], out: Path) -> list[Path]:
    """Absolute, and each once. `flights/*` also matches subtitle files and the results, which are left out."""
    inputs: dict[Path, Path] = {}
    for path in given:
        # A link keeps its own name.
        inputs.setdefault(path.resolve(), path.parent.resolve() / path.name if path.is_symlink() else path.resolve())
    paths = [path for real, path in inputs.items() if real != out.resolve()]
    footage = {path.with_suffix("") for path in paths if path.suffix.lower() != ".srt"}
    return [path for path in paths if path.suffix.lower() != ".srt" or path.with_suffix("") not in footage]


def folder_names(inputs: Sequence[Path], known: dict[Path, str]) -> list[str]:
    """A name for each input's folder, which differs from the others' even where case is ignored.

    It is the input's own name, after its folder's if two share it. `known` has the names given by earlier runs.
    """
    stems = Counter(_stem(path).casefold() for path in {*inputs, *known})
    taken = {"index.html", *(name.casefold() for name in known.values())}
    names = []
    for path in inputs:
        if (name := known.get(path)) is None:
            name = _unused(_wanted_name(path, stems), taken)
            taken.add(name.casefold())
        names.append(name)
    return names


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else path.stem


def _wanted_name(path: Path, stems: Counter[str]) -> str:
    stem = _stem(path)
    if stems[stem.casefold()] == 1:
        return stem
    # clips/*/video.mp4 are known by their folders alone, which is how `uav-mod eval` pairs them with their labels.
    return path.parent.name if len(stems) == 1 else f"{path.parent.name}_{stem}"


def _unused(wanted: str, taken: set[str]) -> str:
    wanted = name = wanted.lstrip(".") or "flight"
    copy = 1
    while name.casefold() in taken:
        copy += 1
        name = f"{wanted}_{copy}"
    return name
