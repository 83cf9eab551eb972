"""A camera as the calibration tools of ROS and OpenCV save it."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from uav_mod.errors import InputError
from uav_mod.ground.camera import Camera
from uav_mod.text_files import read_text

MAX_CALIBRATION_BYTES = 2**20
# The other names are those of a CameraInfo that was echoed into a file, and of the INI form.
_OTHER_NAMES = {
    "width": "image_width",
    "height": "image_height",
    "k": "camera_matrix",
    "d": "distortion_coefficients",
    "distortion": "distortion_coefficients",
    "p": "projection_matrix",
    "projection": "projection_matrix",
}
_INI_ENTRY = re.compile(r"^ *([a-z][a-z ]*?) *\n((?:[-+.\d\s]|(?<=\d)e)+)", re.MULTILINE | re.IGNORECASE)


def read_camera(path: Path | str, *, rectified: bool = False) -> Camera:
    """Reads ROS's YAML and INI forms, and OpenCV's YAML. `rectified` is for images whose distortion is taken out."""
    entries = _read_entries(Path(path))
    try:
        size = int(entries["image_width"]), int(entries["image_height"])
        if rectified:
            camera = Camera(*size, _numbers(entries["projection_matrix"]).reshape(3, 4)[:, :3])
        else:
            matrix, distortion = _numbers(entries["camera_matrix"]), _numbers(entries["distortion_coefficients"])
            camera = Camera(*size, matrix, distortion, _model(entries, distortion))
        roi = [int(dict(entries.get("roi", {})).get(name, 0)) for name in ("x_offset", "y_offset", "width", "height")]
        return camera.as_sent(roi, int(entries.get("binning_x", 0)), int(entries.get("binning_y", 0)))
    except KeyError as error:
        kind = "calibration of rectified images" if rectified else "camera calibration"
        raise InputError(f"{path} is not a ROS or OpenCV {kind}: it has no {error}") from error
    except (TypeError, ValueError) as error:
        raise InputError(f"{path}: {error}") from error


def write_camera(path: Path | str, camera: Camera) -> None:
    entries = {
        "image_width": int(camera.width),
        "image_height": int(camera.height),
        "camera_name": "camera",
        "camera_matrix": _entry(camera.matrix),
        "distortion_model": camera.model,
        "distortion_coefficients": _entry(camera.distortion[None]),
        "rectification_matrix": _entry(np.eye(3)),
        "projection_matrix": _entry(camera.matrix @ np.eye(3, 4)),
    }
    Path(path).write_text(yaml.safe_dump(entries, sort_keys=False, default_flow_style=None), encoding="utf-8")


def _read_entries(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_CALIBRATION_BYTES).expandtabs(2)
    is_ini = re.search(r"^ *\[image\]", text, re.MULTILINE | re.IGNORECASE)
    pairs = _ini_entries(text) if is_ini else _yaml_entries(path, text)
    pairs = [(_OTHER_NAMES.get(name.lower(), name.lower()), value) for name, value in pairs]
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise InputError(f"{path} gives {name} twice: keep the one for this camera")
    return dict(pairs)


def _ini_entries(text: str) -> list[tuple[str, Any]]:
    pairs: list[tuple[str, Any]] = []
    for name, numbers in _INI_ENTRY.findall(re.sub(r"[#;].*", "", text)):
        values = numbers.split()
        pairs.append((name.replace(" ", "_"), values[0] if len(values) == 1 else values))
        # The form names no model. ROS's calibrator writes four coefficients only for a fisheye.
        if name.lower() == "distortion":
            pairs.append(("distortion_model", {4: "equidistant", 8: "rational_polynomial"}.get(len(values))))
    return pairs


def _yaml_entries(path: Path, text: str) -> list[tuple[str, Any]]:
    # OpenCV's first line is not valid YAML. BaseLoader keeps every value as text, and passes over OpenCV's tags.
    text = text.replace("%YAML:1.0", "", 1)
    try:
        documents = [document for document in yaml.load_all(text, yaml.BaseLoader) if document]
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if len(documents) > 1:
        raise InputError(f"{path} holds {len(documents)} documents: keep the one for this camera")
    entries = documents[0] if documents and isinstance(documents[0], dict) else {}
    # The loader lets a repeated name replace the first.
    counts = Counter(re.findall(r"^(\w+):", text, re.MULTILINE))
    return [pair for pair in entries.items() for _ in range(max(counts[pair[0]], 1))]


def _model(entries: dict[str, Any], distortion: np.ndarray) -> str:
    if "fisheye_model" in entries:
        return "plumb_bob" if str(entries["fisheye_model"]).lower() in ("0", "false") else "equidistant"
    if not entries.get("distortion_model") and distortion.size == 4 and distortion.any():
        raise ValueError("four coefficients may be a fisheye's or not: add distortion_model: equidistant or plumb_bob")
    return entries.get("distortion_model") or "plumb_bob"


def _numbers(entry: Any) -> np.ndarray:
    values = entry["data"] if isinstance(entry, dict) else entry
    if not isinstance(values, list):
        raise TypeError("a matrix's data must be a list of numbers")
    return np.array([float(value) for value in values])


def _entry(matrix: np.ndarray) -> dict[str, Any]:
    return {"rows": matrix.shape[0], "cols": matrix.shape[1], "data": matrix.ravel().tolist()}
