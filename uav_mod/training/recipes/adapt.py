"""The default recipe: adapts the scout and the segmenters to unlabelled footage, and checks that it helped."""

import hashlib
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch
from tqdm import tqdm

from uav_mod.config import Settings
from uav_mod.detection.ignore_mask import IgnoreMask
from uav_mod.detector import Detector
from uav_mod.errors import TrainingError
from uav_mod.simulation.rng import Rng
from uav_mod.simulation.settings import LOOKS
from uav_mod.simulation.textures import Textures
from uav_mod.tracking.score import TrackScore
from uav_mod.training.data.candidates import detected_tracks
from uav_mod.training.data.footage import open_footage
from uav_mod.training.data.labelled_footage import LabelledFootage, Teacher, scenes_of
from uav_mod.training.data.pasting import with_pasted_movers
from uav_mod.training.data.pseudo_labels import label_frames
from uav_mod.training.data.samples import Samples, write_samples
from uav_mod.training.data.sampling import align_scene
from uav_mod.training.data.scenes import IGNORED, Scene
from uav_mod.training.data.shards import Miner, simulated_shards, with_first_held_out
from uav_mod.training.engine.workers import joined_workers
from uav_mod.training.loop import CHECKPOINT_NAME, check_identity
from uav_mod.training.recipes.comparison import Comparison
from uav_mod.training.recipes.held_out import HeldOutFootage
from uav_mod.training.recipes.miners import CropMiner, TileMiner
from uav_mod.training.recipes.settings import AdaptSettings
from uav_mod.training.recipes.stage import TILE_PX, Stage
from uav_mod.training.recipes.track_score import score_from_hindsight
from uav_mod.weights.atomic import write_atomically
from uav_mod.weights.complete import complete_weights
from uav_mod.weights.folder import WeightsFolder

REPORT_FILES = ("report.json", "changes.jpg")
_SEGMENTERS = {"fast": ["segmenter_dis"], "accurate": ["segmenter_raft"], "both": ["segmenter_dis", "segmenter_raft"]}
_CANDIDATE_SCORE = 0.15
"""Hindsight gets even faint tracks to judge."""
_OWN_SHARE = 0.5
"""Of a batch. The rest is simulated."""
_FIRST_REHEARSED_SCENE = 500_000
"""The bundled weights have seen none from here on."""
_RATE, _RATE_FROM_SCRATCH = 1e-3, 1e-2
_WHOLE = "whole"
"""A file that marks the starting weights as ready."""


def train_adapted(
    inputs: Sequence[Path], out: Path, settings: AdaptSettings, *, steps: int = 2000, seed: int = 0
) -> Comparison | None:
    """`steps` is for each network. A run that was stopped goes on where it was. Of several processes, one compares."""
    if WeightsFolder(settings.weights).path.resolve() == out.resolve():
        raise TrainingError(f"{out} holds the weights to start from; choose another folder for the result")
    paths = [source.path for source in open_footage(inputs, settings.topic)]
    IgnoreMask(settings.ignore_mask)  # Refuses a bad one now.
    digest = _digest(paths, settings, seed)
    check_identity(out / "training" / "scout", _identity(digest) | {"seed": seed})
    new_round = partial(_Round, paths, settings, seed, digest)
    start = out / "training" / f"start_{digest}"
    with joined_workers() as workers:
        # A run keeps its starting weights, so that it can go on after an upgrade has replaced the bundled ones.
        if not all(workers.gathered((start / _WHOLE).exists())):
            if settings.from_scratch:
                first = start / "training" / "first"
                new_round(out=first, start=None).train(math.ceil(steps / 2))
                new_round(out=start, start=first).train(steps)
            if os.environ.get("LOCAL_RANK", "0") == "0":
                _complete_start(start, out, settings)
            workers.wait()
        last_round = new_round(out=out, start=start)
        last_round.train(steps)
        return last_round.conclude(start) if workers.leads else None


class _Round:
    """Labels the footage with the help of the `start` weights, and trains on from them. With none, it starts afresh."""

    def __init__(
        self, inputs: Sequence[Path], settings: AdaptSettings, seed: int, digest: str, *, out: Path, start: Path | None
    ) -> None:
        self._out, self._start, self._settings, self._seed = out, start, settings, seed
        self._identity, self._cache = _identity(digest), out / "training" / f"shards_{digest}"
        presets = ("both" if torch.cuda.is_available() else "fast") if settings.presets == "auto" else settings.presets
        self._preset = "accurate" if presets == "accurate" else "fast"
        self._entries = WeightsFolder(start).entries() if start else {}
        self._networks = ["scout", *_SEGMENTERS[presets]]
        for name in _SEGMENTERS[presets]:
            self._tile_miner(name).flow()  # Refuses bad RAFT weights now.
        # From scratch there are no better outlines to protect.
        teacher = self._teacher([start] if start else [], check_outlines=not settings.from_scratch)
        self._footage = LabelledFootage(
            inputs,
            self._cache,
            teacher,
            topic=settings.topic,
            windows=settings.windows,
            ignore=IgnoreMask(settings.ignore_mask),
            hold_out_last=bool(settings.labels),
        )
        self._held_out = HeldOutFootage(self._footage, settings.labels, inputs[-1])

    def train(self, steps: int) -> None:
        for name in self._networks:
            self._train_network(name, steps)
        if self._settings.from_scratch:
            with joined_workers() as workers:
                if workers.leads:
                    self._train_track_score()
                workers.wait()

    def _train_track_score(self) -> None:
        """The bundled one has learnt from the simulator. The first round has no movers to fit another to."""
        TrackScore.untrained().save(self._out, self._identity)
        complete_weights(self._out)
        if self._start:
            takes = self._footage.read([take for take in self._footage.takes if take.training])
            shots = ((pictures[: take.training[-1] + 1], ids) for take, pictures, ids in takes)
            score_from_hindsight(self._detector(self._out), shots, self._seed).save(self._out, self._identity)

    def _train_network(self, name: str, steps: int) -> None:
        settings, scratch = self._settings, self._settings.from_scratch
        miner = CropMiner() if name == "scout" else self._tile_miner(name)
        training, validation = self._own_samples(name, miner)
        sources, old_skills = [(training, 1.0)], None
        if settings.rehearsed_scenes and not scratch:
            rehearsal, old_skills = self._rehearsal(name, miner)
            sources = [(training, _OWN_SHARE), (rehearsal, 1 - _OWN_SHARE)]
        stage = Stage(
            name=name,
            start=(self._start, name) if self._start else None,
            provenance=self._identity,
            tile_px=self._tile_px(name),
            steps=steps,
            learning_rate=_RATE_FROM_SCRATCH if scratch else _RATE,
            seed=self._seed,
            cpu_bfloat16=settings.cpu_bfloat16,
            old_skills=old_skills,
        )
        stage.train(sources, validation, self._out)

    def conclude(self, start: Path) -> Comparison:
        """Completes the folder, and puts the starting networks back if the new ones are worse."""
        complete_weights(self._out, start)
        folders = ({} if self._settings.from_scratch else {"before": start}) | {"after": self._out}
        comparison = Comparison({name: self._detector(path) for name, path in folders.items()})
        # Labels from the tracks of one side alone would favour that side.
        for part in self._held_out.parts(self._teacher([start, self._out], check_outlines=False)):
            comparison.add(part)
        if comparison.is_worse:
            _copy_networks(self._out, self._out / "training" / "rejected", WeightsFolder(self._out).entries())
            _copy_networks(start, self._out, self._networks)
        for name, content in zip(REPORT_FILES, (comparison.as_json(), comparison.picture()), strict=True):
            write_atomically(self._out / name, content)
        return comparison

    def _teacher(self, folders: Iterable[Path], *, check_outlines: bool) -> Teacher:
        detectors = [self._detector(folder, min_score=_CANDIDATE_SCORE) for folder in folders]
        find_tracks = (lambda shot: detected_tracks(shot, *detectors)) if detectors else None
        return partial(label_frames, find_tracks=find_tracks, check_outlines=check_outlines)

    def _detector(self, weights: Path, **changes: float) -> Detector:
        files = {"raft_weights": self._settings.raft_weights, "ignore_mask": self._settings.ignore_mask}
        return Detector(Settings.from_preset(self._preset, weights=weights, **files, **changes))

    def _tile_px(self, name: str) -> int:
        return self._entries[name].extras.get("tile_px", TILE_PX) if self._entries else TILE_PX

    def _tile_miner(self, name: str) -> TileMiner:
        return TileMiner(
            segmenter=name,
            scout=self._start or self._out,
            tile_px=self._tile_px(name),
            raft_weights=self._settings.raft_weights,
            cpu_bfloat16=self._settings.cpu_bfloat16,
        )

    def _own_samples(self, name: str, miner: Miner) -> tuple[Samples, Samples]:
        """For training and for validation."""
        takes = self._footage.takes
        files = {take: [self._cache / name / f"{take.name}_{side}.npy" for side in range(2)] for take in takes}
        missing = [take for take in takes if not all(file.exists() for file in files[take])]
        for take, pictures, ids in tqdm(self._footage.read(missing), name, len(missing), unit="take"):
            for file, ends in zip(files[take], (take.training, take.held_out), strict=True):
                rng = Rng(self._seed, takes.index(take))
                write_samples(file, miner(self._with_pasted_movers(scenes_of(pictures, ids, ends), rng), rng))
        training, validation = zip(*files.values(), strict=True)
        return Samples(training), Samples(validation)

    def _with_pasted_movers(self, scenes: Iterable[Scene], rng: Rng) -> Iterator[Scene]:
        settings = self._settings
        for scene in scenes:
            if not settings.pasted_movers:
                yield scene
            elif aligned := align_scene(scene, Settings.work_pixels):
                textures, simulated = Textures(settings.textures, rng), not settings.from_scratch
                pasted = with_pasted_movers(aligned, textures, settings.pasted_movers, simulated=simulated)
                if (ignored := self._footage.ignore.sized(aligned.clip.size)) is not None:
                    pasted.ids[ignored] = IGNORED
                yield pasted

    def _rehearsal(self, name: str, miner: Miner) -> tuple[Samples, Samples]:
        """For training and for validation."""
        settings = self._settings
        shards = simulated_shards(
            self._cache,
            f"{name}_rehearsal",
            miner,
            scenes=range(_FIRST_REHEARSED_SCENE, _FIRST_REHEARSED_SCENE + settings.rehearsed_scenes),
            seed=self._seed,
            looks=LOOKS if settings.rehearsed_looks == "all" else ["day"],
            textures=settings.textures,
        )
        return with_first_held_out(shards)


def _identity(digest: str) -> dict[str, str | int]:
    return {"recipe": "adapt", "footage_and_settings": digest}


def _digest(inputs: Sequence[Path], settings: AdaptSettings, seed: int) -> str:
    """Names a run. Settings that the first release lacked count only when given, so that its runs resume."""
    files = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in inputs]
    values = {name: value for name, value in asdict(settings).items() if name not in ("labels", "ignore_mask")}
    if settings.ignore_mask:
        values["ignore_mask"] = hashlib.sha256(Path(settings.ignore_mask).expanduser().read_bytes()).hexdigest()
    if settings.labels and len(inputs) > 1:
        values["held_out"] = "last"
    return hashlib.sha256(repr((files, values, seed)).encode()).hexdigest()[:12]


def _complete_start(start: Path, out: Path, settings: AdaptSettings) -> None:
    if (out / "training" / "scout" / CHECKPOINT_NAME).exists() and (out / "settings.json").exists():
        # A run of the first release kept no starting weights. What it has learnt stands in.
        _copy_networks(out, start, WeightsFolder(out).entries())
    complete_weights(start, settings.weights)
    complete_weights(start)
    write_atomically(start / _WHOLE, b"")


def _copy_networks(source: Path, target: Path, names: Iterable[str]) -> None:
    folder = WeightsFolder(source)
    for name in names:
        WeightsFolder(target).write(name, folder.entry(name), **folder.files(name))
