"""Runs the detector over one input, and writes its results."""

import argparse
import logging
import math
import re
import signal
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from uav_mod.cli import geometry
from uav_mod.cli.geometry import Geometry
from uav_mod.cli.options import add_detector_options, make_detector
from uav_mod.cli.tally import Tally
from uav_mod.detector import Detector
from uav_mod.errors import FrameError, SettingsError
from uav_mod.io.frames import MAX_FPS, MIN_FPS, CutShortError, Frame, Source, Span
from uav_mod.io.output_folder import OutputFolder
from uav_mod.io.overlap import DEPTH, read_ahead
from uav_mod.io.result_folder import BAG_FILES, MASK_FILES, TABLE_FILES, VIDEO_FILE, Output, Run, writing
from uav_mod.io.sources import is_bag, open_source
from uav_mod.results import Result

INPUT_HELP = "A video, a folder of numbered images, a bag, or an rtsp:// or udp:// address."

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--masks", action="store_true", help="Also write masks/000001.png and so on.")
    parser.add_argument("--video", action="store_true", help="Also write annotated.mp4.")
    parser.add_argument("--overwrite", action="store_true", help="Replace what an earlier run wrote in DIR.")
    parser.add_argument("--topic", help="A bag's image topic. Default: its only one.")
    parser.add_argument("--fps", type=float, help="Frames per second. Default: the times that the input states.")
    parser.add_argument("--start", type=seconds, default=0.0, metavar="TIME", help="From here: seconds, or M:SS.")
    parser.add_argument("--end", type=seconds, default=math.inf, metavar="TIME", help="Up to here.")
    add_detector_options(parser)
    geometry.add_arguments(parser)


def seconds(text: str) -> float:
    """From 90, 1:30 or 0:01:30.5."""
    if not re.fullmatch(r"[0-9]*\.?[0-9]+|[0-9]+(:[0-5]?[0-9]){1,2}(\.[0-9]+)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time such as 90, 1:30 or 0:01:30.5")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))


def detect_one(
    args: argparse.Namespace, given: Path | str, out: Path, extra_outputs: Sequence[Output] = (), progress: bool = True
) -> Tally:
    """Without `progress` nothing is printed, but warnings are still logged."""
    if args.fps is not None and not MIN_FPS <= args.fps <= MAX_FPS:
        raise SettingsError(f"--fps must be from {MIN_FPS:g} to {MAX_FPS:g}, not {args.fps:g}")
    if args.end <= args.start:
        raise SettingsError(f"--end must be after --start, and {args.end:g} s is not after {args.start:g} s")
    span = Span(args.start, args.end)
    with open_source(given, args.topic, fps=args.fps, span=span, **geometry.source_options(args)) as source:
        if span != Span() and not source.timed:
            raise SettingsError(f"{source.path} does not state its frames' times, so --start and --end need --fps")
        places = Geometry(args, source)
        wanted = {TABLE_FILES: True, MASK_FILES: args.masks, VIDEO_FILE: args.video, BAG_FILES: is_bag(source.path)}
        outputs = [*(output for output, is_wanted in wanted.items() if is_wanted), *extra_outputs]
        patterns = [pattern for output in outputs for pattern in output.patterns]
        with OutputFolder(out, "detect", patterns, overwrite=args.overwrite, inputs=[source.path]) as folder:
            return detect_all(make_detector(args), places, outputs, Run(folder, source, places.ground), progress)


def detect_all(detector: Detector, places: Geometry, outputs: Sequence[Output], run: Run, progress: bool) -> Tally:
    tally = Tally()

    def summarise() -> None:
        if tally.frames:
            if progress:
                print(f"{tally.headline()}, in {run.folder.path}")
            tally.warn(run.source)
            places.summary()

    try:
        with stop_requests(run.source) as stops, ExitStack() as stack:
            write = None
            for frame, result in stack.enter_context(closing(results(detector, places, run.source, progress))):
                if write is None:  # Only now, so that an input with no usable frame leaves earlier results alone.
                    write = stack.enter_context(writing(outputs, run))
                    log.info("%s", detector.description)
                write(frame, result)
                tally.add(frame, result)
                if stops:
                    break
            if stops:
                raise KeyboardInterrupt
    except (CutShortError, KeyboardInterrupt):
        summarise()
        raise
    summarise()
    if not tally.frames:
        raise run.source.nothing_usable()
    return tally


def results(
    detector: Detector, places: Geometry, source: Source, progress: bool
) -> Generator[tuple[Frame, Result], None, None]:
    bar = tqdm(total=source.frame_count, unit="frame", disable=None if progress else True, leave=False)
    frames = read_ahead(map(places.amend, source), depth=1 if source.is_live else DEPTH)
    with closing(frames) as decoded, bar, ExitStack() as stack:
        stack.callback(source.stop)
        if not bar.disable:
            stack.enter_context(logging_redirect_tqdm())
        for frame in decoded:
            try:
                yield frame, places.process(detector, frame)
            except FrameError as error:
                source.drop(frame.number, error)
            bar.update(frame.number - bar.n)


@contextmanager
def stop_requests(source: Source) -> Iterator[list[int]]:
    """Collects a first Ctrl-C or kill, so that the run can stop between two frames. A second one acts at once."""
    stops: list[int] = []

    def note(number: int, _: object) -> None:
        stops.append(number)
        source.stop()
        signal.signal(number, before[number])

    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {int(number): signal.signal(number, note) for number in signals}
    try:
        yield stops
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
