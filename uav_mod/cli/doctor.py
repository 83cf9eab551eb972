"""`uav-mod doctor`: what is installed, what is wrong, and how to mend it."""

import argparse
import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from uav_mod.cli.frame_size import add_size_option
from uav_mod.cli.options import add_detector_options, detector_settings
from uav_mod.cli.self_test import self_test
from uav_mod.errors import InputError
from uav_mod.runtime.checkup import Finding, check_backends, check_dds, check_networks, check_versions
from uav_mod.weights.atomic import write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--self-test",
        action="store_true",
        help="Also check each back end against the CPU, score it, time it, and save a file for a bug report.",
    )
    parser.add_argument(
        "--report", type=Path, metavar="FILE", help="A new file for all findings. Default: uav-mod-self-test-TIME.json."
    )
    add_size_option(parser, "The camera's frame size, for the engines and the self-test.")
    add_detector_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.report and args.report.exists():
        raise InputError(f"{args.report} exists already; choose another --report")
    found = []
    for finding in findings(args):
        subject, state, fix, _ = finding
        print(f"{'PROBLEM' if fix else 'ok':8}{subject}: {state}" + (f"\n{'':8}fix: {fix}" if fix else ""), flush=True)
        found.append(finding)
    if args.self_test or args.report:
        save(found, args.report or Path(time.strftime("uav-mod-self-test-%Y%m%d-%H%M%S.json")))
    return int(any(finding.fix for finding in found))


def findings(args: argparse.Namespace) -> Iterator[Finding]:
    yield from check_versions()
    # This renews the verdicts from which the default preset follows.
    yield from check_backends()
    settings = detector_settings(args)
    changes = {name: value for name, value in vars(settings).items() if value != getattr(type(settings), name)}
    yield Finding("settings", ", ".join(f"{name}={value}" for name, value in changes.items()) or "those of fast")
    # The self-test builds any engine that is missing, so it comes before they are looked for.
    if args.self_test:
        yield from self_test(settings, args.size)
    yield from check_networks(settings, args.size)
    yield from check_dds(os.environ)


def save(found: list[Finding], path: Path) -> None:
    """It may be posted in public, so it does not name the user's home."""
    entries = [{key: value for key, value in finding._asdict().items() if value} for finding in found]
    text = json.dumps(entries, indent=2, ensure_ascii=False)
    write_atomically(path, re.sub(r"/home/[^/\s\"]+", "~", text).encode() + b"\n")
    print(f"Saved {path}")
