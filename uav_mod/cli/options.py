"""The detector's options, which several commands share. They are made from the table in config.py."""

import argparse
from collections.abc import Collection
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, TypeVar

from uav_mod.config import PRESETS, Settings
from uav_mod.detector import Detector
from uav_mod.errors import SettingsError
from uav_mod.ground.settings import PoseSettings
from uav_mod.io.settings_file import read_settings
from uav_mod.io.side_topics import SideTopics

Table = TypeVar("Table")


def add_setting_options(parser: argparse.ArgumentParser, table: Any, title: str, only: Collection[str] = ()) -> None:
    """Adds an option for each `setting` of the dataclass `table`, or for those named in `only`."""
    group = parser.add_argument_group(title)
    for entry in fields(table):
        if not only or entry.name in only:
            group.add_argument(f"--{entry.name.replace('_', '-')}", help=describe(entry), **value_rules(entry))


def describe(entry: Field) -> str:
    default = "" if entry.default == "" else f" Default: {entry.default}."
    return (entry.metadata["description"] + default).replace("%", "%%")


def value_rules(entry: Field) -> dict[str, Any]:
    kind = type(entry.default)
    if kind is bool:
        return {"action": argparse.BooleanOptionalAction}
    if choices := entry.metadata["choices"]:
        return {"type": kind, "choices": choices}
    return {"type": kind, "metavar": {int: "N", float: "X"}.get(kind)}


def given_settings(args: argparse.Namespace, table: Any) -> dict[str, Any]:
    """The settings of `table` that the user gave: on the command line, or else in the settings file."""
    names = [entry.name for entry in fields(table)]
    typed = {name: value for name in names if (value := getattr(args, name, None)) is not None}
    return {name: value for name, value in file_settings(args).items() if name in names} | typed


def chosen_settings(args: argparse.Namespace, table: type[Table]) -> Table:
    return table(**given_settings(args, table))


def file_settings(args: argparse.Namespace) -> dict[str, Any]:
    """Read once. One file serves every command, so it may hold settings that this one has no use for."""
    if "file_settings" not in args:
        path, node = getattr(args, "settings", None), getattr(args, "node", "")
        if node and not path:
            raise SettingsError("--node names a part of a parameter file, so it needs --settings")
        args.file_settings = read_settings(path, Settings, PoseSettings, SideTopics, node=node) if path else {}
    return args.file_settings


def add_detector_options(parser: argparse.ArgumentParser, only: Collection[str] = ()) -> None:
    """Adds --preset, --settings and an option for each detector setting, or for those named in `only`."""
    parser.add_argument("--preset", choices=PRESETS, help="Default: accurate on a GPU, else fast.")
    parser.add_argument(
        "--settings",
        type=Path,
        metavar="FILE",
        help="YAML settings, or the node's parameter file. Options win over it.",
    )
    parser.add_argument(
        "--node", default="", metavar="NAME", help="The detector's name in that file, if it is unclear."
    )
    add_setting_options(parser, Settings, "detector settings (the defaults shown are those of the fast preset)", only)


def detector_choice(args: argparse.Namespace) -> tuple[str, dict[str, Any]]:
    """The preset, and the settings that differ from it."""
    from uav_mod.runtime.backends import default_preset

    return args.preset or file_settings(args).get("preset") or default_preset(), given_settings(args, Settings)


def detector_settings(args: argparse.Namespace) -> Settings:
    preset, changes = detector_choice(args)
    return Settings.from_preset(preset, **changes)


def make_detector(args: argparse.Namespace) -> Detector:
    from uav_mod.runtime.gpu import gpu_count

    preset, changes = detector_choice(args)
    typed = [name for name in changes if name.startswith("raft_") and getattr(args, name, None) is not None]
    # A broken GPU makes the default preset fast. That says its own cause, and must not end the run.
    if typed and Settings.from_preset(preset, **changes).flow != "raft" and (args.preset or not gpu_count()):
        raise SettingsError(f"--{typed[0].replace('_', '-')} has no effect without RAFT: add --preset accurate")
    return Detector(preset, **changes)
