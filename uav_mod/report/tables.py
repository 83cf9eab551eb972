"""tracks.csv, tracks.geojson and tracks.kml."""

import csv
import io
import json
import re
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from uav_mod.report.recorder import Review
from uav_mod.report.smoothing import simplified
from uav_mod.report.tracks import Track

COLUMNS = (
    *("id", "rank", "first_frame", "last_frame", "first_time", "last_time", "score", "evidence", "detections"),
    *("width_px", "height_px", "distance_px", "speed_px", "width_m", "height_m", "distance_m", "speed_mps"),
    *("top_speed_mps", "first_x", "first_y", "x", "y", "first_lat", "first_lon", "lat", "lon", "ids"),
)
MAX_MAP_POINTS = 200
DEGREE_DIGITS = 7
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")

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
    """A track with no place is a feature with no geometry."""
    features = []
    for track, row in zip(review.tracks, rows, strict=True):
        points, geometry = _map_points(track), None
        if len(points) > 1:
            geometry = {"type": "LineString", "coordinates": points}
        elif points:
            geometry = {"type": "Point", "coordinates": points[0]}
        features.append({"type": "Feature", "id": row["id"], "geometry": geometry, "properties": row})
    return json.dumps({"type": "FeatureCollection", "features": features}, separators=(",", ":")).encode()


def as_kml(review: Review, rows: list[Row]) -> bytes:
    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = SubElement(root, "Document")
    SubElement(document, "name").text = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", review.title)
    line_style = SubElement(SubElement(document, "Style", id="track"), "LineStyle")
    SubElement(line_style, "color").text = "ff1c8cff"
    SubElement(line_style, "width").text = "3"
    for track, row in zip(review.tracks, rows, strict=True):
        placemark = SubElement(document, "Placemark")
        SubElement(placemark, "name").text = f"Track {row['id']}"
        SubElement(placemark, "styleUrl").text = "#track"
        data = SubElement(placemark, "ExtendedData")
        for name, value in row.items():
            if value is not None:
                SubElement(SubElement(data, "Data", name=name), "value").text = str(value)
        if points := _map_points(track):
            shape = SubElement(placemark, "LineString" if len(points) > 1 else "Point")
            if len(points) > 1:
                SubElement(shape, "tessellate").text = "1"
            SubElement(shape, "coordinates").text = " ".join(f"{lon:.7f},{lat:.7f}" for lon, lat in points)
    indent(root, " ")
    return tostring(root, "UTF-8", xml_declaration=True)


def _map_points(track: Track) -> list[list[float]]:
    return [] if track.lon_lat is None else simplified(track.lon_lat, MAX_MAP_POINTS).round(DEGREE_DIGITS).tolist()
