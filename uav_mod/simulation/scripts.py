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
    return wanted if wanted >= 0 else round(stage.chance.log_uniform(fewest, most))


def _lay_roads(
    stage: Stage, lanes: tuple[int, ...], *, side_roads: int, parallels: int = 0, parking: float = 0.5
) -> None:
    """The main road runs along x, near the origin."""
    chance, site = stage.chance, stage.site

    def road(axis: int, offset_m: float) -> Road:
        shoulder_m = chance.pick((2.3, 5.0), (3, 1)) if chance.happens(parking) else chance.uniform(0.2, 1.2)
        median_m = chance.pick((0.0, chance.uniform(0.3, 5)))
        drawn = Road(
            axis, offset_m, chance.pick(lanes), chance.uniform(2.7, 3.7), median_m, shoulder_m, chance.uniform(0.3, 4)
        )
        fitting = int((0.42 * site.period_m - shoulder_m - median_m / 2) / drawn.lane_m)
        return replace(drawn, lanes=max(1, min(drawn.lanes, fitting)))

    view_m = stage.settings.height / stage.path.pixels_per_metre
    site.roads.append(
        road(0, float(np.clip(chance.normal(0, 0.1 * view_m), -0.05 * site.period_m, 0.05 * site.period_m)))
    )
    most = int(site.period_m / 55)
    for axis, count in ((0, min(parallels + 1, most)), (1, min(side_roads, most + 1))):
        for number in range(1 - axis, count):
            share = (number / count + 0.5 + chance.uniform(-0.15, 0.15) / count) % 1 - 0.5
            site.roads.append(road(axis, float(np.clip(share, -0.42, 0.42)) * site.period_m))
    # A photograph has roads of its own, and movers should not be known by the ground under them.
    if chance.happens(0.72 if site.is_photograph else 0.95):
        site.paint_roads()


def _town(stage: Stage, density: float = 1.0) -> Dresser:
    chance, dresser = stage.chance, Dresser(stage)
    density *= 0.35 if stage.site.is_photograph else 1
    dresser.span_the_road()
    dresser.line_the_road(0.35 * density)
    dresser.buildings(chance.uniform(0, 22) * density)
    dresser.trees(chance.log_uniform(3, 40) * density * min(1, 7 / stage.path.pixels_per_metre))
    dresser.furniture(chance.log_uniform(3, 20) * density)
    return dresser


def open_ground(stage: Stage) -> None:
    chance = stage.chance
    room = min(1.0, stage.settings.width / stage.path.pixels_per_metre / 70)
    add_roamers(stage, _ANYTHING, _count(stage, 1.5, 3 + 25 * room), chance.pick((1, 3)))
    add_idlers(stage, _ANYTHING, chance.log_uniform(2, 20) * room)
    dresser = Dresser(stage)
    dresser.buildings(chance.uniform(0, 12) * chance.happens(0.4))
    dresser.banks(chance.uniform(0, 10) * chance.happens(0.5))
    dresser.trees(chance.log_uniform(2, 40) * room**2)
    dresser.bushes(chance.log_uniform(2, 25))
    dresser.furniture(chance.log_uniform(1, 12))


def traffic(stage: Stage) -> None:
    chance, count = stage.chance, _count(stage, 10, 60)
    _lay_roads(stage, (1, 2, 2, 3), side_roads=chance.pick((0, 1, 1, 2)), parallels=chance.pick((0, 1)))
    on_foot = stage.settings.mover_kinds == "any" and stage.path.pixels_per_metre > 5
    others = round(count * chance.uniform(0.05, 0.35))
    add_traffic(stage, Flow((1.2, 18), (0.7, 16), red_light_share=0.65), count - others)
    add_roamers(stage, _PEOPLE | {"car": 1} if on_foot else {"car": 1}, others if on_foot else others // 3, 2)
    park(stage)
    add_idlers(stage, _ANYTHING, chance.log_uniform(2, 14), 6)
    _town(stage)


def motorway(stage: Stage) -> None:
    _lay_roads(stage, (2, 3, 4), side_roads=stage.chance.pick((0, 0, 1)), parking=0.15)
    add_traffic(stage, Flow((12, 42), (4, 60)), _count(stage, 8, 60))
    park(stage)
    _town(stage, 0.7)


def crowd(stage: Stage) -> None:
    kinds, count = stage.settings.mover_kinds, _count(stage, 130, 300)
    if kinds == "walkers" or (kinds == "any" and stage.path.pixels_per_metre > 5.5):
        add_roamers(stage, {"walker": 8, "rider": 1}, count, stage.chance.pick((2, 5, 12)))
        add_idlers(stage, _PEOPLE, stage.chance.uniform(5, 35))
        dresser = Dresser(stage)
        dresser.trees(stage.chance.uniform(0, 10))
        dresser.furniture(stage.chance.uniform(3, 15))
    else:
        _lay_roads(stage, (1, 2, 3, 4), side_roads=stage.chance.pick((1, 2, 3)), parallels=2, parking=0.3)
        add_traffic(stage, Flow((3, 22), (0.8, 9), red_light_share=0.2), count)
        park(stage)
        _town(stage, 0.7)


def group(stage: Stage) -> None:
    chance = stage.chance
    if chance.happens(0.25):
        _lay_roads(stage, (1, 2), side_roads=1)
    add_roamers(stage, _PEOPLE, _count(stage, 3, 22), 5)
    add_idlers(stage, _PEOPLE | {"car": 0.7}, chance.log_uniform(1, 8))
    dresser = Dresser(stage)
    dresser.trees(chance.uniform(0, 4))
    dresser.bushes(chance.log_uniform(1, 12))
    dresser.furniture(chance.log_uniform(2, 16))


def garden(stage: Stage) -> None:
    chance = stage.chance
    add_roamers(stage, _PEOPLE, _count(stage, 1, 4), 2)
    add_idlers(stage, _ANYTHING, chance.uniform(0, 3))
    dresser = Dresser(stage)
    dresser.furniture(chance.log_uniform(5, 24))
    dresser.bushes(chance.log_uniform(6, 32))
    dresser.trees(chance.uniform(0, 4))
    dresser.banks(chance.uniform(0, 4) * chance.happens(0.3))
    stage.scatter(chance.uniform(0, 2), lambda: scenery.fence(stage.textures), elbow_room=0.1)


def roofs(stage: Stage) -> None:
    chance = stage.chance
    add_roamers(stage, _ANYTHING, _count(stage, 1, 4))
    dresser = Dresser(stage)
    dresser.houses(chance.uniform(6, 20))
    add_idlers(stage, _ANYTHING, chance.uniform(2, 8))
    dresser.bushes(chance.log_uniform(4, 20))
    dresser.furniture(chance.log_uniform(5, 20))


def avenue(stage: Stage) -> None:
    chance = stage.chance
    _lay_roads(stage, (1, 1, 2), side_roads=0, parking=0.3)
    add_traffic(stage, Flow((4, 20), (8, 60), featured=True), _count(stage, 2, 10))
    park(stage)
    dresser = Dresser(stage)
    dresser.span_the_road()
    dresser.line_the_road(0.85)
    dresser.bushes(chance.log_uniform(2, 15))
    dresser.furniture(chance.log_uniform(2, 12))
    dresser.buildings(chance.uniform(0, 6))


def roadside(stage: Stage) -> None:
    chance, count, kinds = stage.chance, _count(stage, 1.5, 5), stage.settings.mover_kinds
    if kinds == "walkers" or (kinds == "any" and chance.happens(0.35)):
        add_roamers(stage, _PEOPLE, count, 2)
    else:
        _lay_roads(stage, (1, 1, 2), side_roads=0, parking=0.3)
        add_traffic(stage, Flow((1.5, 10), (3, 20), featured=True), count)
        park(stage)
    add_idlers(stage, _ANYTHING, chance.uniform(0, 5))
    dresser = Dresser(stage)
    dresser.backdrop()
    dresser.bushes(chance.uniform(0, 6))
    dresser.furniture(chance.uniform(2, 10))


def harbour(stage: Stage) -> None:
    chance = stage.chance
    stage.site.flood(stage.site.period_m * chance.uniform(0.15, 0.42), chance.pick((0, 0, 0.15)))
    add_roamers(stage, {"boat": 1}, _count(stage, 1, 4))
    dresser = Dresser(stage)
    dresser.piers(chance.uniform(1, 7))
    add_idlers(stage, {"boat": 1}, chance.uniform(0, 6))
    dresser.buildings(chance.uniform(0, 10))
    dresser.trees(chance.uniform(0, 14))
    dresser.furniture(chance.uniform(4, 20))


def river(stage: Stage) -> None:
    chance = stage.chance
    stage.site.flood(stage.site.period_m * chance.uniform(0.03, 0.14), 0.35)
    add_roamers(stage, {"boat": 1, "walker": 2, "animal": 1}, _count(stage, 1, 4))
    dresser = Dresser(stage)
    dresser.banks(chance.uniform(0, 6))
    dresser.trees(chance.log_uniform(8, 50))
    dresser.bushes(chance.log_uniform(5, 25))
