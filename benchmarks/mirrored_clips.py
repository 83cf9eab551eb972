"""Detects in each clip flipped left to right, and flips the results back, to show how much a figure owes to chance.

    python benchmarks/mirrored_clips.py CLIPS RESULTS [--preset P ...]

CLIPS has a folder with a video.mp4 for each clip. RESULTS gets what `uav-mod detect --masks` would write for scoring.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2

from uav_mod import Detector
from uav_mod.cli.options import add_detector_options, make_detector
from uav_mod.io.mask_files import write_mask
from uav_mod.io.result_folder import DETECTIONS, MASKS
from uav_mod.io.result_tables import mot_row
from uav_mod.io.sources import open_source

LEFT_TO_RIGHT = 1


def detect_mirrored(detector: Detector, video: Path, out: Path) -> None:
    (out / MASKS).mkdir(parents=True)
    with open_source(video) as source, (out / DETECTIONS).open("x") as detections:
        for frame in source:
            result = detector.process(cv2.flip(frame.image, LEFT_TO_RIGHT), frame.stamp_s)
            write_mask(out / MASKS, frame.number, cv2.flip(result.mask, LEFT_TO_RIGHT))
            for found in result.objects:
                box = found.box._replace(left=result.mask.shape[1] - found.box.left - found.box.width)
                detections.write(mot_row(frame.number, replace(found, box=box)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clips", type=Path)
    parser.add_argument("results", type=Path)
    add_detector_options(parser)
    args = parser.parse_args()
    for video in sorted(args.clips.glob("*/video.mp4")):
        detect_mirrored(make_detector(args), video, args.results / video.parent.name)
