"""Writes a flight as a clip: its video, and the truth about it."""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from uav_mod.errors import InputError
from uav_mod.ground.calibration_file import write_camera
from uav_mod.io.flight_bag import write_flight_bag
from uav_mod.io.mask_files import write_mask
from uav_mod.io.poses_file import write_poses
from uav_mod.io.video_writer import VideoWriter
from uav_mod.simulation.flight import Flight, SimulatedFrame


def write_clip(flight: Flight, frames: Iterable[SimulatedFrame], folder: Path, *, bag: bool = False) -> None:
    """`frames` are the flight's own, perhaps behind a progress bar."""
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty: choose another --out")
    (folder / "masks").mkdir(parents=True)
    with ExitStack() as stack:
        writer = _ClipWriter(folder, flight, stack)
        written = map(writer.write, frames)
        if bag:
            write_flight_bag(folder / "bag", written, flight.camera)
        for _ in written:
            pass


class _ClipWriter:
    def __init__(self, folder: Path, flight: Flight, stack: ExitStack) -> None:
        self._folder, self._flight, self._poses = folder, flight, []  # type: ignore[var-annotated]
        self._video = stack.enter_context(
            VideoWriter(folder / "video.mp4", flight.settings.fps, crf=16, preset="superfast")
        )
        self._boxes, self._world = (stack.enter_context((folder / name).open("w")) for name in ("gt.txt", "world.csv"))
        self._world.write("frame,id,x,y,vx,vy\n")
        # Last, and even after Ctrl-C, so that what was rendered is a whole clip.
        stack.callback(self._describe)

    def write(self, frame: SimulatedFrame) -> SimulatedFrame:
        number = len(self._poses) + 1
        self._video.write(frame.image)
        write_mask(self._folder / "masks", number, frame.ids > 0)
        for mover in frame.objects:
            (left, top, width, height), (x, y, _), (vx, vy, _) = mover.box, mover.position_m, mover.velocity_mps
            self._boxes.write(f"{number},{mover.id},{left + 1},{top + 1},{width},{height},{mover.plain:d},1,1\n")
            self._world.write(f"{number},{mover.id},{x:.3f},{y:.3f},{vx:.3f},{vy:.3f}\n")
        self._poses.append((frame.stamp_s, frame.pose))
        return frame

    def _describe(self) -> None:
        settings, camera = self._flight.settings, self._flight.camera
        write_poses(self._folder / "poses.csv", self._poses)
        write_camera(self._folder / "camera.yaml", camera)
        (fx, _, cx), (_, fy, cy), _ = camera.matrix.tolist()
        facts = {
            "kind": "rendered",
            "fps": settings.fps,
            "frames": len(self._poses),
            "fx": fx,
            "fy": fy,
            "cx": cx,
            "cy": cy,
        }
        (self._folder / "clip.json").write_text(json.dumps(facts | {"scene": asdict(settings)}, indent=2) + "\n")
