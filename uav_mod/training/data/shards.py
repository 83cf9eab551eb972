"""Simulated scenes, and the samples cut from them, in shards that are made when first asked for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from tqdm import tqdm

from uav_mod.simulation.rng import Rng
from uav_mod.training.data.samples import Sample, Samples, read_samples, write_samples
from uav_mod.training.data.scenes import Scene, plan_scene, read_scenes, render_scene
from uav_mod.training.engine.processes import Map

Miner = Callable[[Iterable[Scene], Rng], Iterator[Sample]]
_SCENES_PER_SHARD = 25


def simulated_shards(
    folder: Path,
    name: str,
    miner: Miner,
    *,
    scenes: range,
    seed: int,
    looks: Sequence[str],
    textures: str,
    mapped: Map = map,
) -> Iterator[Path]:
    """Each shard has its own seed, so they may be made in any order."""
    parts = [scenes[start : start + _SCENES_PER_SHARD] for start in range(0, len(scenes), _SCENES_PER_SHARD)]
    shards = mapped(partial(_shard, folder, name, miner, seed, looks, textures), parts)
    return _with_progress(shards, name, len(parts))


def with_first_held_out(shards: Iterable[Path]) -> tuple[Samples, Samples]:
    """For training and for validation. A lone shard serves for both. Empty ones do not count."""
    paths = list(shards)
    first, *others = [path for path in paths if len(read_samples(path))] or paths
    return Samples(others or [first]), Samples([first])


def _with_progress(shards: Iterator[Path], name: str, count: int) -> Iterator[Path]:
    """The bar appears only once the shards are waited for."""
    yield from tqdm(shards, name, count, unit="shard")


def _shard(
    folder: Path, name: str, miner: Miner, seed: int, looks: Sequence[str], textures: str, numbers: range
) -> Path:
    def samples() -> Iterator[Sample]:
        wanted = (number for number in numbers if plan_scene(number, textures)[0].look in looks)
        files = (render_scene(number, folder / "scenes", textures) for number in wanted)
        yield from miner(chain.from_iterable(map(read_scenes, files)), Rng(seed, numbers.start))

    return write_samples(folder / name / f"{numbers.start:06d}.npy", samples())
