"""tracks.csv, tracks.geojson and tracks.kml."""

import csv
import io
import json
import re
from typing import Any
from xml.sax.saxutils import escape

from uav_mod.report.recorder import Review
from uav_mod.report.tracks import Track

COLUMNS = (
    *("id", "rank", "first_frame", "last_frame", "first_time", "last_time", "score", "evidence", "detections"),
    *("width_px", "height_px", "distance_px", "speed_px", "width_m", "height_m", "distance_m", "speed_mps"),
    *("top_speed_mps", "first_x", "first_y", "x", "y", "first_lat", "first_lon", "lat", "lon", "ids"),
)
DEGREE_DIGITS = 7
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_KML_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<kml xmlns="http://www.opengis.net/kml/2.2"><Document><name>{name}</name>
<Style id="track"><LineStyle><color>ff1c8cff</color><width>3</width></LineStyle></Style>"""

Row = dict[str, Any]


def track_rows(review: Review) -> list[Row]:
    """By rank. What is not known is None."""
    rows = []
    for rank, track in enumerate(review.tracks, start=1):
        row = dict.fromkeys(COLUMNS) | {"rank": rank} | _picture_cells(track, review) | _ground_cells(track)
        if not review.timed:
            row |= dict.fromkeys(("first_time", "last_time", "speed_px", "speed_mps", "top_speed_mps"))
        rows.append(row)
    return rows


def _picture_cells(track: Track, review: Review) -> Row:
    return {
        "id": track.ids[0],
        "ids": " ".join(map(str, track.ids)),
        "first_frame": review.log.numbers[track.first],
        "last_frame": review.log.numbers[track.last],
        "first_time": round(review.log.stamps_s[track.first], 6),
        "last_time": round(review.log.stamps_s[track.last], 6),
        "score": round(float(track.score), 4),
        "evidence": round(float(track.evidence), 3),
        "detections": track.sightings,
        "width_px": round(track.size_px[0], 1),
        "height_px": round(track.size_px[1], 1),
        "distance_px": round(track.motion_px.distance, 1),
        "speed_px": round(float(track.motion_px.speed), 1),
    }


def _ground_cells(track: Track) -> Row:
    metres: dict[str, float] = {}
    if motion := track.motion_m:
        first, last = motion.points[[0, -1]]
        metres |= {"distance_m": motion.distance, "speed_mps": motion.speed, "top_speed_mps": motion.top_speed}
        metres |= {"first_x": first.real, "first_y": first.imag, "x": last.real, "y": last.imag}
    if track.size_m:
        metres["width_m"], metres["height_m"] = track.size_m
    cells = {name: round(float(value), 2) for name, value in metres.items()}
    if track.lon_lat is not None:
        ends = track.lon_lat[[0, -1]].round(DEGREE_DIGITS).tolist()
        (cells["first_lon"], cells["first_lat"]), (cells["lon"], cells["lat"]) = ends
    return cells


def as_csv(rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def as_geojson(review: Review, rows: list[Row]) -> bytes:
    """One feature a line. Like the placemarks, each becomes text at once, since as objects they take ten times more."""
    features = b",\n".join(map(_feature, review.tracks, rows))
    return b'{"type":"FeatureCollection","features":[\n%b\n]}\n' % features


def _feature(track: Track, row: Row) -> bytes:
    """A track with no place has no geometry."""
    points = _map_points(track)
    geometry: dict[str, Any] | None = None
    if len(points) > 1:
        geometry = {"type": "LineString", "coordinates": points}
    elif points:
        geometry = {"type": "Point", "coordinates": points[0]}
    feature = {"type": "Feature", "id": row["id"], "geometry": geometry, "properties": row}
    return json.dumps(feature, separators=(",", ":")).encode()


def as_kml(review: Review, rows: list[Row]) -> bytes:
    head = _KML_HEAD.format(name=escape(_NOT_XML.sub("\N{REPLACEMENT CHARACTER}", review.title)))
    return b"\n".join([head.encode(), *map(_placemark, review.tracks, rows), b"</Document></kml>\n"])


def _placemark(track: Track, row: Row) -> bytes:
    """It holds only numbers, so nothing needs escaping."""
    points = _map_points(track)
    data = "".join(
        f'<Data name="{name}"><value>{value}</value></Data>' for name, value in row.items() if value is not None
    )
    coordinates = "<coordinates>" + " ".join(f"{lon:.7f},{lat:.7f}" for lon, lat in points) + "</coordinates>"
    shape = ""
    if len(points) > 1:
        shape = f"<LineString><tessellate>1</tessellate>{coordinates}</LineString>"
    elif points:
        shape = f"<Point>{coordinates}</Point>"
    name = f"<name>Track {row['id']}</name><styleUrl>#track</styleUrl>"
    return f"<Placemark>{name}<ExtendedData>{data}</ExtendedData>{shape}</Placemark>".encode()


def _map_points(track: Track) -> list[list[float]]:
    return [] if track.lon_lat is None else track.lon_lat.round(DEGREE_DIGITS).tolist()
