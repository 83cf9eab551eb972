"""A table of poses in ENU, to go with a video or a folder of images."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from uav_mod.errors import InputError, SettingsError
from uav_mod.ground.history import PoseHistory
from uav_mod.ground.pose import Pose
from uav_mod.ground.rotations import unit_quaternion
from uav_mod.ground.settings import PoseSettings
from uav_mod.ground.transforms import Transform
from uav_mod.text_files import Row, read_rows, to_number

COLUMNS = ("frame", "stamp", "x", "y", "z", "qx", "qy", "qz", "qw")
_OTHER_NAMES = {"time": "stamp", "timestamp": "stamp", "t": "stamp", "tx": "x", "ty": "y", "tz": "z"}
# How far the file's clock may drift from the frames': a fixed part, and a share of the time that has passed.
_MAX_DRIFT_S = 0.05
_MAX_DRIFT_SHARE = 0.02


class PosesFile:
    """With a `frame` column, a row belongs to that frame, whatever its clock. With none, rows are found by stamp.

    Rows are the optical frame's, or the body's if `settings` give a mount.
    """

    def __init__(self, path: Path | str, settings: PoseSettings | None = None) -> None:
        self._path, settings = Path(path), settings or PoseSettings()
        if settings.camera_mount == "gimbal":
            raise SettingsError("a poses file holds no gimbal attitude: give the camera's own poses, or a fixed mount")
        samples = sorted(_read_samples(self._path), key=lambda sample: sample[1])
        if not samples:
            raise InputError(f"{path} has no poses: expected UTF-8 rows under the columns {','.join(COLUMNS)}")
        settings = settings if settings.gives_mount else replace(settings, camera_mount="optical")
        self._history = PoseHistory(settings, capacity=len(samples))
        for _, stamp_s, pose in samples:
            self._history.add_pose(stamp_s, pose)
        self._frames, self._stamps_s = np.array([sample[:2] for sample in samples]).T.copy()
        self._first_stamps_s: tuple[float, float] | None = None
        self._check_order()
        self.problem = ""
        """Why the last `at` gave None."""

    def at(self, frame: int, stamp_s: float) -> Pose | None:
        """The pose for a frame, counted from 1; None if the file does not cover it."""
        if not np.isnan(self._frames[0]):
            if not self._frames[0] <= frame <= self._frames[-1]:
                self.problem = f"{self._path} covers only frames {self._frames[0]:g} to {self._frames[-1]:g}"
                return None
            file_stamp_s = float(np.interp(frame, self._frames, self._stamps_s))
            self._check_drift(frame, stamp_s, file_stamp_s)
            stamp_s = file_stamp_s
        pose = self._history.at(stamp_s)
        self.problem = self._history.problem.replace("no odometry near", f"no row of {self._path} near")
        return pose

    def frame_times_s(self, frame_count: int) -> np.ndarray | None:
        """For an input that states no time: each frame's stamp by this file, if its rows belong to frames."""
        frames = self._frames
        if np.isnan(frames[0]):
            return self._stamps_s - self._history.settings.time_offset_s if len(frames) == frame_count else None
        if frames[0] == frames[-1]:
            return None
        # Frames before and after the file's keep its mean pace.
        step_s, numbers = (
            (self._stamps_s[-1] - self._stamps_s[0]) / (frames[-1] - frames[0]),
            np.arange(frame_count) + 1,
        )
        return np.interp(numbers, frames, self._stamps_s) + step_s * (numbers - np.clip(numbers, frames[0], frames[-1]))

    def _check_order(self) -> None:
        frame_steps, steps_s = np.diff(self._frames), np.diff(self._stamps_s)
        if (wrong := np.flatnonzero(np.abs(np.sign(frame_steps) - np.sign(steps_s)) > 0)).size:
            raise InputError(
                f"{self._path}: frames and stamps must rise together; see frame {self._frames[wrong[0]]:g}"
            )

    def _check_drift(self, frame: int, stamp_s: float, file_stamp_s: float) -> None:
        """A wrong frame rate would scale every speed, and rows that are not frames would give the wrong poses."""
        self._first_stamps_s = self._first_stamps_s or (stamp_s, file_stamp_s)
        passed_s, file_passed_s = stamp_s - self._first_stamps_s[0], file_stamp_s - self._first_stamps_s[1]
        if abs(passed_s - file_passed_s) > _MAX_DRIFT_S + _MAX_DRIFT_SHARE * abs(passed_s):
            raise InputError(
                f"{self._path} puts frame {frame} at {file_passed_s:.3f} s, and the input at {passed_s:.3f} s: check "
                "the frame rate and that stamps are in seconds, or remove the frame column to match by stamp"
            )


def write_poses(path: Path | str, poses: Iterable[tuple[float, Pose]]) -> None:
    """Takes the stamp and the pose of each frame, from the first."""
    with Path(path).open("w", encoding="utf-8") as file:
        print(*COLUMNS, sep=",", file=file)
        for frame, (stamp_s, pose) in enumerate(poses, start=1):
            print(frame, float(stamp_s), *pose.position_m.tolist(), *pose.orientation.tolist(), sep=",", file=file)


def _read_samples(path: Path) -> Iterator[tuple[float, float, Transform]]:
    columns: dict[str, int] = {}
    for row in read_rows(path):
        if not columns and _is_tum(row):
            columns, width, units_line = {name: place for place, name in enumerate(COLUMNS[1:])}, len(row.cells), 0
        if header := _header(row):
            columns, width, units_line = header, len(row.cells), row.line + 1
        elif columns and not row.comment and not (row.line == units_line and _has_no_number(row)):
            if any(row.cells[width:]):
                raise row.error(f"{len(row.cells)} values under {width} columns; is the comma also the decimal mark?")
            yield _sample(row, columns)


def _header(row: Row) -> dict[str, int]:
    """Each column's place, if this row names them. NumPy writes that row as a comment; people add units."""
    if not any("qw" in cell.lower() for cell in row.cells):
        return {}
    names = [re.sub(r"\s*[(\[_][ms][)\]]?$", "", cell.lower()) for cell in row.cells]
    names = [_OTHER_NAMES.get(name, name) if _OTHER_NAMES.get(name) not in names else name for name in names]
    if "qw" not in names or (row.comment and not set(COLUMNS[1:]) <= set(names)):
        return {}
    for name in COLUMNS:
        if names.count(name) > 1 or (name not in names and name != "frame"):
            raise row.error(f"expected one column named {name}, and found {names.count(name)}")
    return {name: names.index(name) for name in COLUMNS if name in names}


def _is_tum(row: Row) -> bool:
    """TUM's form has no header: time, position, and a quaternion with w last. Other rows of numbers need one."""
    numbers = [to_number(cell) for cell in row.cells if cell]
    if row.comment or len(numbers) < 4 or np.isnan(numbers).any():
        return False
    if len(numbers) != len(COLUMNS[1:]):
        raise row.error(f"there is no header line, such as {','.join(COLUMNS)}, and this is not TUM's 8 numbers")
    return True


def _has_no_number(row: Row) -> bool:
    return np.isnan([to_number(cell) for cell in row.cells]).all().item()


def _sample(row: Row, columns: dict[str, int]) -> tuple[float, float, Transform]:
    frame, stamp_s, *values = (row.number(columns[name], name) if name in columns else np.nan for name in COLUMNS)
    if frame < 1:
        raise row.error(f"frames count from 1, not from {frame:g}")
    try:
        return frame, stamp_s, Transform(np.array(values[:3]), unit_quaternion(values[3:]))
    except SettingsError as error:
        raise row.error(str(error)) from error
