"""Frames from a folder of numbered images."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from uav_mod.errors import FrameError, InputError
from uav_mod.io.frames import DEFAULT_FPS, MAX_FPS, MIN_FPS, WHOLE, Frame, Source, Span
from uav_mod.io.image_files import decode_file
from uav_mod.io.name_times import NUMBER, times_in_names
from uav_mod.io.stamps import evenly, usual_step_s
from uav_mod.text_files import read_text, to_number

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
MAX_FILE_BYTES = 1 << 30
SEQUENCE_FILE = "seqinfo.ini"

log = logging.getLogger(__name__)


class FolderSource(Source):
    def __init__(self, path: Path, fps: float | None = None, span: Span = WHOLE) -> None:
        images, stated_fps = sequence_info(path)
        self._files = image_sequence(images)
        named = times_in_names([file.stem for file in self._files])
        super().__init__(path, len(self._files), fps or stated_fps or DEFAULT_FPS, span)
        self.timed = bool(fps or named or stated_fps)
        if named and not fps:
            self._stamps_s = [stamp_s for _, stamp_s in evenly(enumerate(named.times_s))]
            self.fps = 1 / max(usual_step_s(self._stamps_s), 1 / MAX_FPS)
        else:
            periods = np.arange(len(self._files)) if named else periods_passed(self._files)
            self._stamps_s = (periods / self.fps).tolist()

    def _read(self) -> Iterator[Frame]:
        for number, (file, stamp_s) in enumerate(zip(self._files, self._stamps_s, strict=True), 1):
            offset_s = stamp_s - self._stamps_s[0]
            if not self.span.has_begun(offset_s) or self.span.is_over(offset_s):
                continue
            try:
                yield Frame(number, stamp_s, decode_file(read_image_file(file)))
            except (FrameError, OSError) as error:
                self.drop(file.name, error)


def sequence_info(folder: Path) -> tuple[Path, float | None]:
    """The folder of images, and their rate if a MOTChallenge seqinfo.ini in or beside `folder` states it."""
    file = next(filter(Path.is_file, (folder / SEQUENCE_FILE, folder.absolute().parent / SEQUENCE_FILE)), None)
    if file is None:
        return folder, None
    # configparser refuses a missing section, a repeated name and indented lines.
    entries = re.findall(r'^[ \t]*(\w+)[ \t]*[=:][ \t]*"?([^;#"\n]*)', read_text(file), re.MULTILINE)
    images = file.parent / next((value.strip() for name, value in entries if name.lower() == "imdir"), "img1")
    rates = sorted({value.strip() for name, value in entries if name.lower() == "framerate"})
    if len(rates) > 1 or not all(MIN_FPS <= to_number(rate) <= MAX_FPS for rate in rates):
        raise InputError(
            f"{file}: frameRate must be one number from {MIN_FPS:g} to {MAX_FPS:g}, not {' and '.join(rates)!r}"
        )
    return images if file.parent == folder and images.is_dir() else folder, to_number(rates[0]) if rates else None


def read_image_file(file: Path) -> bytes:
    if file.stat().st_size > MAX_FILE_BYTES:
        raise FrameError(f"the file is larger than the limit of {MAX_FILE_BYTES} bytes")
    return file.read_bytes()


def natural_order(path: Path) -> list[str | tuple[int, float]]:
    """Sorts 2.png before 10.png."""
    parts = NUMBER.split(path.stem.lower())
    return [split_number(part) if index % 2 else part for index, part in enumerate(parts)]


def split_number(text: str) -> tuple[int, float]:
    whole, _, fraction = text.partition(".")
    return int(whole), float(f"0.{fraction}")


def image_sequence(folder: Path) -> list[Path]:
    """The images whose names differ only in their numbers, in order. A cover picture or a copy is left out."""
    series: dict[str, list[Path]] = defaultdict(list)
    for file in folder.iterdir():
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith(".") and not file.is_dir():
            series[NUMBER.sub("#", file.stem.lower())].append(file)
    files = sorted(main_series(folder, series), key=natural_order)
    named = times_in_names([file.stem for file in files])
    if named and named.reorders:
        return [file for _, file in sorted(zip(named.times_s, files, strict=True))]
    for first, second in pairwise(files):
        if natural_order(first) == natural_order(second):
            raise InputError(f"{folder} has two images for one frame, {first.name} and {second.name}: remove one")
    return files


def main_series(folder: Path, series: dict[str, list[Path]]) -> list[Path]:
    if not series:
        raise InputError(f"{folder} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))}) and is not a bag")
    main, *others = sorted(series.values(), key=len, reverse=True)
    if others and 2 * len(others[0]) > len(main):
        raise InputError(
            f"{folder} holds more than one numbered series, such as {min(main).name} and {min(others[0]).name}"
        )
    if others:
        log.warning("left out %d images named unlike the rest, such as %s", sum(map(len, others)), others[0][0].name)
    return main


def periods_passed(files: list[Path]) -> np.ndarray:
    """Frame periods since the first image. A gap in the numbering is time that passed, or speeds would jump there."""
    numbers = np.array([[float(text) for text in NUMBER.findall(file.stem)] for file in files])
    counters = numbers[:, (numbers != numbers[0]).any(axis=0)].T
    if len(counters) != 1 or (steps := np.diff(counters[0])).min() <= 0:
        return np.arange(len(files))
    return (counters[0] - counters[0, 0]) / np.sort(steps)[(len(steps) - 1) // 2]
