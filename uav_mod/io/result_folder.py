"""The files that `uav-mod detect` writes."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from uav_mod.io.drawing import draw_result
from uav_mod.io.frames import Frame, Source
from uav_mod.io.mask_files import encode_mask, mask_name
from uav_mod.io.output_folder import OutputFolder
from uav_mod.io.overlap import WriteBehind
from uav_mod.io.result_tables import GroundColumns, mot_row, object_row, objects_header
from uav_mod.results import Result

DETECTIONS, OBJECTS, MASKS, VIDEO, BAG = "detections.txt", "objects.csv", "masks", "annotated.mp4", "result_bag"

Write = Callable[[Frame, Result], None]


class Run(NamedTuple):
    folder: OutputFolder
    source: Source
    ground: GroundColumns
    """Which ground positions can be expected."""


class Output(NamedTuple):
    """One kind of result file."""

    patterns: tuple[str, ...]
    open: Callable[[Run], AbstractContextManager[Write]]


@contextmanager
def writing(outputs: Sequence[Output], run: Run) -> Iterator[Write]:
    """Each output has its own thread. However the block ends, each file is left complete up to the last frame."""
    with ExitStack() as stack:
        writers = [stack.enter_context(WriteBehind(stack.enter_context(output.open(run)))) for output in outputs]

        def write(frame: Frame, result: Result) -> None:
            for writer in writers:
                writer(frame, result)

        yield write


@contextmanager
def open_tables(run: Run) -> Iterator[Write]:
    # Line buffering sends each frame's rows to the disk whole, so even a killed run leaves no half row.
    with run.folder.file(DETECTIONS).open("x", 1) as detections, run.folder.file(OBJECTS).open("x", 1) as objects:
        objects.write(objects_header(run.ground))

        def write(frame: Frame, result: Result) -> None:
            detections.write("".join(mot_row(frame.number, found) for found in result.objects))
            row = partial(object_row, frame.number, frame.stamp_s, timed=run.source.timed)
            objects.write("".join(row(found, run.ground) for found in result.objects))

        yield write


@contextmanager
def open_masks(run: Run) -> Iterator[Write]:
    def write(frame: Frame, result: Result) -> None:
        run.folder.write(f"{MASKS}/{mask_name(frame.number)}", encode_mask(result.mask))

    yield write


@contextmanager
def open_video(run: Run) -> Iterator[Write]:
    from uav_mod.io.video_writer import VideoWriter

    with VideoWriter(run.folder.file(VIDEO), run.source.fps) as video:
        yield lambda frame, result: video.write(draw_result(frame.image, result), frame.stamp_s)


@contextmanager
def open_bag(run: Run) -> Iterator[Write]:
    from uav_mod.io.bag_writer import BagWriter

    for name in (f"{BAG}.mcap", "metadata.yaml"):
        run.folder.file(f"{BAG}/{name}")
    (run.folder.path / BAG).rmdir()  # rosbags must make the folder itself.
    with BagWriter(run.folder.path / BAG, compressed=True) as bag:

        def write(frame: Frame, result: Result) -> None:
            assert frame.origin, "a result bag needs frames from a bag"
            bag.write_result(result if run.source.timed else without_speeds(result), frame.origin)

        yield write


def without_speeds(result: Result) -> Result:
    """A message's number cannot be empty, so it is NaN."""
    objects, predicted = (
        tuple(replace(found, velocity=(math.nan, math.nan), velocity_sigma=math.nan, ground=None) for found in group)
        for group in (result.objects, result.predicted)
    )
    return replace(result, objects=objects, predicted=predicted)


TABLE_FILES = Output((DETECTIONS, OBJECTS), open_tables)
MASK_FILES = Output((f"{MASKS}/{'[0-9]' * 6}*.png",), open_masks)
VIDEO_FILE = Output((VIDEO,), open_video)
BAG_FILES = Output((f"{BAG}/*",), open_bag)
