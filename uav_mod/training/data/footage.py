"""A user's unlabelled videos, image folders and bags, and their split into training and validation."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from uav_mod.errors import TrainingError
from uav_mod.io.frames import CutShortError, Frame, Source
from uav_mod.io.sources import is_bag, open_source
from uav_mod.motion.spacing import spans_gap

LOG = logging.getLogger(__name__)

T = TypeVar("T")

VALIDATION_SHARE = 0.2


def open_footage(inputs: Iterable[Path | str], topic: str = "") -> list[Source]:
    """Opens every input now, so that a bad one is refused before any long work. `topic` applies to the bags.

    An input that is named twice counts once, or it could be validated on itself.
    """
    paths = {Path(path).resolve(): Path(path) for path in inputs}.values()
    if not paths:
        raise TrainingError("there is no footage to train on: name a video, an image folder or a bag")
    return [open_source(path, topic if topic and is_bag(path) else None) for path in paths]


def distinct_frames(source: Source, *, limit: int = 0, progress: bool = True) -> Iterator[Frame]:
    """The first `limit` frames, or all, less those that repeat the one before. Closes the source at the end."""
    total = min(filter(None, (limit, source.frame_count)), default=None)
    previous = np.empty(0)
    with source:
        frames = islice(readable_frames(source), limit or None)
        for frame in tqdm(frames, source.path.name, total, leave=False, unit="frame", disable=not progress):
            if not np.array_equal(frame.image, previous):
                previous = frame.image.copy()
                yield replace(frame, image=previous)


def spaced_frames(frames: Iterable[Frame], gap_s: float) -> Iterator[Frame]:
    """The first frame, and then each time the one nearest to `gap_s` later."""
    kept_s = previous_s = -math.inf
    for frame in frames:
        if spans_gap(frame.stamp_s - kept_s, frame.stamp_s - previous_s, gap_s) or frame.stamp_s < kept_s:
            kept_s = frame.stamp_s
            yield frame
        previous_s = frame.stamp_s


def readable_frames(source: Source) -> Iterator[Frame]:
    try:
        yield from source
    except CutShortError as error:
        LOG.warning("%s; training on the part that could be read", error)


def split_by_sequence(
    sequences: Sequence[Sequence[T]], *, window: int, margin: int = 1
) -> tuple[list[Sequence[T]], list[Sequence[T]]]:
    """(training, validation), each a list of sequences of at least `window` items.

    The shortest fifth of the sequences is held out. A lone one is cut in two, with `margin` items left out between.
    """
    usable = sorted((sequence for sequence in sequences if len(sequence) >= window), key=len, reverse=True)
    if len(usable) > 1:
        held_out = max(1, int(len(usable) * VALIDATION_SHARE))
        return usable[:-held_out], usable[-held_out:]
    if not usable or len(usable[0]) < 2 * window + margin:
        raise TrainingError(
            "too little footage: it takes two inputs of 4 different frames, or one of 8 to 11, a frame gap apart"
        )
    held_out = max(window, int(len(usable[0]) * VALIDATION_SHARE))
    return [usable[0][: -held_out - margin]], [usable[0][-held_out:]]
