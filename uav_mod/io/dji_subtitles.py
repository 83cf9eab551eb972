"""Reads the telemetry that DJI drones write as subtitles: beside the video, or inside it."""

import math
import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from uav_mod.errors import InputError
from uav_mod.ground.geodesy import is_place

MAX_CUE_CHARACTERS = 4096
_METRES_PER_FOOT = 0.3048
_METRES_PER_DEGREE = 111_000.0

_NUMBER = r"([-+]?\d+(?:\.\d+)?)"
_TIMES = re.compile(r"(\d+):(\d\d):(\d\d)[,.](\d{1,3})\s*-->")
_CLOCK = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?) +(\d\d?):(\d\d):(\d\d)(?:[,.](\d{3}))?")
# Some models do spell it longtitude.
_NAMED = re.compile(rf"\b(latitude|longt?itude|rel_alt|abs_alt|altitude|gb_\w+|focal_len|dzoom_ratio) *: *{_NUMBER}")
_GPS = re.compile(rf"\b(?:GPS|RTK)( ?)\( *{_NUMBER} *, *{_NUMBER} *(?:,([^)]*))?\)")
_HEIGHT = re.compile(rf"(?:\bH |\bHb: ?|\bBAROMETER ?[:(] ?){_NUMBER} ?(ft)?")
_PITCH_ROLL_YAW = re.compile(rf"G\.PRY ?\({_NUMBER}[^,]*, *{_NUMBER}[^,]*, *{_NUMBER}")
_DIGITAL_ZOOM = re.compile(rf"\bDZOOM {_NUMBER}")


class Fix(NamedTuple):
    lat: float
    lon: float
    rounding_m: float
    """The step of the last digit."""


class Cue(NamedTuple):
    """Whatever a cue does not say is None."""

    time_s: float
    """In the video."""
    clock_s: float | None
    """On the drone's clock, whose time zone is not stated."""
    fix: Fix | None
    height_m: float | None
    """Above the take-off point."""
    altitude_m: float | None
    """Above a zero that depends on the model."""
    gimbal_deg: tuple[float, float, float] | None
    """Roll, pitch up, and yaw clockwise from north."""
    focal_length: float | None
    digital_zoom: float | None
    """Both in units that depend on the model, so only their ratios tell."""


def find_subtitles(video: Path) -> Path | None:
    """The file beside the video, or else the video itself, if it has DJI's fixes."""
    beside = [video.with_suffix(suffix) for suffix in (".SRT", ".srt")]
    for path in [*beside, *([video] if video.suffix.lower() in (".mp4", ".mov", ".mkv") else [])]:
        try:
            if path.is_file() and any(cue.fix or cue.height_m is not None for cue in read_cues(path)):
                return path
        except InputError:
            continue
    return None


def read_cues(path: Path) -> Iterator[Cue]:
    """One at a time. A cue with no time, such as the stump that a power loss leaves, is passed over."""
    first_clock_s = None
    for time_s, text in _file_texts(path) if path.suffix.lower() == ".srt" else _embedded_texts(path):
        clock_s = _clock_s(text)
        first_clock_s = clock_s if first_clock_s is None else first_clock_s
        if time_s is None and clock_s is not None and first_clock_s is not None:
            time_s = clock_s - first_clock_s
        if time_s is not None:
            yield _cue(time_s, clock_s, text)


def _file_texts(path: Path) -> Iterator[tuple[float | None, str]]:
    """A cue starts at its times, or in a file with none at its number. Empty lines are too easily added or lost."""
    time_s, text = None, ""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            while line := file.readline(MAX_CUE_CHARACTERS):
                line = unicodedata.normalize("NFKC", line)
                times = _TIMES.search(line) if "-->" in line else None
                if times or line.strip().isdecimal():
                    yield from [(time_s, text)] if text.strip() else []
                    time_s, text = _seconds(times) if times else None, ""
                elif len(text) < MAX_CUE_CHARACTERS:
                    text += line
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    # The last number may have been cut in two.
    yield time_s, text if text.endswith("\n") else text.rstrip("0123456789.")


def _embedded_texts(path: Path) -> Iterator[tuple[float | None, str]]:
    import av

    try:
        with av.open(str(path.absolute())) as container:
            if not container.streams.subtitles:
                return
            subtitles = container.streams.subtitles[0]
            for stream in container.streams:
                if stream is not subtitles and hasattr(stream, "discard"):  # Saves reading the pictures twice.
                    stream.discard = type(stream.discard)["all"]
            # MP4 puts the text's length before it.
            start = 2 if subtitles.codec_context.name == "mov_text" else 0
            for packet in container.demux(subtitles):
                if packet.pts is not None and packet.time_base and packet.size > start:
                    yield float(packet.pts * packet.time_base), bytes(packet)[start:].decode(errors="replace")
    except av.FFmpegError as error:
        raise InputError(f"cannot read the subtitles of {path}: {error.strerror}") from error


def _seconds(times: re.Match[str]) -> float:
    hours, minutes, seconds, fraction = times.groups()
    return int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction}")


def _clock_s(text: str) -> float | None:
    if not (clock := _CLOCK.search(text)):
        return None
    year, month, day, hour, minute, second, milliseconds = map(int, clock.groups("0"))
    try:
        return datetime(year, month, day, hour, minute, second, 1000 * milliseconds, timezone.utc).timestamp()
    except ValueError:
        return None


def _cue(time_s: float, clock_s: float | None, text: str) -> Cue:
    words = dict(_NAMED.findall(text))
    numbers = {name: float(value) for name, value in words.items()}
    height_m, zoom, gimbal_deg = numbers.get("rel_alt"), numbers.get("dzoom_ratio"), None
    if "gb_pitch" in numbers and "gb_yaw" in numbers:
        gimbal_deg = numbers.get("gb_roll", 0.0), numbers["gb_pitch"], numbers["gb_yaw"]
    if not words:
        if height := _HEIGHT.search(text):
            height_m = float(height[1]) * (_METRES_PER_FOOT if height[2] else 1.0)
        if angles := _PITCH_ROLL_YAW.search(text):
            gimbal_deg = float(angles[2]), float(angles[1]), float(angles[3])
        if factor := _DIGITAL_ZOOM.search(text):
            zoom = float(factor[1])
    fix = _named_fix(words) if "latitude" in words else _listed_fix(text)
    altitude_m = numbers.get("abs_alt", numbers.get("altitude"))
    return Cue(time_s, clock_s, fix, height_m, altitude_m, gimbal_deg, numbers.get("focal_len") or None, zoom or None)


def _named_fix(words: dict[str, str]) -> Fix | None:
    lat, lon = words["latitude"], words.get("longitude") or words.get("longtitude")
    if lon is None:
        return None
    # Some firmware with the misspelling writes radians. As degrees, such numbers would be far out in the Atlantic.
    in_radians = "longtitude" in words and abs(float(lat)) <= math.pi / 2 and abs(float(lon)) <= math.pi
    return _fix(lat, lon, math.degrees(1) if in_radians else 1.0)


def _listed_fix(text: str) -> Fix | None:
    """GPS(a, b, c) has the longitude first where c counts satellites, and the latitude first where c is a length."""
    if not (found := _GPS.search(text)):
        return None
    space, first, second, third = found.groups("")
    lat, lon = (first, second) if not space and re.search("[.Mm]", third) else (second, first)
    return _fix(lat, lon) if abs(float(lat)) <= 90 else _fix(lon, lat)


def _fix(lat: str, lon: str, degrees_per_unit: float = 1.0) -> Fix | None:
    decimals = max(len(number.partition(".")[2]) for number in (lat, lon))
    place = float(lat) * degrees_per_unit, float(lon) * degrees_per_unit
    return Fix(*place, _METRES_PER_DEGREE * degrees_per_unit / 10**decimals) if is_place(*place) else None
