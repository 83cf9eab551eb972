"""What goes on in each staged scene: its ground, its movers and its scenery."""

from dataclasses import replace

import numpy as np

from uav_mod.simulation import scenery
from uav_mod.simulation.dressing import Dresser
from uav_mod.simulation.roaming import add_idlers, add_roamers
from uav_mod.simulation.site import Road
from uav_mod.simulation.stage import Stage
from uav_mod.simulation.traffic import Flow, add_traffic, park

_ANYTHING = {"car": 5, "lorry": 1, "rider": 1.2, "walker": 4, "animal": 0.8}
_PEOPLE = {"walker": 5, "rider": 1.2, "animal": 0.3}


def _count(stage: Stage, fewest: float, most: float) -> int:
    wanted = stage.settings.movers
    return wanted if wanted >= 0 else round(stage.rng.log_uniform(fewest, most))


def _lay_roads(
    stage: Stage, lanes: tuple[int, ...], *, side_roads: int, parallels: int = 0, parking: float = 0.5
) -> None:
    """The main road runs along x, near the origin."""
    rng, site = stage.rng, stage.site

    def road(axis: int, offset_m: float) -> Road:
        shoulder_m = rng.pick((2.3, 5.0), (3, 1)) if rng.happens(parking) else rng.uniform(0.2, 1.2)
        median_m = rng.pick((0.0, rng.uniform(0.3, 5)))
        drawn = Road(axis, offset_m, rng.pick(lanes), rng.uniform(2.7, 3.7), median_m, shoulder_m, rng.uniform(0.3, 4))
        fitting = int((0.42 * site.period_m - shoulder_m - median_m / 2) / drawn.lane_m)
        return replace(drawn, lanes=max(1, min(drawn.lanes, fitting)))

    view_m = stage.settings.height / stage.path.pixels_per_metre
    site.roads.append(road(0, float(np.clip(rng.normal(0, 0.1 * view_m), -0.05 * site.period_m, 0.05 * site.period_m))))
    most = int(site.period_m / 55)
    for axis, count in ((0, min(parallels + 1, most)), (1, min(side_roads, most + 1))):
        for number in range(1 - axis, count):
            share = (number / count + 0.5 + rng.uniform(-0.15, 0.15) / count) % 1 - 0.5
            site.roads.append(road(axis, float(np.clip(share, -0.42, 0.42)) * site.period_m))
    # A photograph has roads of its own, and movers should not be known by the ground under them.
    if rng.happens(0.72 if site.is_photograph else 0.95):
        site.paint_roads()


def _town(stage: Stage, density: float = 1.0) -> Dresser:
    rng, dresser = stage.rng, Dresser(stage)
    density *= 0.35 if stage.site.is_photograph else 1
    dresser.span_the_road()
    dresser.line_the_road(0.35 * density)
    dresser.buildings(rng.uniform(0, 22) * density)
    dresser.trees(rng.log_uniform(3, 40) * density * min(1, 7 / stage.path.pixels_per_metre))
    dresser.furniture(rng.log_uniform(3, 20) * density)
    return dresser


def open_ground(stage: Stage) -> None:
    rng = stage.rng
    room = min(1.0, stage.settings.width / stage.path.pixels_per_metre / 70)
    add_roamers(stage, _ANYTHING, _count(stage, 1.5, 3 + 25 * room), rng.pick((1, 3)))
    add_idlers(stage, _ANYTHING, rng.log_uniform(2, 20) * room)
    dresser = Dresser(stage)
    dresser.buildings(rng.uniform(0, 12) * rng.happens(0.4))
    dresser.banks(rng.uniform(0, 10) * rng.happens(0.5))
    dresser.trees(rng.log_uniform(2, 40) * room**2)
    dresser.bushes(rng.log_uniform(2, 25))
    dresser.furniture(rng.log_uniform(1, 12))


def traffic(stage: Stage) -> None:
    rng, count = stage.rng, _count(stage, 10, 60)
    _lay_roads(stage, (1, 2, 2, 3), side_roads=rng.pick((0, 1, 1, 2)), parallels=rng.pick((0, 1)))
    on_foot = stage.settings.mover_kinds == "any" and stage.path.pixels_per_metre > 5
    others = round(count * rng.uniform(0.05, 0.35))
    add_traffic(stage, Flow((1.2, 18), (0.7, 16), red_light_share=0.65), count - others)
    add_roamers(stage, _PEOPLE | {"car": 1} if on_foot else {"car": 1}, others if on_foot else others // 3, 2)
    park(stage)
    add_idlers(stage, _ANYTHING, rng.log_uniform(2, 14), 6)
    _town(stage)


def motorway(stage: Stage) -> None:
    _lay_roads(stage, (2, 3, 4), side_roads=stage.rng.pick((0, 0, 1)), parking=0.15)
    add_traffic(stage, Flow((12, 42), (4, 60)), _count(stage, 8, 60))
    park(stage)
    _town(stage, 0.7)


def crowd(stage: Stage) -> None:
    kinds, count = stage.settings.mover_kinds, _count(stage, 130, 300)
    if kinds == "walkers" or (kinds == "any" and stage.path.pixels_per_metre > 5.5):
        add_roamers(stage, {"walker": 8, "rider": 1}, count, stage.rng.pick((2, 5, 12)))
        add_idlers(stage, _PEOPLE, stage.rng.uniform(5, 35))
        dresser = Dresser(stage)
        dresser.trees(stage.rng.uniform(0, 10))
        dresser.furniture(stage.rng.uniform(3, 15))
    else:
        _lay_roads(stage, (1, 2, 3, 4), side_roads=stage.rng.pick((1, 2, 3)), parallels=2, parking=0.3)
        add_traffic(stage, Flow((3, 22), (0.8, 9), red_light_share=0.2), count)
        park(stage)
        _town(stage, 0.7)


def group(stage: Stage) -> None:
    rng = stage.rng
    if rng.happens(0.25):
        _lay_roads(stage, (1, 2), side_roads=1)
    add_roamers(stage, _PEOPLE, _count(stage, 3, 22), 5)
    add_idlers(stage, _PEOPLE | {"car": 0.7}, rng.log_uniform(1, 8))
    dresser = Dresser(stage)
    dresser.trees(rng.uniform(0, 4))
    dresser.bushes(rng.log_uniform(1, 12))
    dresser.furniture(rng.log_uniform(2, 16))


def garden(stage: Stage) -> None:
    rng = stage.rng
    add_roamers(stage, _PEOPLE, _count(stage, 1, 4), 2)
    add_idlers(stage, _ANYTHING, rng.uniform(0, 3))
    dresser = Dresser(stage)
    dresser.furniture(rng.log_uniform(5, 24))
    dresser.bushes(rng.log_uniform(6, 32))
    dresser.trees(rng.uniform(0, 4))
    dresser.banks(rng.uniform(0, 4) * rng.happens(0.3))
    stage.scatter(rng.uniform(0, 2), lambda: scenery.fence(stage.textures), elbow_room=0.1)


def roofs(stage: Stage) -> None:
    rng = stage.rng
    add_roamers(stage, _ANYTHING, _count(stage, 1, 4))
    dresser = Dresser(stage)
    dresser.houses(rng.uniform(6, 20))
    add_idlers(stage, _ANYTHING, rng.uniform(2, 8))
    dresser.bushes(rng.log_uniform(4, 20))
    dresser.furniture(rng.log_uniform(5, 20))


def avenue(stage: Stage) -> None:
    rng = stage.rng
    _lay_roads(stage, (1, 1, 2), side_roads=0, parking=0.3)
    add_traffic(stage, Flow((4, 20), (8, 60), featured=True), _count(stage, 2, 10))
    park(stage)
    dresser = Dresser(stage)
    dresser.span_the_road()
    dresser.line_the_road(0.85)
    dresser.bushes(rng.log_uniform(2, 15))
    dresser.furniture(rng.log_uniform(2, 12))
    dresser.buildings(rng.uniform(0, 6))


def roadside(stage: Stage) -> None:
    rng, count, kinds = stage.rng, _count(stage, 1.5, 5), stage.settings.mover_kinds
    if kinds == "walkers" or (kinds == "any" and rng.happens(0.35)):
        add_roamers(stage, _PEOPLE, count, 2)
    else:
        _lay_roads(stage, (1, 1, 2), side_roads=0, parking=0.3)
        add_traffic(stage, Flow((1.5, 10), (3, 20), featured=True), count)
        park(stage)
    add_idlers(stage, _ANYTHING, rng.uniform(0, 5))
    dresser = Dresser(stage)
    dresser.backdrop()
    dresser.bushes(rng.uniform(0, 6))
    dresser.furniture(rng.uniform(2, 10))


def harbour(stage: Stage) -> None:
    rng = stage.rng
    stage.site.flood(stage.site.period_m * rng.uniform(0.15, 0.42), rng.pick((0, 0, 0.15)))
    add_roamers(stage, {"boat": 1}, _count(stage, 1, 4))
    dresser = Dresser(stage)
    dresser.piers(rng.uniform(1, 7))
    add_idlers(stage, {"boat": 1}, rng.uniform(0, 6))
    dresser.buildings(rng.uniform(0, 10))
    dresser.trees(rng.uniform(0, 14))
    dresser.furniture(rng.uniform(4, 20))


def river(stage: Stage) -> None:
    rng = stage.rng
    stage.site.flood(stage.site.period_m * rng.uniform(0.03, 0.14), 0.35)
    add_roamers(stage, {"boat": 1, "walker": 2, "animal": 1}, _count(stage, 1, 4))
    dresser = Dresser(stage)
    dresser.banks(rng.uniform(0, 6))
    dresser.trees(rng.log_uniform(8, 50))
    dresser.bushes(rng.log_uniform(5, 25))
