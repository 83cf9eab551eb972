"""Movers that keep to no lane, alone or in groups, and their like standing still."""

from dataclasses import dataclass

import numpy as np

from uav_mod.simulation.stage import Stage
from uav_mod.simulation.things import Route, Thing

_SMALLEST_PX = 5


@dataclass(frozen=True)
class _Habit:
    size_m: float
    speeds_mps: tuple[float, float]
    spacing_m: tuple[float, float]
    """Between neighbours in a group: one behind the other, and side by side."""


_HABITS = {
    "walker": _Habit(1.6, (0.6, 3), (1.2, 0.7)),
    "rider": _Habit(1.9, (2, 11), (2.6, 1.1)),
    "animal": _Habit(1.5, (0.7, 6), (2.6, 1.3)),
    "car": _Habit(4.5, (1.2, 22), (6.5, 2.6)),
    "lorry": _Habit(9, (1.5, 16), (17, 3.4)),
    "boat": _Habit(7, (0.5, 11), (20, 8)),
}
_ALLOWED = {"any": tuple(_HABITS), "vehicles": ("car", "lorry", "rider", "boat"), "walkers": ("walker", "animal")}


def _pick_kind(stage: Stage, shares: dict[str, float], pixels_per_metre: float) -> str:
    allowed = _ALLOWED[stage.settings.mover_kinds]
    kinds = [kind for kind in shares if kind in allowed] or [allowed[0]]
    fits = [_SMALLEST_PX <= _HABITS[kind].size_m * pixels_per_metre <= 0.6 * stage.settings.width for kind in kinds]
    return stage.rng.pick(kinds, [shares.get(k, 1) * (1 if fit else 1e-3) for k, fit in zip(kinds, fits, strict=True)])


def _formation(stage: Stage, kind: str, heading: float, count: int) -> np.ndarray:
    """(count, 2) offsets of a group in ranks."""
    rng, members = stage.rng, np.arange(count)
    abreast, spacing_m = rng.integers(1, 5) + (kind == "walker"), np.array(_HABITS[kind].spacing_m)
    local = np.column_stack([-(members // abreast), members % abreast]) * spacing_m * rng.log_uniform(0.95, 2.2)
    local += rng.uniform(-1, 1, (count, 2)) * spacing_m * (0.25, 0.06) * (members > 0)[:, None]
    cos, sin = np.cos(heading), np.sin(heading)
    return local @ np.array([[cos, sin], [-sin, cos]])


def _route(stage: Stage, kind: str, position_m: np.ndarray, time_s: float) -> Route:
    rng = stage.rng
    heading, turn_rate = rng.uniform(0, 2 * np.pi), rng.normal(0, 0.2)
    if kind == "boat":
        heading, turn_rate = rng.pick((0, np.pi)) + rng.normal(0, 0.2), turn_rate / 5
    elif rng.happens(0.3):
        # Along the line of sight, where motion is the hardest to tell from parallax.
        heading = stage.path.heading + rng.pick((0, 0, np.pi)) + rng.normal(0, 0.1)
    slowest, fastest = _HABITS[kind].speeds_mps
    speed_mps = rng.log_uniform(slowest, fastest)
    return stage.route(position_m, heading, speed_mps, at_s=time_s, turn_rate=turn_rate)


def _fits_ground(stage: Stage, kind: str, position_m: np.ndarray) -> bool:
    site = stage.site
    return not site.water_half_m or (kind == "boat") != site.is_clear(position_m, -2 if kind == "boat" else 0)


def _add_group(stage: Stage, kind: str, route: Route, time_s: float, count: int) -> int:
    """Returns how many found room."""
    added, drift = 0, min(0.08, 0.3 / (route.state(stage.settings.seconds)[5] + 1e-6))
    for offset_m in _formation(stage, kind, route.state(time_s)[4], count):
        if stage.claim(route.position(time_s) + offset_m, 0.4 * _HABITS[kind].spacing_m[1] * (1 if count > 1 else 2)):
            pace = 1 + drift * stage.rng.uniform(-1, 1) * bool(added)
            stage.add_mover(stage.body(kind), route.alongside(offset_m, pace), afloat=kind == "boat")
            added += 1
    return added


def add_roamers(stage: Stage, shares: dict[str, float], count: int, largest_group: int = 1) -> None:
    """About `count` movers in view, of the kinds in `shares`. The first is at the frame's centre or followed."""
    rng, path = stage.rng, stage.path
    added = 0
    if count and not stage.things:
        kind = _pick_kind(stage, shares, path.pixels_per_metre)
        near_centre_m = rng.normal(0, 0.15, 2) * stage.settings.height / path.pixels_per_metre
        route = _route(stage, kind, near_centre_m, 0.0)
        if path.manoeuvre == "follow":
            stage.follow(route)
        added = _add_group(stage, kind, route, 0.0, min(count, int(rng.integers(largest_group)) + 1))
    footprint = stage.footprint
    left = count * footprint.renewals - added
    for position_m, time_s, pixels_per_metre in footprint.spots(3 * max(left, 0) / footprint.views):
        if left < 0.5:
            break
        kind = _pick_kind(stage, shares, pixels_per_metre)
        if _fits_ground(stage, kind, position_m) and _HABITS[kind].size_m * pixels_per_metre > _SMALLEST_PX / 2:
            size = min(round(left + 0.01), int(rng.integers(largest_group)) + 1)
            left -= _add_group(stage, kind, _route(stage, kind, position_m, time_s), time_s, size)


def add_idlers(stage: Stage, shares: dict[str, float], per_view: float, largest_group: int = 3) -> None:
    """Parked, moored and standing bodies."""
    rng = stage.rng
    for position_m, _, pixels_per_metre in stage.footprint.spots(2 * per_view / (1 + largest_group)):
        kind, heading = _pick_kind(stage, shares, pixels_per_metre), rng.uniform(0, 2 * np.pi)
        for spot_m in position_m + _formation(stage, kind, heading, int(rng.integers(largest_group)) + 1):
            suits = _fits_ground(stage, kind, spot_m) if kind == "boat" else stage.site.is_clear(spot_m, 0.5)
            if suits and stage.claim(spot_m, 0.45 * _HABITS[kind].spacing_m[1]):
                turned = heading + rng.normal(0, 1 if kind == "walker" else 0.04)
                stage.stand(Thing(stage.body(kind), spot_m, turned, reflects=kind == "boat"))
