"""The held-out parts of a user's footage, with what hindsight and the user's labels say of them."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import dropwhile, takewhile
from pathlib import Path

import numpy as np

from uav_mod.errors import TrainingError
from uav_mod.evaluation.labels import Labels, open_labels
from uav_mod.evaluation.marks import Marks
from uav_mod.io.frames import Frame
from uav_mod.training.data.footage import readable_frames
from uav_mod.training.data.labelled_footage import LabelledFootage, Teacher
from uav_mod.training.data.scenes import IGNORED
from uav_mod.training.data.takes import Take, read_takes
from uav_mod.training.recipes.comparison import HeldOut

_WARM_UP_GAPS = 10


class HeldOutFootage:
    """`labels` are of the last input, `labelled_input`. They are checked now, before any training."""

    def __init__(self, footage: LabelledFootage, labels: str, labelled_input: Path) -> None:
        self._footage, self._takes = footage, [take for take in footage.takes if take.held_out]
        self._labels = open_labels(Path(labels).expanduser(), footage=labelled_input) if labels else None
        if self._labels:
            first, last = _first_scored(self._takes[0]), self._takes[-1].numbers[-1]
            if not any(first <= number <= last for number in self._labels.frames):
                raise TrainingError(
                    f"{labels} labels none of the held-out frames, {first} to {last} of {labelled_input}: "
                    "give the labelled footage as the last of several inputs, and all of it is held out"
                )

    def parts(self, teacher: Teacher) -> Iterator[HeldOut]:
        """Labels may lie between takes, so labelled footage is one part."""
        for takes in [self._takes] if self._labels else [[take] for take in self._takes]:
            first = takes[0].numbers[max(0, takes[0].held_out[0] - _WARM_UP_GAPS)]
            frames = self._frames(takes[0].input, first, takes[-1].numbers[-1])
            yield HeldOut(
                frames, _first_scored(takes[0]), self._hindsight(takes, teacher), partial(_marks, self._labels)
            )

    def _frames(self, input_number: int, first: int, last: int) -> Iterator[Frame]:
        with self._footage.open(input_number) as source:
            begun = dropwhile(lambda frame: frame.number < first, readable_frames(source))
            yield from takewhile(lambda frame: frame.number <= last, begun)

    def _hindsight(self, takes: list[Take], teacher: Teacher) -> Callable[[Frame], Marks | None]:
        places = {take.numbers[end]: (take, end) for take in takes for end in take.held_out}
        unread = read_takes(self._footage.open(takes[0].input), takes)

        @lru_cache(1)
        def ids_of(wanted: Take) -> list[np.ndarray]:
            return self._footage.label(next(pictures for take, pictures in unread if take == wanted), teacher)

        def marks(frame: Frame) -> Marks | None:
            if frame.number not in places:
                return None
            take, end = places[frame.number]
            void = (ids := ids_of(take)[end]) == IGNORED
            return Marks.from_instances(np.where(void, 0, ids), void)

        return marks


def _first_scored(take: Take) -> int:
    return take.numbers[take.held_out[0]]


def _marks(labels: Labels | None, frame: Frame) -> Marks | None:
    if labels is None:
        return None
    # In a table of boxes, a frame with no row is one in which nothing moves.
    if frame.number not in labels.frames and (labels.sampled or frame.number > labels.frames[-1]):
        return None
    marks, size = labels.read(frame.number), (frame.image.shape[1], frame.image.shape[0])
    return marks.resized(labels.size, size) if labels.size and labels.size != size else marks
