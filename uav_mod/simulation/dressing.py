"""Scenery for a staged scene. Counts are for one view."""

import numpy as np

from uav_mod.simulation import props, scenery
from uav_mod.simulation.shapes import Shape
from uav_mod.simulation.stage import Stage
from uav_mod.simulation.things import Thing
from uav_mod.simulation.traffic import verges
from uav_mod.simulation.view import looking

_BRIDGE_Z_M = (4.6, 5.6)


class Dresser:
    def __init__(self, stage: Stage) -> None:
        self._stage, self._rng, self._textures = stage, stage.rng, stage.textures
        rng, scale = stage.rng, stage.path.pixels_per_metre
        side = 256 if scale > 30 else 128 if scale > 8 else 64
        self._foliage = [props.leaves(rng, side), *(scenery.foliage(stage.textures, side) for _ in range(2))]
        self._facing = looking(stage.path.heading, stage.path.pitch, 0)
        self._wind_m = rng.log_uniform(0.008, 0.08) * rng.happens(0.45)

    def _plant(self, height: float, crown: float) -> Shape:
        rng = self._rng
        tufts = int(rng.integers(2, 5 if self._stage.path.pixels_per_metre > 10 else 3))
        return props.plant(
            rng, rng.pick(self._foliage, (3, 1, 1)), self._facing, height=height, crown=crown, tufts=tufts
        )

    def _tree(self) -> Shape:
        height = self._rng.uniform(4, 13)
        return self._plant(height, min(height, self._rng.uniform(3.5, 8)))

    def _bush(self) -> Shape:
        height = self._rng.log_uniform(0.5, 3.5)
        return self._plant(height, height * self._rng.uniform(0.6, 1.3))

    def trees(self, count: float) -> None:
        self._stage.scatter(count, self._tree, elbow_room=0.1, heading=0, sway_m=self._wind_m)

    def bushes(self, count: float) -> None:
        self._stage.scatter(count, self._bush, elbow_room=0.2, heading=0, sway_m=self._wind_m / 2)

    def furniture(self, count: float) -> None:
        stage = self._stage
        stage.scatter(0.5 * count, lambda: props.clutter(self._textures), elbow_room=0.6)
        stage.scatter(0.25 * count, lambda: props.street_lamp(self._rng), elbow_room=0.05)
        stage.scatter(0.15 * count, lambda: scenery.pole(self._textures), elbow_room=0.01)
        stage.scatter(0.1 * count, lambda: props.railing(self._rng))

    def buildings(self, count: float) -> None:
        path = self._stage.path
        tallest_m = max(3.0, min(self._rng.log_uniform(6, 70), path.altitude_m * 0.6)) if path.pitch > 0.3 else 20.0
        self._stage.scatter(count, lambda: scenery.building(self._textures, tallest_m), elbow_room=0.7, heading=0)

    def houses(self, count: float) -> None:
        tallest_m = min(10, 0.55 * self._stage.path.altitude_m)
        self._stage.scatter(count, lambda: props.house(self._textures, tallest_m), elbow_room=0.6, heading=0)

    def banks(self, count: float) -> None:
        tallest_m = 0.6 * self._stage.path.altitude_m
        self._stage.scatter(count, lambda: scenery.bank(self._textures, tallest_m), elbow_room=0.5)

    def line_the_road(self, trees_share: float) -> None:
        """Lamps, and perhaps trees or palms, at even steps."""
        stage, rng = self._stage, self._rng
        lamp = props.street_lamp(rng)
        for position_m, heading in verges(stage, rng.uniform(14, 35), 0.5):
            stage.stand(stage.scenery(lamp, position_m, heading))
        if not rng.happens(trees_share):
            return
        if rng.happens(0.4):
            crown = props.fronds(rng)
            heights = rng.uniform(5, 11) * rng.uniform(0.85, 1.15, 4)
            trees = [props.plant(rng, crown, self._facing, height=height, crown=6, tufts=1) for height in heights]
        else:
            trees = [self._tree() for _ in range(4)]
        for position_m, _ in verges(stage, rng.uniform(7, 18), rng.uniform(1, 5)):
            stage.stand(stage.scenery(rng.pick(trees), position_m, 0, self._wind_m))

    def span_the_road(self) -> None:
        """Gantries and bridges, which hide what drives under them."""
        stage, rng, road = self._stage, self._rng, self._stage.site.roads[0]
        bridges = stage.settings.bridges
        if bridges < 0:
            bridges = int(stage.path.altitude_m > 30 and rng.happens(0.15))
        spans: list = [
            props.deck(self._textures, 2 * road.half_m + 14, rng.uniform(4, 14), _BRIDGE_Z_M) for _ in range(bridges)
        ]
        spans += [props.gantry(self._textures, 2 * road.half_m + 1) for _ in range(rng.pick((0, 1, 2), (7, 2.5, 0.5)))]
        spots = [spot for spot, _, _ in stage.footprint.spots(4 * len(spans), margin=-0.25)]
        for shape, spot in zip(spans, spots, strict=False):
            precedence_m = (shape.radius_m + shape.length_m) * min(1, stage.path.altitude_m / 20)
            stage.things.append(Thing(shape, road.point(spot[0], 0), precedence_m=precedence_m))

    def piers(self, count: float) -> None:
        """Each with mooring posts."""
        stage, rng = self._stage, self._rng
        for position_m, _, _ in stage.footprint.spots(count):
            length, width, heading = rng.uniform(8, 25), rng.uniform(1.5, 4), rng.pick((0, np.pi / 2))
            if stage.site.is_clear(position_m, 0) or not stage.claim(position_m, length / 2):
                continue
            pier = Thing(
                props.deck(self._textures, length, width, (0, 0.8)),
                position_m,
                heading,
                precedence_m=-length,
                reflects=True,
            )
            stage.things.append(pier)
            post = rng.pick((props.mooring_post, props.street_lamp), (4, 1))(rng)
            feet = [(width / 2, along, 0) for along in np.linspace(-length / 2, length / 2, 4)]
            for foot_m in pier.to_world(np.array(feet), 0):
                stage.stand(Thing(post, foot_m[:2], reflects=True))

    def backdrop(self) -> None:
        """Trees and houses behind what a camera at hand height looks at."""
        stage, rng, path = self._stage, self._rng, self._stage.path
        shapes = [self._tree() for _ in range(4)] + [scenery.building(self._textures, 12)]
        half_angle = np.arctan(path.size[0] / 2 / path.focal_px) + 0.15
        for _ in range(round(rng.uniform(8, 26) * stage.footprint.views)):
            _, view = rng.pick(stage.footprint.moments)
            bearing = np.arctan2(*view.world_from_camera[1::-1, 2]) + rng.uniform(-1, 1) * half_angle
            shape = rng.pick(shapes, (1, 1, 1, 1, 0.5))
            distance_m = path.range_m + shape.radius_m + rng.uniform(8, 45)
            position_m = view.position_m[:2] + distance_m * np.array([np.cos(bearing), np.sin(bearing)])
            if stage.site.is_clear(position_m, 1):
                stage.stand(stage.scenery(shape, position_m, 0, self._wind_m * (shape is not shapes[-1])))
