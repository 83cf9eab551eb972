"""Times tracking and the ground projection together, for 50 objects.

python benchmarks/tracking_speed.py
"""

import time

import numpy as np

from uav_mod import Camera, Pose, Settings
from uav_mod.ground.projection import locate
from uav_mod.tracking.objects import measured_objects
from uav_mod.tracking.tracker import Tracker
from uav_mod.types import Arrival, CameraMotion, Detections, Mask, object_array

SIZE, COUNT = (1920, 1080), 50

if __name__ == "__main__":
    rng, tracker, settings, times_ms = np.random.default_rng(0), Tracker(), Settings(), []
    starts, velocities = rng.uniform(0.2, 0.8, (COUNT, 2)) * SIZE, rng.uniform(-20, 20, (COUNT, 2))
    camera = Camera(*SIZE, np.array([[1500, 0, 960], [0, 1500, 540], [0, 0, 1.0]]))
    pose = Pose(np.array([0, 0, 100.0]), np.array([1.0, 0, 0, 0]))
    for time_s in np.arange(300) / 30:
        corners, ones = starts + velocities * time_s, np.ones(COUNT)
        masks = object_array([Mask(x, y, np.ones((20, 30), np.uint8)) for x, y in corners.astype(int).tolist()])
        xyxy = np.hstack([corners, corners + np.array((30, 20))])
        detections = Detections(xyxy, 4 * ones, ones > 0, velocities, 5 * ones, masks, 600 * ones)
        motion, start_s = CameraMotion(Arrival.FOLLOWED, time_s, SIZE, np.eye(3)), time.perf_counter()
        tracker.predicted(motion, settings)
        objects, _ = measured_objects(tracker.update(detections, motion, settings), detections)
        locate(objects, camera, pose, SIZE, 0.0)
        times_ms.append(1000 * (time.perf_counter() - start_s))
    print(f"{len(objects)} objects: median {np.median(times_ms):.2f} ms, p99 {np.percentile(times_ms, 99):.2f} ms")
