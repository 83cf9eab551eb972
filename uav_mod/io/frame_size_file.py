"""The size of the frames that a result folder was made from, so that labels of another size can be scaled to it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from uav_mod.errors import InputError
from uav_mod.io.frames import Frame
from uav_mod.io.result_folder import Output, Run, Write
from uav_mod.results import Result
from uav_mod.text_files import read_json

NAME = ".uav-mod-frame-size"


@contextmanager
def _open(run: Run) -> Iterator[Write]:
    written = False

    def write(frame: Frame, _: Result) -> None:
        nonlocal written
        if not written:
            height, width = frame.image.shape[:2]
            run.folder.write(NAME, json.dumps({"width": width, "height": height}).encode())
            written = True

    yield write


FRAME_SIZE_FILE = Output((NAME,), _open)


def read_frame_size(results: Path) -> tuple[int, int] | None:
    """`results` is the folder, or its detections.txt."""
    file = (results.parent if results.name == "detections.txt" else results) / NAME
    if not file.is_file():
        return None
    content = read_json(file)
    size = content.get("width", 0), content.get("height", 0)
    if not all(isinstance(side, int) and side > 0 for side in size):
        raise InputError(f"{file} is damaged: it must give a width and a height")
    return size
