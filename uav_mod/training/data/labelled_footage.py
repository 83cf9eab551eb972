"""A user's footage as labelled scenes. Each take is labelled once, and its labels are kept on disk."""

import io
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np

from uav_mod.detection.ignore_mask import IgnoreMask
from uav_mod.errors import TrainingError
from uav_mod.io.frames import Source
from uav_mod.training.data.footage import open_footage
from uav_mod.training.data.scenes import IGNORED, Scene
from uav_mod.training.data.takes import WINDOW_FRAMES, Take, find_takes, hold_out, read_takes
from uav_mod.weights.atomic import write_atomically

Teacher = Callable[..., list[np.ndarray]]
"""`label_frames`, with all but the pictures and `ignored` given."""


class LabelledFootage:
    def __init__(
        self,
        inputs: Sequence[Path],
        cache: Path,
        teacher: Teacher,
        *,
        topic: str,
        windows: int,
        ignore: IgnoreMask,
        hold_out_last: bool,
    ) -> None:
        self._inputs, self._cache, self._topic = inputs, cache, topic
        self._teacher, self.ignore = teacher, ignore
        self.takes = hold_out(
            [self._takes_of(number, windows) for number in range(len(inputs))], last_input=hold_out_last
        )
        if not any(take.training for take in self.takes) or not any(take.held_out for take in self.takes):
            raise TrainingError("too little footage to both train on and hold out: each takes 4 frames over 0.3 s")

    def open(self, input_number: int) -> Source:
        return open_footage([self._inputs[input_number]], self._topic)[0]

    def read(self, takes: Sequence[Take]) -> Iterator[tuple[Take, list[np.ndarray], np.ndarray]]:
        """Each take with its pictures and their maps of ids."""
        for number in sorted({take.input for take in takes}):
            for take, pictures in read_takes(self.open(number), [take for take in takes if take.input == number]):
                if not self._ids_file(take).exists():
                    ids, file = self.label(pictures, self._teacher), io.BytesIO()
                    np.savez_compressed(file, ids=ids)
                    write_atomically(self._ids_file(take), file.getvalue())
                with np.load(self._ids_file(take)) as stored:
                    yield take, pictures, stored["ids"]

    def label(self, pictures: Sequence[np.ndarray], teacher: Teacher) -> list[np.ndarray]:
        return teacher(pictures, ignored=self.ignore.sized(pictures[0].shape[1::-1]))

    def _ids_file(self, take: Take) -> Path:
        return self._cache / "labels" / f"{take.name}.npz"

    def _takes_of(self, number: int, windows: int) -> list[Take]:
        if not (file := self._cache / f"takes_{number}.json").exists():
            takes = find_takes(self.open(number), number, windows)
            write_atomically(file, json.dumps([astuple(take) for take in takes]).encode())
        return [Take(number, *map(tuple, fields)) for _, *fields in json.loads(file.read_bytes())]


def scenes_of(pictures: Sequence[np.ndarray], ids: np.ndarray, ends: Sequence[int]) -> Iterator[Scene]:
    """The windows that end at these frames. Every second one is played backwards."""
    for count, end in enumerate(ends):
        places = list(range(end - WINDOW_FRAMES + 1, end + 1))[:: -1 if count % 2 else 1]
        if (ids[places[-1]] != IGNORED).any():
            yield Scene([pictures[place] for place in places], ids[places[-1]])
