"""The paper's unsupervised training, from footage to a weights folder."""

import hashlib
import logging
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from uav_mod.networks.export import save_network
from uav_mod.paper.footage_flows import raft_cache, working_images
from uav_mod.paper.settings import CPU_SIZES, LITERAL, PaperSettings
from uav_mod.paper.task import PaperTask
from uav_mod.training.data.footage import distinct_frames, open_footage, spaced_frames
from uav_mod.training.engine.options import LoopOptions
from uav_mod.training.engine.workers import Workers, joined_workers
from uav_mod.training.loop import fit
from uav_mod.weights.complete import complete_weights

LOG = logging.getLogger(__name__)

WARMUP_STEPS = 30
LOOP_SETTINGS = ("optimiser", "learning_rate", "validate_every", "validation_batches", "cpu_bfloat16")
# The digest of the flows stands for these, and paths would mean nothing on another machine.
INPUT_SETTINGS = ("raft_weights", "flow_cache", "topic", "max_frames")
DEPARTURES = ("frame_gap_s", "patch_px", "cell_px", "instance_norm")


def train_paper(
    inputs: Iterable[Path | str], out: Path | str, *, steps: int = 2000, seed: int = 0, **changes: Any
) -> None:
    """Trains the `paper` network from scratch, or resumes doing so. `changes` are fields of `PaperSettings`."""
    LoopOptions(steps=steps, seed=seed)  # Refuses bad values now, rather than after hours of flow.
    folder = Path(out).expanduser().absolute()
    with joined_workers() as workers:
        settings = _settings(workers, changes)
        sequences = _flow_sequences(inputs, folder, settings, workers)
        task, identity = PaperTask(sequences, settings, seed), _identity(sequences, settings)
        options = {name: getattr(settings, name) for name in LOOP_SETTINGS}
        if settings.optimiser == "muon":
            options |= {"schedule": "cosine", "warmup_steps": WARMUP_STEPS}
        fit(task, folder / "training" / "paper", steps=steps, seed=seed, identity=identity, **options)
    if workers.leads:
        task.put_foreground_first()
        provenance = {"recipe": "paper", "steps": steps, "seed": seed, **identity}
        save_network(
            folder,
            "paper",
            task.network,
            settings.network_arguments,
            flow_gap_s=settings.frame_gap_s,
            provenance=provenance,
        )
        complete_weights(folder)


def _settings(workers: Workers, changes: dict[str, Any]) -> PaperSettings:
    settings = PaperSettings.for_device(workers.device.type, **changes)
    reduced = [f"{name}={getattr(settings, name)}" for name in CPU_SIZES if name not in changes]
    if workers.leads and workers.device.type == "cpu" and reduced:
        LOG.warning("There is no GPU, so these depart from the paper: %s.", ", ".join(reduced))
    return settings


def _flow_sequences(
    inputs: Iterable[Path | str], out: Path, settings: PaperSettings, workers: Workers
) -> list[list[Path]]:
    sources, sequences = open_footage(inputs, settings.topic), []
    cache = raft_cache(Path(settings.flow_cache or out / "training" / "flows"), settings, str(workers.device))
    for source in sources:
        frames = distinct_frames(source, limit=settings.max_frames, progress=workers.leads)
        sequences += cache.fill(working_images(spaced_frames(frames, settings.frame_gap_s), settings.work_pixels))
    workers.wait()
    return sequences


def _identity(sequences: list[list[Path]], settings: PaperSettings) -> dict[str, Any]:
    names = [[file.name for file in files] for files in sequences]
    footage = f"{sum(map(len, names))} flows, digest {hashlib.sha256(str(names).encode()).hexdigest()[:12]}"
    # Checkpoints of the first release were all literal, and name no departure.
    unnamed = {"literal", *INPUT_SETTINGS} | {name for name in DEPARTURES if getattr(settings, name) == LITERAL[name]}
    return {"footage": footage} | {name: value for name, value in asdict(settings).items() if name not in unnamed}
