"""Speed errors on simulated flights whose poses are noisy, and whose zero is not the ground.

Each flight is detected once. Its results then go through the ground stage once for each kind of pose.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from ground_accuracy import errors, with_noise
from scipy.spatial.transform import Rotation

from uav_mod import Pose, Result, Settings
from uav_mod.cli.options import add_detector_options, make_detector
from uav_mod.evaluation.marks import Marks
from uav_mod.evaluation.matching import match_boxes
from uav_mod.ground.history import PoseHistory
from uav_mod.ground.locator import GroundLocator
from uav_mod.ground.settings import PoseSettings
from uav_mod.ground.transforms import Transform
from uav_mod.results import Box
from uav_mod.simulation import Flight, FlightSettings

PITCHES_DEG, TERRAINS = (90.0, 60.0, 45.0, 30.0), ("town", "country", "shore")
POSE_PERIOD_S, SETTLED_S, SLOW_MPS = 0.1, 2.0, 5.0
KINDS = [(0, False), (0, True), (40, True), (488, True)]
"""How far the ground is from the poses' zero, and whether they are noisy."""


def poses_of(flight: Flight, offset_m: float, noisy: bool, rng: np.random.Generator) -> PoseHistory:
    history = PoseHistory(PoseSettings(camera_mount="optical"))
    for stamp_s in np.arange(-rng.uniform(0, POSE_PERIOD_S), flight.settings.seconds + POSE_PERIOD_S, POSE_PERIOD_S):
        view = flight.path.view(stamp_s)
        pose = Pose(
            view.position_m + np.array([0, 0, offset_m]), Rotation.from_matrix(view.world_from_camera).as_quat()
        )
        pose = with_noise(pose, rng) if noisy else pose
        history.add_pose(stamp_s, Transform(pose.position_m, pose.orientation))
    return history


def matched(result: Result, objects: tuple) -> Iterator[tuple[int, np.ndarray]]:
    """The index of each detection that matches a true object, and that object's x, y, vx and vy."""
    if result.objects and objects and result.stamp >= SETTLED_S:
        stand_ins = tuple(replace(result.objects[0], box=Box(*each.box), track_id=each.id) for each in objects)
        matches = match_boxes(Marks.from_result(replace(result, objects=stand_ins)), Marks.from_result(result))
        for true, index in zip(matches.true_hits, matches.found_hits, strict=True):
            yield index, np.concatenate([objects[true].position_m[:2], objects[true].velocity_mps[:2]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flights", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=1000)
    add_detector_options(parser)
    args = parser.parse_args()
    rng, rows, withheld = np.random.default_rng(0), defaultdict(list), defaultdict(list)
    for number in range(args.flights):
        scene = {"pitch_deg": PITCHES_DEG[number % 4], "terrain": TERRAINS[number % 3], "seconds": 6.0, "fps": 15.0}
        flight, detector = Flight(FlightSettings.demo(seed=args.first_seed + number, **scene)), make_detector(args)
        stages = {kind: (GroundLocator(), poses_of(flight, *kind, rng)) for kind in KINDS}
        is_slow = math.dist(flight.path.view(0).position_m, flight.path.view(1).position_m) < SLOW_MPS
        for frame in flight:
            result = detector.process(frame.image, frame.stamp_s)
            pairs = list(matched(result, frame.objects))
            for kind, (locator, poses) in stages.items():
                located = locator.locate(result, flight.camera, poses.at(frame.stamp_s), flight.path.size, Settings())
                withheld[kind].append(located.ground_height_m is None)
                rows[kind, is_slow] += [errors(located.objects[index], truth) for index, truth in pairs]
    print(f"ground m  poses  withheld  objects  position m  speed m/s  (flights over, under {SLOW_MPS:g} m/s)")
    for kind in KINDS:
        position_m, _, speed_mps = np.median(pooled := rows[kind, False] + rows[kind, True], axis=0)
        by_speed = (f"{np.median(rows[kind, slow], axis=0)[2]:.2f}" for slow in (False, True) if rows[kind, slow])
        figures = f"{np.mean(withheld[kind]):8.1%}  {len(pooled):7}  {position_m:10.2f}  {speed_mps:9.2f} "
        print(f"{kind[0]:8}  {'noisy' if kind[1] else 'true':5}  {figures}", *by_speed)


if __name__ == "__main__":
    main()
