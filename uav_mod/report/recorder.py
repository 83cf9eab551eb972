"""Collects a flight's results frame by frame, and turns them into a `Review`."""

from dataclasses import dataclass

from uav_mod.io.frames import Frame
from uav_mod.report.flight_log import FlightLog
from uav_mod.report.pictures import Pictures, Shot, Strip
from uav_mod.report.pieces import Piece
from uav_mod.report.tracks import Track, ranked_tracks
from uav_mod.results import Result


@dataclass(frozen=True)
class Review:
    title: str
    timed: bool
    """False if nothing states the time, which leaves every time and speed unknown."""
    complete: bool
    """False if the run ended before the input did."""
    log: FlightLog
    tracks: list[Track]
    pictures: Pictures

    def shot(self, track: Track) -> Shot:
        return max((self.pictures.shots[each] for each in track.ids), key=lambda shot: shot.quality)

    def strip(self, track: Track) -> Strip:
        best_first = sorted(track.ids, key=lambda each: -self.pictures.shots[each].quality)
        return max((self.pictures.strips[each] for each in best_first), key=lambda strip: len(strip.centres))


class Recorder:
    def __init__(self, fps: float) -> None:
        self.log = FlightLog(fps)
        self._pieces: dict[int, Piece] = {}
        self._pictures = Pictures()
        self._in_view: set[int] = set()

    def add(self, frame: Frame, result: Result) -> None:
        self.log.add(frame, result)
        index, time_s = len(self.log.numbers) - 1, self.log.times_s[-1]
        for found in result.objects:
            if found.track_id not in self._pieces:
                self._pieces[found.track_id] = Piece(found.track_id, time_s)
            self._pieces[found.track_id].add(index, time_s, found, frame.camera)
        self._keep_last_sightings({found.track_id for found in result.objects})
        self._pictures.add(frame, result, time_s)

    def review(self, title: str, timed: bool = True, complete: bool = True) -> Review:
        """No frame may be added afterwards."""
        self._keep_last_sightings(set())
        self._pictures.finish()
        tracks = ranked_tracks(list(self._pieces.values()), self.log)
        self._pieces.clear()
        return Review(title, timed, complete, self.log, tracks, self._pictures)

    def _keep_last_sightings(self, in_view: set[int]) -> None:
        for track_id in self._in_view - in_view:
            self._pieces[track_id].flush()
        self._in_view = in_view
