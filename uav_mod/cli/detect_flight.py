"""What a worker does with one input of a batch."""

import argparse
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from uav_mod.batch.flights import Flight, Outcome, Progress
from uav_mod.batch.index_page import overview
from uav_mod.cli.detect_one import detect_one
from uav_mod.cli.main import explain
from uav_mod.io.frame_size_file import FRAME_SIZE_FILE
from uav_mod.io.frames import Frame
from uav_mod.io.result_folder import Output, Run, Write
from uav_mod.io.sources import display_name
from uav_mod.report.files import report_output
from uav_mod.report.recorder import Review
from uav_mod.results import Result

PROGRESS_FRAMES = 30


def extra_outputs(
    args: argparse.Namespace, given: Path | str, on_review: Callable[[Review], object] = id
) -> list[Output]:
    title = given.absolute().name if isinstance(given, Path) else display_name(given)
    return [FRAME_SIZE_FILE, report_output(title, on_review)] if args.report else [FRAME_SIZE_FILE]


def detect_flight(args: argparse.Namespace, flight: Flight, progress: Progress) -> Outcome:
    options = argparse.Namespace(**vars(args) | {"overwrite": flight.overwrite})
    shown: dict[str, Any] = {}
    outputs = [*extra_outputs(args, flight.input, lambda review: shown.update(overview(review))), _reporting(progress)]
    headline = cause = ""
    with _collected_warnings() as warnings:
        try:
            headline = detect_one(options, flight.input, flight.out, outputs, progress=False).headline()
        except Exception as error:
            if not (cause := explain(error) or ""):
                raise
    return Outcome(headline, cause, warnings, shown or None)


def _reporting(progress: Progress) -> Output:
    @contextmanager
    def open_progress(run: Run) -> Iterator[Write]:
        def write(frame: Frame, _: Result) -> None:
            if frame.number % PROGRESS_FRAMES == 0:
                progress(min(1.0, frame.number / run.source.frame_count) if run.source.frame_count else 0.0)

        yield write

    return Output((), open_progress)


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextmanager
def _collected_warnings() -> Iterator[list[str]]:
    logger, collector = logging.getLogger("uav_mod"), _Collector()
    logger.addHandler(collector)
    try:
        yield collector.messages
    finally:
        logger.removeHandler(collector)
