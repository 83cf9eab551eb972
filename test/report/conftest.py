import numpy as np
import pytest

from uav_mod import Camera
from uav_mod.io.frames import Frame
from uav_mod.report.recorder import Recorder
from uav_mod.results import Box, GroundState, MovingObject, Result, Status

FPS = 10
METRES_PER_PX, DEGREES_PER_M = 0.1, 1e-5
CAMERA = Camera(640, 360, np.array([[1000.0, 0, 320], [0, 1000, 180], [0, 0, 1]]))
IMAGE = np.random.default_rng(0).integers(0, 255, (360, 640), np.uint8)


def moving_object(track_id, start, velocity, time_s, pan_px, score, origin):
    x, y = np.add(start, np.multiply(velocity, time_s))
    ground = None
    if origin:
        place, speed = np.array([[x, -y, 0], [velocity[0], -velocity[1], 0]]) * METRES_PER_PX
        lat, lon = origin + place[1::-1] * DEGREES_PER_M
        ground = GroundState(
            place, np.eye(3), speed, np.eye(3), np.array([0, 0, 100]), np.eye(3), lat, (lon + 180) % 360 - 180
        )
    return MovingObject(Box(x - pan_px - 10, y - 5, 20, 10), score, track_id, velocity, 1, 200, 0, ground=ground)


@pytest.fixture(scope="session")
def review_of():
    """Makes the review of a flight with exact results, in which the ground slides left by `pan_px` a frame.

    A piece is its id, its frames, its place on the ground at time 0, its velocity in px/s, and perhaps its score.
    """

    def make(pieces, count=100, *, pan_px=2, blind=None, origin=None, missing=(), stamp_s=0, image=IMAGE, **options):
        recorder = Recorder(FPS)
        for index in (index for index in range(count) if index + 1 not in missing):
            status, time_s = (blind or {}).get(index + 1, Status.OK), index / FPS
            objects = tuple(
                moving_object(track_id, start, velocity, time_s, pan_px * index, *score or [0.9], origin)
                for track_id, frames, start, velocity, *score in pieces
                if index + 1 in frames
            )
            homography = np.array([[1, 0, -pan_px], [0, 1, 0], [0, 0, 1.0]]) if status is Status.OK else None
            frame = Frame(index + 1, stamp_s + time_s, image, CAMERA)
            recorder.add(frame, Result(frame.stamp_s, status, image, objects, homography=homography))
        return recorder.review(**{"title": "flight.mp4"} | options)

    return make
