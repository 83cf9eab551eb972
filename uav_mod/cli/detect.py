"""`uav-mod detect`: from videos, image folders or bags to result files."""

import argparse
import json
import logging
import os
import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from uav_mod.batch.cluster import run_on_cluster
from uav_mod.batch.flights import Flight, flight_inputs
from uav_mod.batch.ledger import LEDGER, fingerprint
from uav_mod.batch.processes import run_in_processes
from uav_mod.batch.run import Runner, run_batch
from uav_mod.cli import detect_one
from uav_mod.cli.detect_flight import detect_flight, extra_outputs
from uav_mod.cli.options import file_settings, given_settings
from uav_mod.config import Settings
from uav_mod.errors import SettingsError, UavModError
from uav_mod.io.sources import display_name, parse_input

MAX_JOBS = 1024
_NOT_IN_RESULTS = ("inputs", "out", "overwrite", "jobs", "ray", "threads", "file_settings")
_OF_ONE_FLIGHT = ("poses",)

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", type=parse_input, nargs="+", metavar="INPUT", help=detect_one.INPUT_HELP)
    add(
        "--out", type=Path, required=True, metavar="DIR", help="For the results. Of several inputs, each gets a folder."
    )
    add("--report", action="store_true", help="Also write report.html and tracks.csv, with one row for each track.")
    add("--jobs", type=int, metavar="N", help="Inputs run side by side. Default: 1, or all that a cluster can take.")
    add("--ray", metavar="ADDRESS", help="Run on this Ray cluster, such as auto or HOST:6379.")
    detect_one.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.jobs is not None and not 1 <= args.jobs <= MAX_JOBS:
        raise SettingsError(f"--jobs must be from 1 to {MAX_JOBS}, not {args.jobs}")
    is_batch = len(args.inputs) > 1 or (args.out / LEDGER).exists()
    if not (is_batch or args.ray):
        (given,) = args.inputs
        detect_one.detect_one(args, given, args.out, extra_outputs(args, given))
        return 0
    check_inputs(args)
    with kill_as_interrupt():
        if is_batch:
            inputs = flight_inputs(args.inputs, args.out)
            return int(not run_batch(inputs, args.out, options_text(args), args.overwrite, runner(args)))
        return run_alone(Flight(args.inputs[0].absolute(), args.out.absolute(), args.overwrite), runner(args))


def check_inputs(args: argparse.Namespace) -> None:
    for given in args.inputs:
        if isinstance(given, str):
            raise SettingsError(f"{display_name(given)} is a stream, which needs a command and an --out of its own")
    for name in _OF_ONE_FLIGHT:
        if getattr(args, name) and len(args.inputs) > 1:
            raise SettingsError(f"--{name} belongs to one flight, so it cannot be given with several inputs")


def options_text(args: argparse.Namespace) -> str:
    """Differs if the options would give other results."""
    given = {name: value for name, value in vars(args).items() if value is not None and name not in _NOT_IN_RESULTS}
    return json.dumps(
        given, sort_keys=True, default=lambda value: fingerprint(value) if isinstance(value, Path) else str(value)
    )


def runner(args: argparse.Namespace) -> Runner:
    paths = {name: value.absolute() for name, value in vars(args).items() if isinstance(value, Path)}
    options = argparse.Namespace(**vars(args) | paths | {"inputs": ()})
    threads, work = given_settings(options, Settings).get("threads"), partial(detect_flight, options)
    if args.ray:
        options.threads = threads or 1
        wants_gpu = (args.preset or file_settings(options).get("preset")) != "fast"
        return partial(
            run_on_cluster, work, address=args.ray, jobs=args.jobs, cpus=options.threads, wants_gpu=wants_gpu
        )
    jobs = min(args.jobs or 1, len(args.inputs))
    options.threads = threads or max(1, min(Settings().thread_count, (os.cpu_count() or 1) // jobs))
    return partial(run_in_processes, work, jobs=jobs)


def run_alone(flight: Flight, run_flights: Runner) -> int:
    """As a plain run would: into --out itself, with no index."""
    with closing(run_flights([flight], lambda *_: None)) as outcomes:
        _, outcome = next(outcomes)
    for warning in outcome.warnings:
        log.warning("%s", warning)
    if outcome.error:
        raise UavModError(outcome.error)
    print(f"{outcome.headline}, in {flight.out}")
    return 0


@contextmanager
def kill_as_interrupt() -> Iterator[None]:
    """So that the running flights are stopped, and the index is written."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
