"""Chooses a flight's scene, and sets up its camera and its world."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from uav_mod.simulation import props, scripts
from uav_mod.simulation.camera_path import CameraPath
from uav_mod.simulation.carpet import Carpet
from uav_mod.simulation.daylight import Daylight
from uav_mod.simulation.lens import Lens
from uav_mod.simulation.night import Night
from uav_mod.simulation.patchwork import Patchwork
from uav_mod.simulation.population import Population
from uav_mod.simulation.renderer import World
from uav_mod.simulation.rng import Rng
from uav_mod.simulation.settings import MANOEUVRES, TERRAINS, FlightSettings
from uav_mod.simulation.site import Site
from uav_mod.simulation.stage import Stage
from uav_mod.simulation.terrain import Terrain
from uav_mod.simulation.textures import Textures
from uav_mod.simulation.water import Surface, Water

_SCENE_STREAM = 3
_SIMPLE_SHARE = 1.2
# How often each of MANOEUVRES is drawn.
_MIXED = (1.6, 6, 1.5, 1.3, 0.4, 1.5)
_FLYING = (0.3, 6, 2, 0.4, 0.1, 3)
_CHASING = (0.7, 2, 0, 0, 0, 6)
_HAND_HELD = (3, 1, 0, 3, 0.3, 2)
_REFERENCE_WIDTH_PX = 768


@dataclass(frozen=True)
class _Scene:
    script: Callable[[Stage], None]
    share: float
    terrain: str
    pitches_deg: tuple[float, float]
    """A draw above 90 is straight down."""
    pixels_per_metre: tuple[float, float]
    manoeuvres: tuple[float, ...] = _MIXED
    close: bool = False
    """Filmed through a wide lens, for strong parallax; its scale grows with the frame's width."""
    only: str = "any"
    """The movers that it is made for."""
    paved_share: float = 0.4
    town_share: float = 0.7
    sunny_share: float = 0.6


_STAGED = {
    "open": _Scene(scripts.open_ground, 1.4, "country", (10, 100), (2.5, 35), paved_share=0.2, town_share=0.35),
    "traffic": _Scene(scripts.traffic, 2.2, "town", (18, 110), (3, 17), only="vehicles"),
    "motorway": _Scene(scripts.motorway, 0.9, "country", (18, 110), (1.7, 9), only="vehicles", paved_share=0.15),
    "crowd": _Scene(scripts.crowd, 0.4, "town", (35, 110), (1.7, 9), paved_share=0.6),
    "group": _Scene(scripts.group, 1.6, "town", (18, 85), (6, 50), paved_share=0.7, town_share=0.3, sunny_share=0.85),
    "garden": _Scene(scripts.garden, 1.2, "country", (15, 80), (16, 65), _FLYING, close=True, sunny_share=0.8),
    "roofs": _Scene(scripts.roofs, 0.4, "town", (40, 110), (12, 35), _FLYING, close=True),
    "avenue": _Scene(
        scripts.avenue,
        0.8,
        "country",
        (9, 35),
        (7, 30),
        _CHASING,
        close=True,
        only="vehicles",
        paved_share=0.15,
        town_share=0,
    ),
    "roadside": _Scene(scripts.roadside, 0.6, "town", (3.5, 12), (30, 110), _HAND_HELD, close=True, paved_share=0.7),
    "harbour": _Scene(scripts.harbour, 0.45, "shore", (20, 95), (4, 28), only="vehicles", paved_share=0.7),
    "river": _Scene(scripts.river, 0.3, "shore", (20, 95), (5, 25), _FLYING, paved_share=0, town_share=0),
}


def choose_scene(settings: FlightSettings) -> str:
    """One that suits the terrain and the movers that are asked for."""
    shares = {"simple": _SIMPLE_SHARE}
    for name, scene in _STAGED.items():
        suits_movers = "any" in (scene.only, settings.mover_kinds) or scene.only == settings.mover_kinds
        if suits_movers and settings.terrain in ("any", scene.terrain):
            shares[name] = scene.share
    return Rng(settings.seed, _SCENE_STREAM).unless_set(settings.scene, list(shares), list(shares.values()))


def set_up(settings: FlightSettings, scene: str, look: str, rng: Rng) -> tuple[CameraPath, Lens, World]:
    path, lens, world = _simple(settings, look, rng) if scene == "simple" else _staged(settings, scene, look, rng)
    if settings.low_sun and look == "day":
        world.daylight = Daylight.low(rng)
    return path, lens, world


def _simple(settings: FlightSettings, look: str, rng: Rng) -> tuple[CameraPath, Lens, World]:
    landscape = rng.unless_set(settings.terrain, TERRAINS, (5, 4, 1))
    path = CameraPath(settings, rng)
    lens, textures = Lens(settings.lens, path.view(0), rng), Textures(settings.textures, rng)
    ground = Patchwork(textures, landscape, path.pixels_per_metre, settings.width)
    surface = Surface(textures, path.pixels_per_metre)
    water = None if ground.water is None else Water(surface, ground.water, ground.period_m)
    terrain = Terrain(textures, ground.picture, ground.period_m, water)
    things = Population(settings, textures, ground, path, town=landscape == "town").things
    daylight = Daylight.white(rng, look)
    night = Night(rng, ground.period_m) if look == "night" else None
    return path, lens, World(terrain, things, daylight, night, mover_heat=rng.uniform(30, 105))


def _film(settings: FlightSettings, name: str, rng: Rng) -> CameraPath:
    """Whatever the settings leave open about the camera, the scene decides."""
    scene = _STAGED[name]
    scale = rng.log_uniform(*scene.pixels_per_metre) * (settings.width / _REFERENCE_WIDTH_PX if scene.close else 1)
    if name == "crowd" and settings.mover_kinds == "walkers":
        scale = rng.log_uniform(5.5, 15)
    filmed = replace(
        settings,
        manoeuvre=rng.unless_set(settings.manoeuvre, MANOEUVRES, scene.manoeuvres),
        pitch_deg=settings.pitch_deg or min(90.0, rng.uniform(*scene.pitches_deg)),
        pixels_per_metre=settings.pixels_per_metre or (0.0 if settings.altitude_m else scale),
    )
    along_road, across_road = rng.normal(0, 0.07), rng.pick((-1, 1)) * rng.normal(np.pi / 2, 0.7)
    heading = {"avenue": along_road, "roadside": across_road}.get(name)
    return CameraPath(filmed, rng, heading=heading, longest_focal=1.0 if scene.close else 3.0)


def _staged(settings: FlightSettings, name: str, look: str, rng: Rng) -> tuple[CameraPath, Lens, World]:
    scene, path = _STAGED[name], _film(settings, name, rng)
    lens, textures = Lens(settings.lens, path.view(0), rng), Textures(settings.textures, rng)
    site = Site(textures, path.pixels_per_metre, settings.width)
    site.cover(paved_share=scene.paved_share, town_share=scene.town_share, thermal=look == "thermal")
    stage = Stage(settings, textures, site, path)
    scene.script(stage)
    picture, water_mask = site.pictures()
    terrain = Terrain(textures, picture, site.period_m, None)
    if water_mask is not None:
        terrain.water = Water(Surface(textures, path.pixels_per_metre), water_mask, site.period_m)
        terrain.water.stir(rng, path.pixels_per_metre, foams=rng.happens(0.8 if name == "river" else 0.1))
    elif path.pixels_per_metre > 1.3 * site.pixels_per_metre:
        terrain.grain = Carpet(textures.grain(rng.log_uniform(0.1, 0.6), 256), 256 / path.pixels_per_metre)
    world = World(terrain, stage.things, Daylight.natural(rng, look, scene.sunny_share))
    if look == "night":
        world.night = Night(rng, site.period_m)
    elif look == "day" and path.altitude_m < 35 and path.pitch > 0.4 and rng.happens(0.45):
        _put_sun_behind_camera(world, path, rng)
    return path, lens, world


def _put_sun_behind_camera(world: World, path: CameraPath, rng: Rng) -> None:
    """So that the drone's own shadow is in view."""
    ray = path.view(0).ray_from_pixel @ np.append(rng.uniform((0.1, 0.35), 0.9) * path.size, 1)
    if ray[2] < -0.2:
        world.daylight.shadow_per_height, world.drone = ray / -ray[2], props.drone(rng)
