"""Makes a training run's output a weights folder that every preset can use."""

from pathlib import Path

from uav_mod.weights.folder import WeightsFolder


def complete_weights(out: Path | str, base: Path | str = "") -> None:
    """After `save_network`: copies in each network of `base`, by default the bundled folder, that `out` lacks."""
    source, target = WeightsFolder(base), WeightsFolder(out)
    present = target.entries_so_far()
    for name, entry in source.entries().items():
        if name not in present:
            target.write(name, entry, **source.files(name))
