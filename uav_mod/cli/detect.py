"""`uav-mod detect`: from a video, an image folder or a bag to result files."""

import argparse
from pathlib import Path

from uav_mod.cli import detect_one
from uav_mod.io.frame_size_file import FRAME_SIZE_FILE
from uav_mod.io.sources import parse_input


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=parse_input, metavar="INPUT", help=detect_one.INPUT_HELP)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="The folder for the results.")
    detect_one.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    detect_one.detect_one(args, args.input, args.out, [FRAME_SIZE_FILE])
    return 0
