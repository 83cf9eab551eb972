"""Makes a training run's output a weights folder that every preset can use."""

from pathlib import Path

from uav_mod.weights.folder import WeightsFolder
from uav_mod.weights.names import LARGE_SCORE, LARGE_SCOUT, SCORE


def complete_weights(out: Path | str, base: Path | str = "") -> None:
    """After `save_network`: copies in each network of `base`, by default the bundled folder, that `out` lacks."""
    source, target = WeightsFolder(base), WeightsFolder(out)
    present = target.entries_so_far()
    # The bundled large scout would displace a user's own, and the score is chosen to suit that when it is loaded.
    unwanted = (LARGE_SCOUT, LARGE_SCORE, SCORE) if "scout" in present and not base else ()
    for name, entry in source.entries().items():
        if name not in (*present, *unwanted):
            target.write(name, entry, **source.files(name))
