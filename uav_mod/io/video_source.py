"""Frames from a video file, with the stamps and the rotation that the file gives."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from uav_mod.errors import FrameError
from uav_mod.io.frames import DEFAULT_FPS, WHOLE, CutShortError, Frame, Source, Span
from uav_mod.io.nal_units import MOST_REORDERED_FRAMES
from uav_mod.io.stamps import evenly
from uav_mod.io.video_decoder import Decoder, Picture
from uav_mod.io.video_files import main_stream, open_video, probe_timing
from uav_mod.io.video_pictures import pixels_of


class VideoSource(Source):
    def __init__(self, path: Path, fps: float | None = None, span: Span = WHOLE) -> None:
        with open_video(path) as container:
            stream = main_stream(container)
            self._reorders = stream.codec_context.has_b_frames
            self._timing = timing = probe_timing(container)
            count = stream.frames
            if container.format.name == "avi" and timing.period_s and stream.time_base:
                count = round(count * stream.time_base / timing.period_s)  # AVI counts its empty slots too.
        self._period_s = timing.period_s or 1 / DEFAULT_FPS
        super().__init__(path, count or None, fps or round(1 / self._period_s, 3), span)
        self.timed = bool(fps or timing.period_s)
        self._uses_stamps = not fps and timing.first_s is not None
        self._numbers_by_time = timing.has_gaps_for_losses or (timing.is_constant and span.start_s > 0)

    def _read(self) -> Iterator[Frame]:
        with open_video(self.path) as container:
            decoder = Decoder(container, self._timing)
            last_number = None
            for number, stamp_s, picture in self._numbered(self._pictures(decoder)):
                if self.span.is_over(stamp_s):
                    return
                if not self.span.has_begun(stamp_s):
                    continue
                if last_number and number > last_number + 1:
                    self.drop(
                        last_number + 1,
                        FrameError("it is missing from the file, or needs a frame that is"),
                        number - last_number - 1,
                    )
                last_number = number
                if picture.pixels.is_corrupt:
                    self.drop(number, FrameError("its data is damaged"))
                else:
                    yield Frame(number, stamp_s, pixels_of(picture.pixels))
            if damage := decoder.damage():
                raise CutShortError(f"{self.path} is cut short or damaged: {damage}")

    def _pictures(self, decoder: Decoder) -> Iterator[Picture]:
        start_s, first_s = self.span.start_s, self._timing.first_s
        # With no stamps, pictures that are stored out of order can be counted only by decoding them.
        if not start_s or (first_s is None and self._reorders):
            return decoder.pictures()
        if first_s is not None and self._uses_stamps:
            return decoder.pictures(from_s=first_s + start_s)
        if first_s is not None and self._numbers_by_time:
            return decoder.pictures(from_s=first_s + start_s * self.fps * self._period_s)
        margin = MOST_REORDERED_FRAMES if self._reorders else 0
        return decoder.pictures(from_place=max(0, int(start_s * self.fps) - margin))

    def _numbered(self, pictures: Iterator[Picture]) -> Iterator[tuple[int, float, Picture]]:
        number, last_s = 0, -self._period_s
        for picture, time_s in evenly(self._timed(pictures), is_repeat):
            periods = max(1, round((time_s - last_s) / self._period_s))
            number, last_s = number + periods if self._numbers_by_time else picture.place, time_s
            yield number, time_s if self._uses_stamps else (number - 1) / self.fps, picture

    def _timed(self, pictures: Iterator[Picture]) -> Iterator[tuple[Picture, float]]:
        time_s = -self._period_s
        for picture in pictures:
            time_s = time_s + self._period_s if picture.time_s is None else picture.time_s - (self._timing.first_s or 0)
            yield picture, time_s


def is_repeat(first: Picture, second: Picture) -> bool:
    return np.array_equal(pixels_of(first.pixels), pixels_of(second.pixels))
