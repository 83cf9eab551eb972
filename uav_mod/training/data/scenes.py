"""Short simulated flights, rendered once and kept on disk with the simulator's own labels."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from uav_mod.simulation import Flight, FlightSettings, SimulatedFrame
from uav_mod.simulation.chance import Chance
from uav_mod.simulation.settings import LOOKS
from uav_mod.weights.atomic import write_atomically

IGNORED = 255
"""In a map of ids: a mover too slow or too small to be either asked for or punished."""
FIRST_SEED = 1_000_000
"""Tests and benchmarks fly seeds below this, so they never see a training flight."""
_SIZE = (768, 432)
FAMILY_SIZE = 100_000
"""Scenes are numbered in families of this many: plain ones, hard cases, then crowds."""


@dataclass(frozen=True, eq=False)
class Scene:
    frames: np.ndarray
    """(4, H, W) grey, oldest first, about one frame gap apart."""
    ids: np.ndarray
    """(H, W) uint8, for the newest frame."""


def _labels(frame: SimulatedFrame) -> np.ndarray:
    label_of = np.zeros(int(frame.ids.max()) + 1, np.uint8)
    for number, mover in enumerate(frame.objects):
        label_of[mover.id] = 1 + number % 250 if mover.plain else IGNORED
    return label_of[frame.ids]


def _hard_case(chance: Chance) -> dict[str, Any]:
    """Kinds of flight that a free draw makes too seldom."""
    street = {
        "altitude_m": chance.log_uniform(1.6, 5),
        "pitch_deg": chance.uniform(3, 16),
        "pixels_per_metre": chance.log_uniform(22, 90),
        "manoeuvre": chance.pick(("hover", "yaw", "follow")),
        "movers": int(chance.integers(1, 4)),
    }
    skimming = {
        "altitude_m": chance.log_uniform(2, 15),
        "pitch_deg": chance.uniform(10, 40),
        "manoeuvre": "forward",
        "terrain": "country",
    }
    people = {
        "pitch_deg": chance.uniform(15, 75),
        "pixels_per_metre": chance.log_uniform(10, 55),
        "mover_kinds": "walkers",
        "look": "day",
    }
    traffic = {
        "pitch_deg": chance.uniform(25, 90),
        "pixels_per_metre": chance.log_uniform(3.5, 12),
        "manoeuvre": chance.pick(("forward", "orbit")),
        "terrain": "town",
        "mover_kinds": "vehicles",
    }
    return chance.pick((street, skimming, people, traffic), (3, 1, 2.5, 3))


def _crowd(chance: Chance) -> dict[str, Any]:
    """Dense traffic, from which to learn where one vehicle ends and the next begins."""
    scale = chance.log_uniform(5, 14)
    return {
        "pitch_deg": chance.uniform(22, 90),
        "pixels_per_metre": scale,
        "terrain": "town",
        "mover_kinds": "vehicles",
        "movers": int(chance.uniform(250, 600) / scale),
        "lens": chance.pick(("any", "clean")),
    }


def plan_scene(number: int, textures: str) -> tuple[FlightSettings, list[float]]:
    """The flight, and the times of its four frames."""
    chance = Chance(FIRST_SEED + number, 2)
    gaps_s = chance.uniform(0.07, 0.13) * (1 + chance.uniform(-0.25, 0.25, 3) * chance.happens(0.25))
    settings = FlightSettings(
        seed=FIRST_SEED + number,
        width=_SIZE[0],
        height=_SIZE[1],
        seconds=float(gaps_s.sum()),
        look=chance.pick(LOOKS, (8.5, 1.0, 0.5)),
        overlay=chance.happens(0.07),
        textures=textures if chance.happens(0.92) else "",
    )
    families: tuple[Callable[[Chance], dict[str, Any]], ...] = (lambda _: {}, _hard_case, _crowd)
    return replace(settings, **families[number // FAMILY_SIZE](chance)), [0.0, *np.cumsum(gaps_s)]


def render_scene(number: int, folder: Path, textures: str) -> Path:
    """Does nothing if the scene is already there."""
    path = folder / f"{number:06d}.npz"
    if path.exists():
        return path
    settings, times_s = plan_scene(number, textures)
    frames = list(Flight(settings).frames_at(times_s))
    grey = np.array([cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY) for frame in frames])
    file = io.BytesIO()
    np.savez(file, frames=grey, first_ids=_labels(frames[0]), last_ids=_labels(frames[-1]))
    write_atomically(path, file.getvalue())
    return path


def read_scenes(path: Path) -> Iterator[Scene]:
    """A flight played backwards is a flight too, so each file gives two scenes."""
    with np.load(path) as stored:
        frames = stored["frames"]
        yield Scene(frames, stored["last_ids"])
        yield Scene(frames[::-1], stored["first_ids"])
