"""Folders with one label file for each labelled frame."""

import logging
import re
from collections.abc import Collection
from pathlib import Path

from uav_mod.errors import InputError

MASK_SUFFIXES = (".png", ".pgm", ".ppm", ".pbm", ".bmp", ".tif", ".tiff")

log = logging.getLogger(__name__)


def number_in_name(file: Path) -> int | None:
    """The last one: cars1_05.pgm is 5."""
    numbers = re.findall("[0-9]+", file.stem)
    return int(numbers[-1]) if numbers else None


def numbered_files(folder: Path, suffixes: Collection[str]) -> dict[int, Path]:
    files: dict[int, Path] = {}
    for file in sorted(folder.iterdir()):
        number = number_in_name(file)
        if number is None or file.suffix.lower() not in suffixes or file.name.startswith("."):
            continue
        if files.setdefault(number, file) != file:
            raise InputError(f"{folder} has two files for one frame, {files[number].name} and {file.name}")
    return files


def by_frame(files: dict[int, Path], first_number: int | None, images: list[Path]) -> dict[int, Path]:
    """Turns the numbers in file names into frames counted from 1: as told, else as the images are named."""
    if first_number is None and images:
        frames = {number_in_name(image): frame for frame, image in enumerate(images, start=1)}
    else:
        first_number = _usual_first_number(files) if first_number is None else first_number
        frames = {number: number - first_number + 1 for number in files if number >= first_number}
    if stray := [file for number, file in files.items() if number not in frames]:
        raise InputError(f"{stray[0]} is the label of no frame: check --first-number and --input")
    return {frames[number]: file for number, file in files.items()}


def _usual_first_number(files: dict[int, Path]) -> int:
    if (lowest := min(files)) > 1:
        log.warning("taking %s as frame %d, counted from 1; if it is not, give --first-number", files[lowest], lowest)
    return min(lowest, 1)
