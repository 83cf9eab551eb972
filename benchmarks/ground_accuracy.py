"""Ground position and velocity against world.csv, pooled over a folder of clips.

A clip has video.mp4, gt.txt, poses.csv, world.csv, and its intrinsics in camera.yaml or clip.json, as
`uav-mod simulate` writes them. Each frame is detected once and projected twice: with its true pose and a noisy one.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from uav_mod import Camera, Detector, MovingObject, Pose, UavModError
from uav_mod.cli.options import add_detector_options, make_detector
from uav_mod.evaluation.kinds import WARM_UP_FRAMES
from uav_mod.evaluation.marks import Marks
from uav_mod.evaluation.matching import match_boxes
from uav_mod.evaluation.mot import read_mot
from uav_mod.ground.calibration_file import read_camera
from uav_mod.ground.projection import locate
from uav_mod.io.poses_file import PosesFile
from uav_mod.io.sources import open_source
from uav_mod.text_files import read_json, read_rows

ATTITUDE_NOISE_DEG = 0.5
POSITION_NOISE_M = 1.0
HEADINGS = ("position m", "velocity m/s", "speed m/s", "noisy: position m", "velocity m/s", "speed m/s")


def clip_camera(clip: Path, size: tuple[int, int]) -> Camera:
    if (clip / "camera.yaml").exists():
        return read_camera(clip / "camera.yaml")
    entries = read_json(clip / "clip.json")
    return Camera(*size, np.array([[entries["fx"], 0, entries["cx"]], [0, entries["fy"], entries["cy"]], [0, 0, 1]]))


def true_states(clip: Path) -> dict[tuple[int, int], np.ndarray]:
    """x, y, vx and vy, by frame and id."""
    _, *rows = read_rows(clip / "world.csv")
    return {(int(row.cells[0]), int(row.cells[1])): np.array(row.cells[2:6], dtype=float) for row in rows}


def with_noise(pose: Pose, rng: np.random.Generator) -> Pose:
    """Independent on each axis and in each frame."""
    turn = Rotation.from_rotvec(rng.normal(0, np.radians(ATTITUDE_NOISE_DEG), 3))
    orientation = (turn * Rotation.from_quat(pose.orientation)).as_quat()
    return Pose(pose.position_m + rng.normal(0, POSITION_NOISE_M, 3), orientation)


def errors(found: MovingObject, truth: np.ndarray) -> list[float]:
    """An object that gets no ground state counts as infinitely wrong."""
    if found.ground is None:
        return [np.inf] * 3
    position, velocity = found.ground.position_m[:2], found.ground.velocity_mps[:2]
    speed_error = abs(np.hypot(*velocity) - np.hypot(*truth[2:]))
    return [np.hypot(*(position - truth[:2])), np.hypot(*(velocity - truth[2:])), speed_error]


def clip_errors(clip: Path, detector: Detector, rng: np.random.Generator) -> Iterator[list[float]]:
    """A row under HEADINGS for each detection that matches a labelled mover."""
    labels, states, poses = read_mot(clip / "gt.txt"), true_states(clip), PosesFile(clip / "poses.csv")
    with open_source(clip / "video.mp4") as source:
        camera = None
        for frame in source:
            size, pose = frame.image.shape[1::-1], poses.at(frame.number, frame.stamp_s)
            camera = camera or clip_camera(clip, size)
            result = detector.process(frame.image, frame.stamp_s, camera=camera, pose=pose)
            if frame.number <= WARM_UP_FRAMES or frame.number not in labels or pose is None:
                continue
            noisy = locate(result.objects, camera, with_noise(pose, rng), size, 0.0)
            matches = match_boxes(labels[frame.number], Marks.from_result(result))
            for true_id, index in zip(labels[frame.number].ids[matches.true_hits], matches.found_hits, strict=True):
                truth = states[frame.number, true_id]
                yield errors(result.objects[index], truth) + errors(noisy[index], truth)


def print_medians(name: str, rows: list[list[float]]) -> None:
    medians = zip(np.median(rows, axis=0), HEADINGS, strict=True) if rows else ()
    print(f"{name:24}{len(rows):8}", *(f"{value:{len(heading)}.2f}" for value, heading in medians), sep="  ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="A folder of clips. Those with no world.csv are left out.")
    parser.add_argument("--seed", type=int, default=0, help="Of the pose noise.")
    add_detector_options(parser)
    args = parser.parse_args()
    if not (clips := sorted(file.parent for file in args.clips.glob("*/world.csv"))):
        sys.exit(f"no clip in {args.clips} has a world.csv")
    rng, pooled = np.random.default_rng(args.seed), []
    print(f"{'median error':24}{'objects':>8}", *HEADINGS, sep="  ")
    for clip in clips:
        rows = list(clip_errors(clip, make_detector(args), rng))
        print_medians(clip.name, rows)
        pooled += rows
    print_medians("ALL", pooled)


if __name__ == "__main__":
    try:
        main()
    except UavModError as error:
        sys.exit(str(error))
