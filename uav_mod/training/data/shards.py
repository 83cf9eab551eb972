"""Simulated scenes, and the samples cut from them, in shards that are made when first asked for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

from uav_mod.simulation.chance import Chance
from uav_mod.training.data.samples import Sample, write_samples
from uav_mod.training.data.scenes import FAMILY_SIZE, Scene, plan_scene, read_scenes, render_scene

Miner = Callable[[Iterable[Scene], Chance], Iterator[Sample]]
_SCENES_PER_SHARD = 50


class Curriculum:
    def __init__(self, folder: Path, textures: str) -> None:
        self._folder, self._textures = folder, textures

    def shards(self, name: str, miner: Miner, *, counts: Sequence[int], seed: int, looks: Sequence[str]) -> list[Path]:
        """From so many scenes of each family. Each shard has its own seed, so they may be made in any order."""
        groups = [
            range(first + start, first + min(count, start + _SCENES_PER_SHARD))
            for first, count in zip(range(0, 3 * FAMILY_SIZE, FAMILY_SIZE), counts, strict=True)
            for start in range(0, count, _SCENES_PER_SHARD)
        ]
        return [
            write_samples(
                self._folder / name / f"{numbers.start:06d}.npy",
                miner(self._scenes(numbers, looks), Chance(seed, numbers.start)),
            )
            for numbers in tqdm(groups, desc=name, unit="shard")
        ]

    def _scenes(self, numbers: range, looks: Sequence[str]) -> Iterator[Scene]:
        for number in numbers:
            if plan_scene(number, self._textures)[0].look in looks:
                yield from read_scenes(render_scene(number, self._folder / "scenes", self._textures))
