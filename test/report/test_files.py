import csv
import json
from xml.etree import ElementTree

import pytest

from uav_mod.report import page
from uav_mod.report.files import report_files

PIECES = [
    (4, range(1, 31), (100, 100), (30, 0)),
    (9, range(41, 52), (100, 100), (30, 0)),
    (7, [80], (300, 300), (0, 5)),
]


def rows(files):
    return list(csv.DictReader(files["tracks.csv"].decode().splitlines()))


def test_a_row_for_each_track(review_of):
    car, blip = rows(dict(report_files(review_of(PIECES, origin=(47, 8), stamp_s=100))))
    assert (car["id"], car["ids"], blip["id"], blip["rank"], blip["speed_mps"]) == ("4", "4 9", "7", "2", "0.5")
    expected = {"first_frame": 1, "last_frame": 51, "first_time": 100, "last_time": 105, "score": 0.9, "width_px": 20}
    expected |= {"width_m": 2, "distance_m": 15, "speed_mps": 3, "x": 25, "y": -10, "lat": 46.9999, "lon": 8.00025}
    assert {name: float(car[name]) for name in expected} == pytest.approx(expected, abs=1e-7)


def test_the_maps_agree_and_put_longitude_first(review_of):
    files = dict(report_files(review_of(PIECES, origin=(47, 8), title="a<b>&\x01\udcff.mp4")))
    line, point = (feature["geometry"] for feature in json.loads(files["tracks.geojson"])["features"])
    assert (line["type"], line["coordinates"][-1], point["type"]) == ("LineString", [8.00025, 46.9999], "Point")
    kml = ElementTree.fromstring(files["tracks.kml"])
    assert kml.findtext("{*}Document/{*}name").startswith("a<b>&")
    points = kml.findtext(".//{*}LineString/{*}coordinates").split()
    assert [[float(value) for value in point.split(",")] for point in points] == line["coordinates"]


def test_a_path_across_the_date_line_stays_there(review_of):
    files = dict(report_files(review_of(PIECES, origin=(0, 179.9998))))
    longitudes = [lon for lon, _ in json.loads(files["tracks.geojson"])["features"][0]["geometry"]["coordinates"]]
    assert all(179.999 < abs(lon) <= 180 for lon in longitudes)


def test_what_is_unknown_is_empty(review_of):
    files = dict(report_files(review_of(PIECES, timed=False)))
    assert files.keys() == {"tracks.csv", "report.html"}
    assert [rows(files)[0][name] for name in ("first_time", "speed_px", "x", "distance_px")] == ["", "", "", "150.0"]


def test_pictures_give_way_to_the_size_limit_and_the_page_says_so(review_of, monkeypatch):
    review = review_of([(each, [each], (5 * each, 37 * each % 300), (0, 0)) for each in range(1, 101)])
    whole = dict(report_files(review))["report.html"]
    monkeypatch.setattr(page, "MAX_PAGE_BYTES", len(whole) // 4)
    limited = dict(report_files(review))["report.html"]
    assert len(limited) < len(whole) / 3
    assert limited.count(b'"rank":') == len(review.tracks)
    assert (b"lack some of their pictures" in limited, b"lack some" in whole) == (True, False)
