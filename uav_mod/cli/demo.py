"""`uav-mod demo`: the detector on a simulated flight, with no ROS."""

import argparse
from pathlib import Path

from tqdm import tqdm

from uav_mod.cli.options import add_detector_options, make_detector
from uav_mod.evaluation.flights import score_frames
from uav_mod.io.drawing import draw_result
from uav_mod.io.output_folder import output_file
from uav_mod.io.video_writer import VideoWriter
from uav_mod.simulation import Flight, FlightSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("demo.mp4"), metavar="FILE", help="Default: demo.mp4.")
    parser.add_argument("--overwrite", action="store_true", help="Replace FILE if it exists.")
    parser.add_argument("--seed", type=int, default=0, help="Chooses the flight.")
    parser.add_argument("--seconds", type=float, default=4.0, help="Its length. Default: 4.")
    add_detector_options(parser)


def run(args: argparse.Namespace) -> int:
    flight, detector = (
        Flight(FlightSettings.demo(seed=args.seed, width=960, height=540, seconds=args.seconds)),
        make_detector(args),
    )
    with output_file(args.out, overwrite=args.overwrite) as path, VideoWriter(path, flight.settings.fps) as video:
        frames = tqdm(flight, unit="frame", disable=None, leave=False)
        counts = score_frames(detector, frames, lambda frame, result: video.write(draw_result(frame.image, result)))
    print(f"{args.out}: precision {counts.precision:.2f} and recall {counts.recall:.2f} against the simulator's boxes")
    return 0
