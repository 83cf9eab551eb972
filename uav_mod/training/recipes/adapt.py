"""The default recipe: adapts the scout and the segmenters to unlabelled footage."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from uav_mod.config import Settings
from uav_mod.errors import TrainingError
from uav_mod.imageops.dis import DisTileFlow
from uav_mod.simulation.rng import Rng
from uav_mod.simulation.settings import LOOKS
from uav_mod.simulation.textures import Textures
from uav_mod.training.data.footage import open_footage, split_by_sequence
from uav_mod.training.data.mining import mine_crops
from uav_mod.training.data.own_scenes import read_window, save_windows
from uav_mod.training.data.pasting import with_pasted_movers
from uav_mod.training.data.pseudo_labels import DifferenceScout, Teacher
from uav_mod.training.data.samples import Samples, write_samples
from uav_mod.training.data.sampling import align_scene
from uav_mod.training.data.scenes import Scene
from uav_mod.training.data.shards import Miner, simulated_shards
from uav_mod.training.engine.workers import joined_workers
from uav_mod.training.recipes.settings import AdaptSettings
from uav_mod.training.recipes.stage import TILE_PX, Stage, host_engine, tile_flow, tile_miner
from uav_mod.weights.complete import complete_weights
from uav_mod.weights.folder import WeightsFolder

_WINDOWS_PER_SHARD = 25
_SEGMENTERS = {"fast": ["segmenter_dis"], "accurate": ["segmenter_raft"], "both": ["segmenter_dis", "segmenter_raft"]}


def train_adapted(
    inputs: Sequence[Path], out: Path, settings: AdaptSettings, *, steps: int = 2000, seed: int = 0
) -> None:
    """`steps` is for each network. A run that was stopped goes on where it was."""
    if WeightsFolder(settings.weights).path.resolve() == out.resolve():
        raise TrainingError(f"{out} holds the weights to start from; choose another folder for the result")
    with joined_workers() as workers:
        _Adaptation(inputs, out, settings, steps, seed).run()
        if workers.leads:
            complete_weights(out, settings.weights)


class _Adaptation:
    def __init__(self, inputs: Sequence[Path], out: Path, settings: AdaptSettings, steps: int, seed: int) -> None:
        self._out, self._settings, self._steps, self._seed = out, settings, steps, seed
        sources, weights = open_footage(inputs, settings.topic), settings.weights
        self._scout = DifferenceScout() if settings.from_scratch else host_engine(weights, "scout")
        names = _SEGMENTERS[
            ("both" if torch.cuda.is_available() else "fast") if settings.presets == "auto" else settings.presets
        ]
        self._flows = {name: tile_flow(name, settings.raft_weights, bfloat16=settings.cpu_bfloat16) for name in names}
        segmenter = None if settings.from_scratch else host_engine(weights, names[0])
        self._teacher = Teacher(self._scout, segmenter, self._flows[names[0]] if segmenter else DisTileFlow(), TILE_PX)
        files = [(str(s.path.resolve()), s.path.stat().st_size, s.path.stat().st_mtime_ns) for s in sources]
        self._digest = hashlib.sha256(repr((files, asdict(settings), seed)).encode()).hexdigest()[:12]
        self._cache = out / "training" / f"samples_{self._digest}"
        sequences = [save_windows(s, self._cache / f"input_{n}", settings.windows) for n, s in enumerate(sources)]
        self._windows = [[path for paths in part for path in paths] for part in split_by_sequence(sequences, window=1)]

    def run(self) -> None:
        for name, flow in self._flows.items():
            self._teach(name, tile_miner(self._scout, flow, per_scene=24 if name == "segmenter_dis" else 14))
        self._teach("scout", mine_crops)

    def _teach(self, name: str, miner: Miner) -> None:
        settings, scratch = self._settings, self._settings.from_scratch
        training, validation = (self._samples(f"{name}_{n}", paths, miner) for n, paths in enumerate(self._windows))
        sources = [(training, 1.0)]
        if settings.rehearsed_scenes and not scratch:
            looks = LOOKS if settings.rehearsed_looks == "all" else ["day"]
            shards = simulated_shards(
                self._cache,
                f"{name}_rehearsal",
                miner,
                scenes=settings.rehearsed_scenes,
                textures=settings.textures,
                seed=self._seed,
                looks=looks,
            )
            sources = [(training, 0.5), (Samples(shards), 0.5)]
        stage = Stage(
            name=name,
            start=None if scratch else (settings.weights, name),
            steps=self._steps,
            learning_rate=1e-2 if scratch else 1e-3,
            seed=self._seed,
            cpu_bfloat16=settings.cpu_bfloat16,
            # With no network to vouch for them, the priors' outlines are hulls, and too wide.
            positive_weight=0.3 if scratch and name != "scout" else 1.2,
            kept_share=0.0 if scratch else 0.2,
        )
        provenance: dict[str, Any] = {"recipe": "adapt", "footage_and_settings": self._digest}
        stage.train(sources, validation, self._out, provenance)

    def _samples(self, name: str, windows: list[Path], miner: Miner) -> Samples:
        shards = []
        for start in tqdm(range(0, len(windows), _WINDOWS_PER_SHARD), desc=name, unit="shard"):
            rng = Rng(self._seed, start, len(windows))
            scenes = self._labelled(windows[start : start + _WINDOWS_PER_SHARD], rng)
            shards.append(write_samples(self._cache / name / f"{start:06d}.npy", miner(scenes, rng)))
        return Samples(shards)

    def _labelled(self, windows: Iterable[Path], rng: Rng) -> Iterator[Scene]:
        """Each window is labelled once, for all networks."""
        pasted, simulated = self._settings.pasted_movers, not self._settings.from_scratch
        for path in windows:
            if aligned := align_scene(read_window(path), Settings().work_pixels):
                labels = ({"ids": self._teacher.labelled(scene)} for scene in [aligned])
                file = write_samples(self._cache / "labels" / f"{path.parent.name}_{path.name}", labels)
                labelled = replace(aligned, ids=np.load(file)["ids"][0])
                for _ in range(2 if pasted else 1):
                    textures = Textures(self._settings.textures, rng)
                    yield with_pasted_movers(labelled, textures, pasted, simulated=simulated)
