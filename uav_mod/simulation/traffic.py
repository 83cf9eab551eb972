"""Vehicles in lanes: queues nose to tail, side by side, stopped at junctions and parked along the kerb."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from uav_mod.simulation.site import Road
from uav_mod.simulation.stage import Body, Stage
from uav_mod.simulation.things import Route, Thing

_SMALLEST_PIXELS_PER_METRE = 1.1
_MOST_PARKED_IN_VIEW = 45


@dataclass(frozen=True)
class Flow:
    speeds_mps: tuple[float, float]
    gaps_m: tuple[float, float]
    """The range of a lane's usual gap from bumper to bumper."""
    red_light_share: float = 0.0
    """How often the side roads wait at the main one."""
    featured: bool = False
    """One car starts near the frame's centre, even if the camera does not follow it."""


@dataclass(frozen=True)
class _Platoon:
    route: Route
    members: list[tuple[Body, np.ndarray, float]]
    """Each one's body, start and pace."""
    in_view: float


def _heading(road: Road, side: int) -> float:
    """Traffic keeps to the right."""
    return np.pi / 2 * side + np.pi / 2 if road.axis == 0 else np.pi / 2 * side


def _stretches(stage: Stage, reach_m: float) -> Iterator[tuple[Road, float, float]]:
    """The roads, and their repeats, with where those parts start and end that the camera sees or that lead there."""
    spots = np.array([spot for spot, _, _ in stage.footprint.spots(40, margin=0.2)] + [np.zeros(2)])
    margin_m = 10 + 0.15 * stage.path.range_m
    low, high, period_m = spots.min(0) - margin_m, spots.max(0) + margin_m, stage.site.period_m
    for road in stage.site.roads:
        across = 1 - road.axis
        for repeat in range(-1, 2):
            offset_m = road.offset_m + repeat * period_m
            if low[across] < offset_m < high[across]:
                yield replace(road, offset_m=offset_m), low[road.axis] - reach_m, high[road.axis] + reach_m


def _vehicle(stage: Stage, kerbside: bool) -> Body:
    riders = 0.1 * (stage.path.pixels_per_metre > 6) * (4 if kerbside else 1)
    return stage.body(stage.rng.pick(("car", "lorry", "rider"), (1, 0.11 + stage.settings.drab_share, riders)))


def _platoons(
    stage: Stage, road: Road, across_m: float, span_m: tuple[float, float], route: Route, gap_m: float
) -> Iterator[_Platoon]:
    """Fills a lane, and cuts it into runs of vehicles that the camera sees."""
    rng, kerbside = stage.rng, abs(across_m) > road.half_m - road.shoulder_m - road.lane_m
    probes_m = np.arange(*span_m, 3.0)
    shares = stage.share_in_view(road.point(probes_m, across_m), _SMALLEST_PIXELS_PER_METRE, route)
    if not shares.any():
        return
    along_m, last_m = probes_m[shares > 0][[0, -1]] + (rng.uniform(-3, gap_m), 0)
    # Paces differ by no more than lets each keep behind the next.
    spread = min(0.15, 0.3 * gap_m / (route.state(stage.settings.seconds)[5] + 1e-6))
    while along_m < last_m:
        members, in_view = [], 0.0
        for _ in range(rng.integers(1, 9)):
            body = _vehicle(stage, kerbside)
            centre_m = along_m + body.length_m / 2
            along_m += body.length_m + gap_m * rng.uniform(0.6, 1.6)
            if share := np.interp(centre_m, probes_m, shares, right=0):
                start_m = road.point(centre_m, across_m + rng.normal(0, 0.18))
                members.append((body, start_m, 1 + spread * rng.uniform(-1, 1)))
                in_view += share
        yield _Platoon(route, members, in_view)


def _lead(stage: Stage, flow: Flow) -> tuple[float, Route]:
    """Puts a car on the main road in front of the camera. Returns its lane's offset and its route."""
    road = stage.site.roads[0]
    across_m = -road.lane_offset_m(int(stage.rng.integers(road.lanes)))
    route = stage.route(road.point(0.0, across_m), 0.0, stage.rng.uniform(*flow.speeds_mps))
    if stage.path.manoeuvre == "follow":
        stage.follow(route)
    stage.add_mover(stage.body("car"), route)
    return road.offset_m + across_m, route


def add_traffic(stage: Stage, flow: Flow, count: int) -> None:
    """About `count` vehicles in view, as far as the lanes hold them."""
    rng, main = stage.rng, stage.site.roads[0]
    led = count and (flow.featured or stage.path.manoeuvre == "follow")
    led_lane_m, leader = _lead(stage, flow) if led else (np.inf, None)
    red_light = rng.happens(flow.red_light_share)
    platoons: list[_Platoon] = []
    for road, *span_m in _stretches(stage, flow.speeds_mps[1] * stage.settings.seconds) if count else ():
        for side in (-1, 1):
            speed_mps, abreast = rng.log_uniform(*flow.speeds_mps), rng.happens(0.35)
            for lane in range(road.lanes):
                across_m, (first_m, last_m) = side * road.lane_offset_m(lane), span_m
                lane_mps, gap_m = (
                    speed_mps * (1 if abreast else rng.uniform(0.7, 1.3)),
                    rng.log_uniform(*flow.gaps_m),
                )
                if red_light and road.axis:
                    stop_m = main.offset_m - side * (main.half_m + 5)
                    first_m, last_m = sorted((stop_m - side * 8, stop_m - side * rng.uniform(10, 60)))
                    lane_mps, gap_m = 0.0, rng.uniform(0.8, 2.5)
                route = stage.route(road.point(0.0, across_m), _heading(road, side), lane_mps)
                if leader and road.axis == 0 and np.isclose(road.offset_m + across_m, led_lane_m):
                    route, first_m = leader, 7.0
                platoons += _platoons(stage, road, across_m, (first_m, last_m), route, gap_m)
    room = float(count - (leader is not None))
    for index in rng.permutation(len(platoons)):
        platoon = platoons[index]
        for body, start_m, pace in platoon.members:
            if room > 0:
                stage.add_mover(body, platoon.route.alongside(start_m - platoon.route.position(0), pace))
                room -= platoon.in_view / len(platoon.members)


def park(stage: Stage) -> None:
    """Rows of cars on the shoulders, next to the lanes that move."""
    rng, room = stage.rng, stage.rng.uniform(5, _MOST_PARKED_IN_VIEW)
    for road, first_m, last_m in _stretches(stage, 0):
        for side in (-1, 1):
            if road.shoulder_m < 2 or rng.happens(0.25):
                continue
            nose_in = road.shoulder_m > 4
            along_m = np.arange(first_m, last_m, 2.7 if nose_in else 6.0)
            points_m = road.point(along_m, side * (road.half_m - road.shoulder_m / 2))
            shares = stage.share_in_view(points_m, 2) * (rng.random(len(along_m)) < rng.uniform(0.3, 0.95))
            for point_m, share in zip(points_m[shares > 0], shares[shares > 0], strict=True):
                if room > 0 and (car := stage.body("car")).length_m < 6:
                    heading = _heading(road, side) + nose_in * np.pi / 2 + rng.normal(0, 0.03)
                    stage.stand(Thing(car, point_m + rng.normal(0, 0.12, 2), heading))
                    room -= share


def verges(stage: Stage, spacing_m: float, setback_m: float) -> Iterator[tuple[np.ndarray, float]]:
    """Spots in view at even steps along both sides of the main road, each with the heading towards the road."""
    road, first_m, last_m = next(
        (each for each in _stretches(stage, 0) if each[0] == stage.site.roads[0]), (stage.site.roads[0], 0, 0)
    )
    for side in (-1, 1):
        along_m = np.arange(first_m + stage.rng.uniform(0, spacing_m), last_m, spacing_m)
        points_m = road.point(along_m, side * (road.half_m + setback_m))
        for point_m in points_m[stage.share_in_view(points_m, 1.5) > 0]:
            if stage.site.is_clear(point_m, 0):
                yield point_m, -side * np.pi / 2
