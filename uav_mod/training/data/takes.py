"""Cuts footage into takes: a few seconds of frames, one frame gap apart, that are labelled together."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from uav_mod.config import Settings
from uav_mod.io.frames import Source
from uav_mod.motion.preprocess import ToneMapper, checked
from uav_mod.training.data.footage import distinct_frames, readable_frames, spaced_frames, split_by_sequence

GAP_S = Settings.frame_gap_s
WINDOW_FRAMES = 4
_MOST_FRAMES = 80
_MOST_PIXELS = 4e8
"""Of a take, which is held in memory."""


@dataclass(frozen=True)
class Take:
    input: int
    numbers: tuple[int, ...]
    """Of its frames in that input."""
    training: tuple[int, ...] = ()
    held_out: tuple[int, ...] = ()
    """The places in `numbers` at which a window of four frames ends."""

    @property
    def name(self) -> str:
        return f"{self.input}_{self.numbers[0]:07d}"


def find_takes(source: Source, input_number: int, most_windows: int) -> list[Take]:
    """Spread over the input, with at most so many windows in all. A change of size starts a new take."""
    shapes = [(frame.number, frame.image.shape[:2]) for frame in spaced_frames(distinct_frames(source), GAP_S)]
    runs: list[tuple[int, ...]] = []
    for shape, alike in groupby(shapes, key=lambda each: each[1]):
        numbers = [number for number, _ in alike]
        count = math.ceil(len(numbers) / np.clip(_MOST_PIXELS // math.prod(shape), 2 * WINDOW_FRAMES, _MOST_FRAMES))
        runs += [tuple(run.tolist()) for run in np.array_split(numbers, count) if len(run) >= WINDOW_FRAMES]
    # Neighbouring windows are much alike, so plentiful footage gives every second one, from twice as many takes.
    runs = _spread(runs, math.ceil(2 * most_windows * len(runs) / max(1, len(shapes))))
    windows = _spread([(run, end) for run in runs for end in range(WINDOW_FRAMES - 1, len(run))], most_windows)
    by_run = groupby(windows, key=lambda each: each[0])
    return [Take(input_number, run, tuple(end for _, end in own)) for run, own in by_run]


def _spread(items: list, most: int) -> list:
    count = min(most, len(items))
    return [items[int((number + 0.5) * len(items) / count)] for number in range(count)]


def hold_out(inputs: Sequence[Sequence[Take]], *, last_input: bool) -> list[Take]:
    """Moves some windows from `training` to `held_out`: with `last_input`, those of the last of several inputs."""
    sequences = [[(take.name, end) for take in takes for end in take.training] for takes in inputs]
    if last_input and len(inputs) > 1:
        training, held_out = ({each for part in side for each in part} for side in (sequences[:-1], sequences[-1:]))
    else:
        sides = split_by_sequence(sequences, window=1, margin=WINDOW_FRAMES - 1)
        training, held_out = ({each for part in side for each in part} for side in sides)

    def among(take: Take, chosen: set[tuple[str, int]]) -> tuple[int, ...]:
        return tuple(end for end in take.training if (take.name, end) in chosen)

    takes = (take for takes in inputs for take in takes)
    return [Take(take.input, take.numbers, among(take, training), among(take, held_out)) for take in takes]


def read_takes(source: Source, takes: Iterable[Take]) -> Iterator[tuple[Take, list[np.ndarray]]]:
    """Each of one input's takes with its pictures: uint8, in colour where there is any. Closes the source."""
    with source:
        frames = readable_frames(source)
        for take in takes:
            to_eight_bits, pictures = ToneMapper(), []
            for number in take.numbers:
                frame = next(frame for frame in frames if frame.number == number)
                pictures.append(np.array(to_eight_bits(checked(frame.image))))
            yield take, pictures
