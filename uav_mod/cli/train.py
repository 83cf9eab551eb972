"""`uav-mod train`: from unlabelled footage, or from the simulator, to a weights folder."""

import argparse
import importlib.util
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uav_mod.cli.options import add_setting_options, given_settings
from uav_mod.errors import InputError, SettingsError
from uav_mod.io.output_folder import OutputFolder, listing_path, read_listing
from uav_mod.paper.settings import PaperSettings
from uav_mod.runtime.needs import require
from uav_mod.training.recipes.settings import AdaptSettings, BundledSettings
from uav_mod.weights.folder import WeightsFolder

if TYPE_CHECKING:
    from uav_mod.training.recipes.comparison import Comparison

RECIPES: dict[str, type] = {"adapt": AdaptSettings, "paper": PaperSettings, "bundled": BundledSettings}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, nargs="*", metavar="INPUT", help="Videos, image folders or bags.")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="The weights folder to make or resume.")
    parser.add_argument("--recipe", choices=RECIPES, default="adapt", help="Default: adapt.")
    parser.add_argument("--steps", type=int, metavar="N", help="Optimiser steps for each network. Default: 2000.")
    parser.add_argument("--seed", type=int, default=0, metavar="N")
    added: set[str] = set()
    for recipe, table in RECIPES.items():
        names = {entry.name for entry in fields(table)}
        add_setting_options(parser, table, f"{'further ' * bool(added)}settings of the {recipe} recipe", names - added)
        added |= names


def run(args: argparse.Namespace) -> int:
    changes, out = given_settings(args, RECIPES[args.recipe]), args.out.expanduser().absolute()
    _check(args, set(changes), out)
    steps = 2000 if args.steps is None else args.steps
    settings = (partial(PaperSettings.for_device, "cpu") if args.recipe == "paper" else RECIPES[args.recipe])(**changes)
    require("training", "torch", "torchvision", "onnx")
    if not importlib.util.find_spec("tensorboard"):
        raise SettingsError("training needs tensorboard: in uav_mod's folder, run pip install '.[train]'")
    if args.recipe != "bundled":
        from uav_mod.training.data.footage import open_footage

        for source in open_footage(args.inputs, settings.topic):
            source.close()
    # Under torchrun only the first process writes the folder's files.
    with _claimed(out, getattr(settings, "weights", "")) if os.environ.get("RANK", "0") == "0" else nullcontext():
        comparison = _train(args, out, settings, changes, steps)
    if comparison:
        print(comparison.table(), f"{args.out / 'changes.jpg'} shows the frames that changed most.", sep="\n")
        if comparison.is_worse:
            rejected = args.out / "training" / "rejected"
            print(f"The new weights are worse, so the starting weights are kept. The new ones are in {rejected}.")
    print(f"The weights are in {args.out}: use them with --weights, or the node's parameter of that name.")
    return 0


def _train(
    args: argparse.Namespace, out: Path, settings: Any, changes: dict[str, Any], steps: int
) -> "Comparison | None":
    from uav_mod.paper.recipe import train_paper
    from uav_mod.training.recipes.adapt import train_adapted
    from uav_mod.training.recipes.bundled import train_bundled

    if args.recipe == "adapt":
        return train_adapted(args.inputs, out, settings, steps=steps, seed=args.seed)
    if args.recipe == "paper":
        train_paper(args.inputs, out, steps=steps, seed=args.seed, **changes)
    else:
        train_bundled(out, settings, seed=args.seed)
    return None


@contextmanager
def _claimed(out: Path, start: str) -> Iterator[None]:
    """Locks the folder, and refuses it if a file that training writes is there and is somebody else's."""
    from uav_mod.training.loop import CHECKPOINT_NAME
    from uav_mod.training.recipes.adapt import REPORT_FILES

    networks = {name for weights in ("", start) for name in WeightsFolder(weights).entries()}
    names = ["settings.json", *(f"{name}.{suffix}" for name in networks for suffix in ("onnx", "safetensors"))]
    # The first release listed no files. There, a checkpoint shows that the weights are a run's.
    unlisted = any(out.glob(f"training/*/{CHECKPOINT_NAME}")) and "settings.json" not in _listed(out)
    names = [*REPORT_FILES, *([] if unlisted else names)]
    with OutputFolder(out, "train", names, resume=True) as folder:
        for name in names:
            folder.file(name)
        yield


def _listed(out: Path) -> Collection[str]:
    if not listing_path(out, "train").is_file():
        return ()
    with listing_path(out, "train").open(errors="replace") as file:
        return read_listing(file).checksums


def _check(args: argparse.Namespace, used: set[str], out: Path) -> None:
    for name in {name for table in RECIPES.values() for name in given_settings(args, table)} - used:
        raise SettingsError(f"--{name.replace('_', '-')} is no setting of the {args.recipe} recipe")
    if args.recipe == "bundled" and (args.inputs or args.steps is not None):
        raise SettingsError("the bundled recipe simulates its own flights: it takes --size, and no INPUT or --steps")
    if args.seed < 0 or (args.steps is not None and args.steps < 1):
        raise SettingsError("--steps must be 1 or more, and --seed 0 or more")
    if (out / "settings.json").exists() and not (out / "training").is_dir():
        raise InputError(f"{args.out} holds weights, and no run to resume: choose another --out")
