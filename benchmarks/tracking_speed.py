"""Times the tracker on a crowd at 1080p and 30 Hz. The detections are the simulator's truth, less a random 3%.

python benchmarks/tracking_speed.py [--objects 200]
"""

import argparse
import time

import numpy as np

from uav_mod import Detector
from uav_mod.simulation import Flight, FlightSettings, SimulatedFrame
from uav_mod.tracking.objects import measured_objects
from uav_mod.tracking.tracker import Tracker
from uav_mod.types import Detections, Mask, object_array

MISSED_SHARE, WARM_UP_FRAMES = 0.03, 30


def true_detections(
    frame: SimulatedFrame, earlier: SimulatedFrame, homography: np.ndarray, ids: set[int]
) -> Detections:
    before = {mover.id: homography @ (*mover.box.centre, 1) for mover in earlier.objects}
    movers = [mover for mover in frame.objects if mover.id in ids and mover.id in before]
    places = np.array([mover.box for mover in movers], int).reshape(-1, 4)
    masks = [
        Mask(x, y, 255 * (frame.ids[y : y + height, x : x + width] == mover.id).view(np.uint8))
        for mover, (x, y, width, height) in zip(movers, places.tolist(), strict=True)
    ]
    shifts = np.array([mover.box.centre - before[mover.id][:2] / before[mover.id][2] for mover in movers])
    ones, areas = np.ones(len(movers)), np.array([mover.area_px for mover in movers])
    xyxy = np.hstack([places[:, :2], places[:, :2] + places[:, 2:]]).astype(float)
    velocities = shifts / (frame.stamp_s - earlier.stamp_s)
    return Detections(xyxy, 4 * ones, ones > 0, velocities, 15 * ones, object_array(masks), areas)


class Recorder(Tracker):
    """Keeps what the pipeline tells its tracker."""

    def update(self, detections, motion, settings, image, clip=None, ignored=None, carried=None):
        self.motion, self.clip = motion, clip
        return super().update(None, motion, settings, image)


def main(count: int) -> None:
    scene = {"scene": "crowd", "mover_kinds": "vehicles", "movers": 2 * count, "pixels_per_metre": 4.0}
    flight = Flight(
        FlightSettings.demo(width=1920, height=1080, seconds=3.0, pitch_deg=85.0, altitude_m=300.0, **scene)
    )
    detector, tracker, rng = Detector(threads=1), Tracker(), np.random.default_rng(0)
    detector.tracker = recorder = Recorder()
    times_ms, counts, earlier = [], [], None
    for frame in flight:
        detector.process(frame.image, frame.stamp_s)
        if earlier and recorder.clip:
            ids = {mover.id for mover in frame.objects[:count] if rng.random() > MISSED_SHARE}
            detections = true_detections(frame, earlier, recorder.motion.homography, ids)
            start_s = time.thread_time()
            tracker.predicted(recorder.motion)
            tracks = tracker.update(detections, recorder.motion, detector.settings, frame.image, recorder.clip)
            times_ms.append(1000 * (time.thread_time() - start_s))
            counts.append((len(tracks), len(measured_objects(tracks)[0])))
        earlier = frame
    times_ms, (tracked, reported) = times_ms[WARM_UP_FRAMES:], np.mean(counts[WARM_UP_FRAMES:], axis=0)
    print(
        f"{tracked:.0f} tracks, {reported:.0f} reported: mean {np.mean(times_ms):.2f} ms, most {max(times_ms):.2f} ms"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=200)
    main(parser.parse_args().objects)
