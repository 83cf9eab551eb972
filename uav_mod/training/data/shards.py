"""Simulated scenes, and the samples cut from them, in shards that are made when first asked for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from uav_mod.simulation.rng import Rng
from uav_mod.training.data.samples import Sample, write_samples
from uav_mod.training.data.scenes import Scene, plan_scene, read_scenes, render_scene

Miner = Callable[[Iterable[Scene], Rng], Iterator[Sample]]
_SCENES_PER_SHARD = 50


def simulated_shards(
    folder: Path, name: str, miner: Miner, *, scenes: int, seed: int, looks: Sequence[str], textures: str
) -> list[Path]:
    """Each shard has its own seed, so they may be made in any order."""

    def rendered(numbers: range) -> Iterator[Scene]:
        for number in numbers:
            if plan_scene(number, textures)[0].look in looks:
                yield from read_scenes(render_scene(number, folder / "scenes", textures))

    return [
        write_samples(
            folder / name / f"{start:06d}.npy",
            miner(rendered(range(start, min(scenes, start + _SCENES_PER_SHARD))), Rng(seed, start)),
        )
        for start in tqdm(range(0, scenes, _SCENES_PER_SHARD), desc=name, unit="shard")
    ]
