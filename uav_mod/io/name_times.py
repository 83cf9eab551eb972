"""Reads the times that tools put in the names of a series of images."""

import re
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import NamedTuple

import numpy as np

NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)")
UNIX_TIME = re.compile(r"[12][0-9]{9}(?:[0-9]{3}){0,3}")
"""In seconds, or in milli-, micro- or nanoseconds."""
DATE_AND_TIME = re.compile(
    r"(?<![0-9])((?:19|20)[0-9]{2})" + r"[^0-9]{0,4}([0-9]{2})" * 5 + r"(?:[^0-9]?([0-9]+))?",
)
UNITS_S = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9}
FASTEST_STEP_S, SLOWEST_STEP_S = 0.002, 2.0
"""Where a name does not show that its number is a time, the steps must lie between these."""
FASTEST_FRACTION_STEP_S = 0.006
"""A "fraction" after an underscore that steps by less is a frame counter."""


class NamedTimes(NamedTuple):
    times_s: list[float]
    reorders: bool = False
    """The names sort wrongly, and the times give the order."""


def times_in_names(stems: list[str]) -> NamedTimes | None:
    """`stems` differ only in their numbers."""
    if len(stems) < 2:
        return None
    for found in (*_dates(stems), *_numbers(stems)):
        # Whole seconds show the rate only once they have changed twice.
        if len(set(found.times_s)) >= min(3, len(stems)):
            return found
    return None


def _dates(stems: list[str]) -> Iterator[NamedTimes]:
    matches = [match for stem in stems if (match := DATE_AND_TIME.search(stem))]
    if len(matches) < len(stems):
        return
    try:
        dates = [datetime.strptime("".join(match.groups()[:6]), "%Y%m%d%H%M%S") for match in matches]
    except ValueError:
        return
    seconds = [date.replace(tzinfo=timezone.utc).timestamp() for date in dates]
    if all(match[7] for match in matches):
        yield from _with_fractions(seconds, [match[7] for match in matches], is_dotted=False)
    yield NamedTimes(seconds)


def _numbers(stems: list[str]) -> Iterator[NamedTimes]:
    parts = [NUMBER.split(stem.lower()) for stem in stems]
    for place in range(1, len(parts[0]), 2):
        wholes, _, fractions = zip(*(each[place].partition(".") for each in parts), strict=True)
        following = [each[place + 2] for each in parts] if place + 2 < len(parts[0]) else []
        yield from _number(list(wholes), list(fractions), parts[0][place + 1], following)


def _number(wholes: list[str], fractions: list[str], suffix: str, following: list[str]) -> Iterator[NamedTimes]:
    """Each way to read one number of the names as a time, the likeliest first."""
    digits = [whole.lstrip("0") for whole in wholes]
    is_unix = all(map(UNIX_TIME.fullmatch, digits))
    values = [float(whole) for whole in wholes]
    if is_unix and len(digits[0]) > 10:
        yield NamedTimes([float(f"{each[:10]}.{each[10:]}") for each in digits])
    elif unit := re.match(r"[_ -]?([mun]s)(?![a-z])", suffix):
        numbers = [float(f"{whole}.{fraction}") for whole, fraction in zip(wholes, fractions, strict=True)]
        yield NamedTimes([number * UNITS_S[unit[1]] for number in numbers])
    elif any(fractions):
        is_surely_time = is_unix or re.match(r"s(ec)?(?![a-z])", suffix)
        for found in _with_fractions(values, fractions, is_dotted=True):
            if is_surely_time or (max(map(len, fractions)) >= 3 and _has_likely_steps(found.times_s)):
                yield found
    else:
        if following and all(map(str.isdigit, following)) and (is_unix or max(map(len, following)) == 9):
            yield from _with_fractions(values, following, is_dotted=False)
        if is_unix and _step(values) <= SLOWEST_STEP_S * 30:
            yield NamedTimes(values)
        for unit_s in (UNITS_S["us"], UNITS_S["ns"]):
            times_s = [value * unit_s for value in values]
            if _has_likely_steps(times_s):
                yield NamedTimes(times_s)


def _with_fractions(seconds: list[float], fractions: list[str], *, is_dotted: bool) -> Iterator[NamedTimes]:
    """Fractions of uneven length have lost zeros: at the end, as a float does, or at the start, as a count does."""
    width = -(-max(map(len, fractions)) // 3) * 3
    pairs = list(zip(seconds, fractions, strict=True))
    decimal = [whole + float(f"0.{fraction}0") for whole, fraction in pairs]
    counted = [whole + int(fraction or 0) / 10**width for whole, fraction in pairs]
    may_be_counted = len(set(map(len, fractions))) > 1 and not any(re.match("0[0-9]", each) for each in fractions)
    is_counted = may_be_counted and (not is_dotted or (width > 3 and _unevenness(counted) < _unevenness(decimal)))
    times_s = counted if is_counted else decimal
    is_counter = np.median(np.diff([int(fraction or 0) for fraction in fractions])) == 1
    if is_dotted or (_step(times_s) >= FASTEST_FRACTION_STEP_S and not is_counter):
        yield NamedTimes(times_s, reorders=is_counted)


def _step(times_s: list[float]) -> float:
    return (max(times_s) - min(times_s)) / (len(times_s) - 1)


def _has_likely_steps(times_s: list[float]) -> bool:
    return FASTEST_STEP_S <= float(np.median(np.diff(np.sort(times_s)))) <= SLOWEST_STEP_S


def _unevenness(times_s: list[float]) -> float:
    steps_s = np.diff(np.sort(times_s))
    return float(np.abs(steps_s - np.median(steps_s)).sum())
