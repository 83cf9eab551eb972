"""Pictures of the frames that scored worst."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from uav_mod.errors import InputError
from uav_mod.evaluation.clips import Clip
from uav_mod.evaluation.marks import Marks
from uav_mod.evaluation.matching import match_boxes
from uav_mod.io.drawing import Colour, draw_label, to_bgr8
from uav_mod.io.sources import open_source

# Okabe and Ito's palette, in BGR, which colour-blind readers can tell apart.
HIT, MISSED, FALSE, IGNORED = (115, 158, 0), (233, 180, 86), (0, 94, 213), (160, 160, 160)
_MAX_BLANK_SIDE_PX = 4096


def worst_pictures(clip: Clip, frames: Sequence[int]) -> Iterator[tuple[str, bytes]]:
    """Files named 1_frame_000042.jpg and so on. A clip with no footage is drawn on black."""
    for frame, image in _images(clip.footage, frames):
        truth, found = clip.marks(frame)
        if image is not None and clip.sizes:
            image = cv2.resize(image, clip.sizes[1])
        picture = draw_faults(_blank(truth, found) if image is None else image, truth, found, clip.hit_iou)
        yield f"{frames.index(frame) + 1}_frame_{frame:06d}.jpg", cv2.imencode(".jpg", picture)[1].tobytes()


def draw_faults(image: np.ndarray, truth: Marks, found: Marks, hit_iou: float) -> np.ndarray:
    picture, matches = to_bgr8(image), match_boxes(truth, found, hit_iou)
    if truth.mask is not None and found.mask is not None:
        _tint_pixels(picture, truth.mask != 0, np.logical_and(found.mask, True if truth.void is None else ~truth.void))
    line_px = max(1, round(max(picture.shape[:2]) / 960))
    groups = {
        "hit": (found.boxes[matches.found_hits], HIT),
        "missed": (truth.boxes[matches.missed], MISSED),
        "false": (found.boxes[matches.false], FALSE),
        "ignored": (np.concatenate([truth.boxes[truth.ignored], truth.regions]), IGNORED),
    }
    for place, (name, (boxes, colour)) in enumerate(groups.items(), start=1):
        _draw_boxes(picture, boxes, colour, line_px)
        draw_label(picture, f"{len(boxes)} {name}", (0, place * (8 + 10 * line_px)), colour, line_px)
    return picture


def _images(footage: Path | None, frames: Sequence[int]) -> Iterator[tuple[int, np.ndarray | None]]:
    waiting = set(frames)
    if footage and waiting:
        with open_source(footage) as source:
            for frame in itertools.takewhile(lambda _: waiting, source):
                if frame.number in waiting:
                    waiting.remove(frame.number)
                    yield frame.number, frame.image
    yield from ((frame, None) for frame in waiting)


def _blank(truth: Marks, found: Marks) -> np.ndarray:
    if truth.mask is not None:
        return np.zeros(truth.mask.shape, np.uint8)
    boxes = np.concatenate([truth.boxes, found.boxes, [[0, 0, 320, 180]]])
    width, height = np.minimum((boxes[:, :2] + boxes[:, 2:]).max(axis=0) + 8, _MAX_BLANK_SIDE_PX).astype(int)
    return np.zeros((height, width), np.uint8)


def _tint_pixels(picture: np.ndarray, truth: np.ndarray, found: np.ndarray) -> None:
    if truth.shape != picture.shape[:2]:
        raise InputError("the footage is {1}x{0} and its masks are {3}x{2}".format(*picture.shape[:2], *truth.shape))
    for where, colour in ((truth & found, HIT), (truth & ~found, MISSED), (found & ~truth, FALSE)):
        picture[where] = (picture[where] + np.array(colour)) // 2


def _draw_boxes(picture: np.ndarray, boxes: np.ndarray, colour: Colour, line_px: int) -> None:
    for left, top, width, height in np.rint(boxes.clip(-1e6, 1e6)).astype(int).tolist():
        cv2.rectangle(picture, (left - line_px, top - line_px), (left + width, top + height), colour, line_px)
