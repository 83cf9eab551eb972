"""`uav-mod train`: from unlabelled footage, or from the simulator, to a weights folder."""

import argparse
from dataclasses import fields
from pathlib import Path

from uav_mod.cli.options import add_setting_options, given_settings
from uav_mod.errors import InputError, SettingsError
from uav_mod.paper.settings import PaperSettings
from uav_mod.training.recipes.settings import AdaptSettings, BundledSettings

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
    try:
        from uav_mod.paper.recipe import train_paper
        from uav_mod.training.recipes.adapt import train_adapted
        from uav_mod.training.recipes.bundled import train_bundled
    except ModuleNotFoundError as error:
        raise SettingsError(f"training needs {error.name}: in uav_mod's folder, run pip install '.[train]'") from error
    if args.recipe == "adapt":
        train_adapted(args.inputs, out, AdaptSettings(**changes), steps=steps, seed=args.seed)
    elif args.recipe == "paper":
        train_paper(args.inputs, out, steps=steps, seed=args.seed, **changes)
    else:
        train_bundled(out, BundledSettings(**changes), seed=args.seed)
    print(f"The weights are in {args.out}: use them with --weights, or the node's parameter of that name.")
    return 0


def _check(args: argparse.Namespace, used: set[str], out: Path) -> None:
    for name in {name for table in RECIPES.values() for name in given_settings(args, table)} - used:
        raise SettingsError(f"--{name.replace('_', '-')} is no setting of the {args.recipe} recipe")
    if args.recipe == "bundled" and (args.inputs or args.steps is not None):
        raise SettingsError("the bundled recipe simulates its own flights: it takes --size, and no INPUT or --steps")
    if args.seed < 0 or (args.steps is not None and args.steps < 1):
        raise SettingsError("--steps must be 1 or more, and --seed 0 or more")
    if (out / "settings.json").exists() and not (out / "training").is_dir():
        raise InputError(f"{args.out} holds weights, and no run to resume: choose another --out")
