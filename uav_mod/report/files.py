"""The files that `uav-mod detect --report` adds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from uav_mod.io.result_folder import Output, Run, Write
from uav_mod.report.page import as_page
from uav_mod.report.recorder import Recorder, Review
from uav_mod.report.tables import as_csv, as_geojson, as_kml, track_rows

CSV, GEOJSON, KML, PAGE = "tracks.csv", "tracks.geojson", "tracks.kml", "report.html"


def report_files(review: Review) -> Iterator[tuple[str, bytes]]:
    """Names and contents, one in memory at a time."""
    rows, has_places = track_rows(review), any(track.lon_lat is not None for track in review.tracks)
    yield CSV, as_csv(rows)
    if has_places:
        yield GEOJSON, as_geojson(review, rows)
        yield KML, as_kml(review, rows)
    yield PAGE, as_page(review, rows, [CSV, GEOJSON, KML] if has_places else [CSV])


def report_output(title: str, on_review: Callable[[Review], object] = id) -> Output:
    """A run that ends early still gets the report of the frames that it saw."""

    @contextmanager
    def open_report(run: Run) -> Iterator[Write]:
        recorder, complete = Recorder(run.source.fps), False
        try:
            yield recorder.add
            complete = True
        finally:
            if recorder.log.numbers:
                review = recorder.review(title, run.source.timed, complete)
                for name, content in report_files(review):
                    run.folder.write(name, content)
                on_review(review)

    return Output((CSV, GEOJSON, KML, PAGE), open_report)
