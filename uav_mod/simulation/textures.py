"""Patches of photographs, or of made-up patterns where there are none."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from uav_mod.errors import InputError
from uav_mod.simulation.rng import Rng

_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
_MOST_PHOTOS = 64
"""From one folder."""
_MOST_PHOTOS_IN_ALL = 192
_PHOTO_SIDE_PX = 2400


def fractal_noise(rng: Rng, side: int, *, roughness: float = 0.6, coarsest: int = 4) -> np.ndarray:
    """(side, side) float32 with mean 0 and deviation 1."""
    noise: np.ndarray = np.zeros((2, 2), np.float32)
    cells, strength = coarsest, 1.0
    while cells < 2 * side:
        cells = min(cells, side)
        noise = np.asarray(cv2.resize(noise, (cells, cells), interpolation=cv2.INTER_CUBIC), np.float32)
        noise += strength * rng.standard_normal((cells, cells), np.float32)
        cells, strength = 2 * cells, strength * roughness
    return (noise - noise.mean()) / (noise.std() + 1e-6)


def to_bytes(image: np.ndarray) -> np.ndarray:
    return np.clip(image, 0, 255).astype(np.uint8)


def _made_up_photo(rng: Rng, side: int = 512) -> np.ndarray:
    fields = np.where(fractal_noise(rng, side, roughness=0.45)[..., None] > 0, *_earth_colours(rng))
    photo = to_bytes(fields * (1 + 0.2 * fractal_noise(rng, side, roughness=0.9)[..., None]))
    for _ in range(rng.integers(20, 200)):
        start = rng.integers(0, side, 2)
        end = start + rng.normal(0, rng.log_uniform(1, 40), 2).astype(int)
        colour = rng.colour(30, 190, 0.12).tolist()
        cv2.line(photo, start.tolist(), end.tolist(), colour, int(rng.log_uniform(1, 6)), cv2.LINE_AA)
    return photo


def _earth_colours(rng: Rng) -> list[np.ndarray]:
    return [np.array(tint) * rng.uniform(70, 150) for tint in ((0.55, 1.0, 0.7), (0.75, 0.95, 1.05))]


@dataclass(frozen=True)
class _Library:
    surfaces: list[np.ndarray]
    towns: list[np.ndarray]
    thermal: list[np.ndarray]


def _photo_paths(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in _PHOTO_SUFFIXES)[:_MOST_PHOTOS]


def _is_grey(photo: np.ndarray) -> bool:
    return bool(np.ptp(photo[::8, ::8], axis=2).mean() < 1)


@lru_cache(maxsize=2)
def _library(folder: str) -> _Library:
    if not folder:
        return _Library([_made_up_photo(Rng(number)) for number in range(8)], [], [])
    root = Path(folder)
    if not root.is_dir():
        raise InputError(f"{folder}: no such folder of textures")
    folders = [root, *sorted(path for path in root.iterdir() if path.is_dir() and not path.name.startswith("."))]
    paths = [path for each in folders for path in _photo_paths(each)][:_MOST_PHOTOS_IN_ALL]
    if not paths:
        raise InputError(f"{folder}: holds no photographs")
    surfaces, towns, thermal = [], [], []
    for path in paths:
        photo = _read_photo(path)
        if _is_grey(photo):
            thermal.append(photo)
        elif path.parent.name == "towns":
            towns.append(photo)
        else:
            surfaces.append(photo)
    return _Library(surfaces or towns or thermal, towns, thermal)


def _read_photo(path: Path) -> np.ndarray:
    photo = cv2.imread(str(path))
    if photo is None:
        raise InputError(f"{path}: not a readable photograph")
    shrink = min(1.0, _PHOTO_SIDE_PX / max(photo.shape))
    return cv2.resize(photo, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)


class Textures:
    def __init__(self, folder: str, rng: Rng) -> None:
        library, self.rng = _library(folder), rng
        self._photos, self.towns, self.thermal = library.surfaces, library.towns, library.thermal

    def grain(self, contrast: float, side: int = 64) -> np.ndarray:
        """A grey BGRA pattern about 128, to multiply by."""
        grey = cv2.extractChannel(self.patch(side, side, contrast=contrast, colour=np.full(3, 128)), 1)
        return cv2.merge([grey, grey, grey, np.full_like(grey, 128)])

    def mosaic(self, photos: list[np.ndarray], side: int, zoom: float) -> np.ndarray:
        """A square filled with rows of whole photographs, each enlarged by `zoom`."""
        picture, top = np.empty((side, side, 3), np.uint8), 0
        while top < side:
            left, bottom = 0, side
            while left < side:
                photo = self.rng.pick(photos)
                rows, columns = np.minimum(photo.shape[:2], np.ceil(np.array([side - top, side - left]) / zoom)).astype(
                    int
                )
                y, x = self.rng.integers(np.array(photo.shape[:2]) - (rows, columns) + 1)
                size = (max(1, round(columns * zoom)), max(1, round(rows * zoom)))
                method = cv2.INTER_AREA if zoom < 0.7 else cv2.INTER_LINEAR
                piece = cv2.resize(photo[y : y + rows, x : x + columns], size, interpolation=method)
                piece = cv2.flip(piece, int(self.rng.integers(-1, 2)))[: side - top, : side - left]
                picture[top : top + piece.shape[0], left : left + piece.shape[1]] = piece
                left, bottom = left + piece.shape[1], min(bottom, top + piece.shape[0])
            top = bottom
        return picture

    def patch(self, width: int, height: int, *, contrast: float = 1.0, colour: np.ndarray | None = None) -> np.ndarray:
        """BGR. With `colour`, that is its mean."""
        rng, photo = self.rng, self.rng.pick(self._photos)
        zoom = min(rng.log_uniform(0.6, 2.0), photo.shape[1] / width, photo.shape[0] / height)
        columns, rows = max(1, int(width * zoom)), max(1, int(height * zoom))
        left, top = rng.integers(photo.shape[1] - columns + 1), rng.integers(photo.shape[0] - rows + 1)
        patch = cv2.resize(photo[top : top + rows, left : left + columns], (width, height))
        patch = cv2.flip(patch, int(rng.integers(-1, 2)))
        mean = np.array(cv2.mean(patch)[:3])
        offset = (mean if colour is None else colour) - contrast * mean
        return cv2.transform(patch, np.column_stack([contrast * np.eye(3), offset]))
