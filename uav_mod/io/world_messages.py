"""Builds the outputs that are in the world frame: 3D detections, markers, and fixes for a map."""

import colorsys
import math
from collections import deque
from itertools import pairwise
from typing import Any

import numpy as np

from uav_mod.io.messages import MessageBuilder
from uav_mod.results import GroundState, MovingObject, Result

WORLD_OUTPUT_TYPES = {
    "detections_3d": "vision_msgs/msg/Detection3DArray",
    "markers": "visualization_msgs/msg/MarkerArray",
    "fixes": "sensor_msgs/msg/NavSatFix",
}

TRAIL_POINTS, TRAIL_STEP_S = 12, 0.4
VELOCITY_AHEAD_S = 1.0
PLACE_SIZE_M, LINE_WIDTH_M, TEXT_HEIGHT_M = 1.5, 0.25, 2.0
MARKER_LIFETIME_S = 2
HIDDEN_OPACITY = 0.35
# Of visualization_msgs/Marker, NavSatStatus and NavSatFix.
_LINE_LIST, _SPHERE_LIST, _TEXT = 5, 7, 9
_ADD, _DELETE_ALL = 0, 3
_STATUS_FIX, _COVARIANCE_APPROXIMATED = 0, 1
_GOLDEN_TURN = 0.618


class WorldMessages:
    def __init__(self, builder: MessageBuilder) -> None:
        self._builder, self._make = builder, builder.make
        self._trails: dict[int, deque[tuple[float, Any]]] = {}

    def outputs(self, name: str, result: Result, stamp: Any, world_frame_id: str) -> list[Any]:
        """The messages of one of WORLD_OUTPUT_TYPES for a result: none if there is no world frame."""
        if not world_frame_id:
            return []
        header = self._make("std_msgs/msg/Header", stamp=stamp, frame_id=world_frame_id)
        measured = [(found, found.ground) for found in result.objects if found.ground]
        if name == "detections_3d":
            detections = [self._detection(found, ground, header) for found, ground in measured]
            return [self._make(WORLD_OUTPUT_TYPES[name], header=header, detections=detections)]
        if name == "fixes":
            return [self._fix(found, ground, stamp) for found, ground in measured if ground.lat is not None]
        predicted = [(found, found.ground) for found in result.predicted if found.ground]
        return [self._make(WORLD_OUTPUT_TYPES[name], markers=self._markers(measured + predicted, result.stamp, header))]

    def _detection(self, found: MovingObject, ground: GroundState, header: Any) -> Any:
        located = self._builder.hypothesis(found.score, ground.position_m, ground.position_covariance)
        size = self._builder.xyz("Vector3", [ground.size_m] * 3)
        box = self._make("vision_msgs/msg/BoundingBox3D", center=located.pose.pose, size=size)
        return self._make(
            "vision_msgs/msg/Detection3D", header=header, results=[located], bbox=box, id=str(found.track_id)
        )

    def _fix(self, found: MovingObject, ground: GroundState, stamp: Any) -> Any:
        return self._make(
            WORLD_OUTPUT_TYPES["fixes"],
            header=self._make("std_msgs/msg/Header", stamp=stamp, frame_id=f"object_{found.track_id}"),
            status=self._make("sensor_msgs/msg/NavSatStatus", status=_STATUS_FIX, service=0),
            latitude=ground.lat,
            longitude=ground.lon,
            altitude=math.nan,
            position_covariance=np.array(ground.position_covariance, float).ravel(),
            position_covariance_type=_COVARIANCE_APPROXIMATED,
        )

    def _markers(self, located: list[tuple[MovingObject, GroundState]], stamp_s: float, header: Any) -> list[Any]:
        """Places, velocities and trails are one marker each, because a marker is slow to make."""
        self._trails = {
            found.track_id: self._trails.get(found.track_id, deque(maxlen=TRAIL_POINTS)) for found, _ in located
        }
        marker = _MarkerMaker(self._builder, header)
        places, velocities, trails, labels = [], [], [], []
        for found, ground in located:
            colour, place = self._colour(found), self._builder.xyz("Point", ground.position_m)
            ahead = self._builder.xyz("Point", ground.position_m + VELOCITY_AHEAD_S * ground.velocity_mps)
            places.append((place, colour))
            velocities += [(place, colour), (ahead, colour)]
            trails += [(point, colour) for point in self._trail(found.track_id, stamp_s, place)]
            labels.append(marker.label(found.track_id, ground, colour))
        lists = [
            marker.points("places", _SPHERE_LIST, PLACE_SIZE_M, places),
            marker.points("velocities", _LINE_LIST, LINE_WIDTH_M, velocities),
            marker.points("trails", _LINE_LIST, LINE_WIDTH_M / 2, trails),
        ]
        return [marker.clear(), *(each for each in lists if each.points), *labels]

    def _trail(self, track_id: int, stamp_s: float, place: Any) -> list[Any]:
        """The two ends of each piece."""
        trail = self._trails[track_id]
        line = [point for _, point in trail] + [place]
        if not trail or abs(stamp_s - trail[-1][0]) >= TRAIL_STEP_S:
            trail.append((stamp_s, place))
        return [point for piece in pairwise(line) for point in piece]

    def _colour(self, found: MovingObject) -> Any:
        red, green, blue = colorsys.hsv_to_rgb(found.track_id * _GOLDEN_TURN % 1, 0.8, 1.0)
        return self._make("std_msgs/msg/ColorRGBA", r=red, g=green, b=blue, a=1.0 if found.measured else HIDDEN_OPACITY)


class _MarkerMaker:
    """Fills in what the markers of one frame share."""

    def __init__(self, builder: MessageBuilder, header: Any) -> None:
        self._builder, make, no_bytes = builder, builder.make, builder.as_bytes(np.zeros(0, np.uint8))
        self._shared = {
            "header": header,
            "ns": "",
            "id": 0,
            "type": 0,
            "action": _ADD,
            "pose": builder.pose((0, 0, 0)),
            "scale": builder.xyz("Vector3", [TEXT_HEIGHT_M] * 3),
            "color": make("std_msgs/msg/ColorRGBA", r=1.0, g=1.0, b=1.0, a=1.0),
            "lifetime": make("builtin_interfaces/msg/Duration", sec=MARKER_LIFETIME_S, nanosec=0),
            "frame_locked": False,
            "points": [],
            "colors": [],
            "texture_resource": "",
            "texture": make("sensor_msgs/msg/CompressedImage", header=header, format="", data=no_bytes),
            "uv_coordinates": [],
            "text": "",
            "mesh_resource": "",
            "mesh_file": make("visualization_msgs/msg/MeshFile", filename="", data=no_bytes),
            "mesh_use_embedded_materials": False,
        }

    def clear(self) -> Any:
        return self._marker(action=_DELETE_ALL)

    def points(self, name: str, kind: int, size_m: float, coloured: list[tuple[Any, Any]]) -> Any:
        scale = self._builder.xyz("Vector3", [size_m] * 3 if kind == _SPHERE_LIST else (size_m, 0, 0))
        points, colours = [point for point, _ in coloured], [colour for _, colour in coloured]
        return self._marker(ns=name, type=kind, scale=scale, points=points, colors=colours)

    def label(self, track_id: int, ground: GroundState, colour: Any) -> Any:
        above = self._builder.pose(ground.position_m + np.array([0, 0, PLACE_SIZE_M + TEXT_HEIGHT_M]))
        return self._marker(ns="ids", id=track_id % 2**31, type=_TEXT, pose=above, color=colour, text=str(track_id))

    def _marker(self, **fields: Any) -> Any:
        return self._builder.make("visualization_msgs/msg/Marker", **self._shared | fields)
