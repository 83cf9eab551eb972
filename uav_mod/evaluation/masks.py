"""Label masks. Each data set gives the values in them its own meaning, which is worked out for a whole clip."""

import io
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from uav_mod.errors import FrameError, InputError
from uav_mod.evaluation.marks import Marks
from uav_mod.io.folder_source import read_image_file
from uav_mod.io.image_files import PNG_START, decode_file

MASK_VALUES = ("auto", "regions", "instances", "cdnet")
WHITE = 255
CDNET_SHADOW, CDNET_OUTSIDE, CDNET_UNKNOWN = 50, 85, 170
MOTS_FIRST_ID, MOTS_IGNORE = 1000, 10_000
MAX_INDEX_BESIDE_VOID = 63
"""White beside values no larger than this is DAVIS's void, and not one more object."""

# A pixel's value is its grey level, or one of these flags plus its RGB colour or its index in the palette.
_COLOUR, _INDEX = 1 << 24, 1 << 25
_VOID_COLOURS = (_INDEX + WHITE, _COLOUR + 0xE0E0C0)
_PNG_COLOUR_TYPE_AT, _PNG_PALETTE = 25, 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MaskRule:
    instances: bool = False
    """Whether each value is an object with that id. If not, each connected region is an object."""
    void: tuple[int, ...] = ()
    """Values that are not scored."""
    least: int = 1
    """Lower values are background."""

    def marks(self, values: np.ndarray) -> Marks:
        void = np.isin(values, self.void) if self.void else None
        moving = values >= self.least if void is None else (values >= self.least) & ~void
        return Marks.from_instances(values * moving, void) if self.instances else Marks.from_mask(moving, void)

    def read(self, path: Path) -> Marks:
        marks = self.marks(read_values(path))
        if marks.mask is not None and marks.mask.all():
            raise InputError(f"{path} has no black pixel: a mask's background must be 0")
        return marks


CDNET = MaskRule(void=(CDNET_OUTSIDE, CDNET_UNKNOWN), least=WHITE)
MOTS = MaskRule(instances=True, void=(MOTS_IGNORE,))


def choose_rule(files: Sequence[Path], meaning: str = "auto") -> MaskRule:
    """Reads every file, since one frame may show only some of the values."""
    if meaning == "cdnet":
        return CDNET
    values, solid = _survey(files)
    void = _void_values(values)
    objects = values - set(void)
    if meaning != "auto":
        return MaskRule(meaning == "instances", void)
    if _is_cdnet(values, files[0]):
        return CDNET
    if 2 * len(solid & objects) < len(objects) > 1:
        # Most values lie only on thin lines, so they are the soft edges of a mask that was resized or brushed.
        return MaskRule(least=(max(objects) + 1) // 2 if max(objects) < _COLOUR else 1)
    numbered = bool(void) or any(value >= _INDEX or MOTS_FIRST_ID <= value < MOTS_IGNORE for value in objects)
    if instances := numbered or len(objects) > 1:
        log.info("%s: each colour is taken as one object; for classes, give --mask-values regions", files[0].parent)
    return MaskRule(instances, void)


def _survey(files: Sequence[Path]) -> tuple[set[int], set[int]]:
    """The values other than 0, and those of them that fill 3x3 pixels somewhere."""
    values: set[int] = set()
    solid: set[int] = set()
    square = np.ones((3, 3), np.uint8)
    for file in files:
        image = read_values(file)
        values.update(present := np.unique(image[image != 0]).tolist())
        if not solid.issuperset(present):
            levels = image.astype(np.float64) if image.dtype == np.int32 else image
            flat = cv2.morphologyEx(levels, cv2.MORPH_GRADIENT, square) == 0
            solid.update(np.unique(image[flat & (image != 0)]).tolist())
    return values, solid


def _void_values(values: set[int]) -> tuple[int, ...]:
    if MOTS_IGNORE in values:
        return MOTS.void
    if WHITE in values and 0 < max(values - {WHITE}, default=0) <= MAX_INDEX_BESIDE_VOID:
        return (WHITE,)
    return tuple(value for value in _VOID_COLOURS if value in values and len(values) > 1)


def _is_cdnet(values: set[int], file: Path) -> bool:
    if values <= {WHITE} or not values <= {CDNET_SHADOW, CDNET_OUTSIDE, CDNET_UNKNOWN, WHITE}:
        return False
    if CDNET_SHADOW in values or re.fullmatch(r"gt[0-9]+", file.stem):
        return True
    if len(values) == 1 or file.suffix.lower() == ".pgm":  # BMS spreads its objects evenly over the grey levels.
        return False
    raise InputError(
        f"the grey levels {sorted(values)} in {file.parent} may be CDnet's codes or one for each object: "
        "give --mask-values cdnet or --mask-values instances"
    )


def read_values(path: Path) -> np.ndarray:
    """One number for each pixel, 0 where it is black."""
    try:
        data = read_image_file(path)
        image = decode_file(data)
    except FrameError as error:
        raise InputError(f"{path} is not a mask: {error}") from error
    if (indices := _palette_indices(data)) is not None:
        return np.where(indices, indices.astype(np.int32) + _INDEX, 0)
    if image.ndim == 2:
        return image
    blue, green, red = cv2.split(image)
    if np.array_equal(blue, green) and np.array_equal(blue, red):
        return blue
    colours = (red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue.astype(np.int32)) % _COLOUR
    return np.where(colours, colours + _COLOUR, 0)


def _palette_indices(data: bytes) -> np.ndarray | None:
    """DAVIS's ids, which OpenCV turns into colours. None unless the palette starts with black and has colours."""
    if not data.startswith(PNG_START) or data[_PNG_COLOUR_TYPE_AT] != _PNG_PALETTE:
        return None
    with Image.open(io.BytesIO(data)) as image:
        palette = np.reshape(image.getpalette() or [], (-1, 3))
        return np.asarray(image) if np.ptp(palette, axis=1).any() and not palette[0].any() else None
