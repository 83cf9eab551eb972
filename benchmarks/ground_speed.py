"""The CPU time that poses, their check and the projection add to a frame at 30 Hz, and their memory over 30 minutes."""

import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace as Message

import numpy as np

from uav_mod import Camera, MovingObject, Pose, Result, Settings, Status
from uav_mod.ground.geodesy import GeoReference
from uav_mod.ground.locator import GroundLocator
from uav_mod.ground.settings import PoseSettings
from uav_mod.io import telemetry
from uav_mod.io.dji_track import DjiTrack
from uav_mod.results import Box

SIZE, FPS, TF_HZ, HEIGHT_M, SPEED_MPS = (1920, 1080), 30, 200, 100.0, 10.0
MATRIX = np.array([[1200, 0, 960], [0, 1200, 540], [0, 0, 1]])
CAMERAS = {
    "no distortion": Camera(*SIZE, MATRIX),
    "plumb_bob": Camera(*SIZE, MATRIX, np.array([-0.05, 0.01, 0, 0, 0])),
}
LONG_MINUTES = 30

Step = Callable[[int], object]


def ground_stage(camera: Camera, count: int) -> Step:
    """A flight east, looking down, with noisy positions and a georeference."""
    rng, locator, settings, place = np.random.default_rng(0), GroundLocator(), Settings(), GeoReference(47.0, 8.0)
    corners = rng.uniform(0, SIZE, (count, 2)).tolist()
    objects = tuple(MovingObject(Box(*corner, 30.0, 20.0), 0.9, 1, (40.0, 30.0), 2.0, 500, 1.0) for corner in corners)
    homography, mask = np.array([[1, 0, -1200 * SPEED_MPS / HEIGHT_M / FPS], [0, 1, 0], [0, 0, 1]]), np.zeros((1, 1))

    def step(frame: int) -> None:
        pose = Pose(rng.normal((SPEED_MPS * frame / FPS, 0, HEIGHT_M)), np.array([1, 0, 0, 0]), georeference=place)
        result = Result(frame / FPS, Status.OK, mask, objects, (), (frame - 1) / FPS, homography)
        assert locator.locate(result, camera, pose, SIZE, settings).ground_height_m is not None

    return step


def tf_tree() -> Step:
    """Two moving links, each at TF_HZ. Making the messages is counted; reading them from their bytes is not."""
    poses, turn = telemetry.Telemetry(PoseSettings()), Message(x=1.0, y=0.0, z=0.0, w=0.0)

    def step(frame: int) -> None:
        for tick in range(frame * TF_HZ // FPS, (frame + 1) * TF_HZ // FPS):
            stamp = Message(sec=tick // TF_HZ, nanosec=tick % TF_HZ * 10**9 // TF_HZ)
            move = Message(translation=Message(x=tick / 20, y=0.0, z=HEIGHT_M), rotation=turn)
            links = [
                Message(header=Message(stamp=stamp, frame_id=parent), child_frame_id=child, transform=move)
                for parent, child in (("map", "base_link"), ("base_link", "optical"))
            ]
            poses.add(telemetry.TF, "/tf", Message(transforms=links))
        assert poses.at(frame / FPS, "optical", SIZE).pose

    return step


def dji_file(path: Path) -> Step:
    with path.open("w") as file:
        for frame in range(LONG_MINUTES * 60 * FPS):
            times = (f"00:{n // FPS // 60:02d}:{n / FPS % 60:06.3f}".replace(".", ",") for n in (frame, frame + 1))
            place = f"[latitude: {47 + frame // 3 * 1e-5:.6f}] [longitude: 8.000000] [rel_alt: 80.0 abs_alt: 568.0]"
            print(frame + 1, " --> ".join(times), f"{place} [gb_yaw: 0.0 gb_pitch: -60.0]\n", sep="\n", file=file)
    track = DjiTrack(path)
    return lambda frame: track.at(frame / FPS)


def measure(name: str, step: Step, minutes: float) -> None:
    frames, peaks_mb, start_s = round(minutes * 60 * FPS), [], time.process_time()
    for frame in range(frames):
        step(frame)
        if frame in (frames // 10, frames - 1):
            peaks_mb.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    mean_ms = (time.process_time() - start_s) / frames * 1e3
    print(f"{name:44}{mean_ms:5.2f} ms a frame; {peaks_mb[1] - peaks_mb[0]:+.1f} MB after the first tenth")


def main() -> None:
    for lens, camera in CAMERAS.items():
        for count in (10, 50):
            measure(f"ground stage, {lens}, {count} objects", ground_stage(camera, count), 0.5)
    measure(f"tf at {TF_HZ} Hz, {LONG_MINUTES} minutes", tf_tree(), LONG_MINUTES)
    with tempfile.TemporaryDirectory() as folder:
        measure(f"DJI subtitles, {LONG_MINUTES} minutes", dji_file(Path(folder, "flight.srt")), LONG_MINUTES)


if __name__ == "__main__":
    main()
