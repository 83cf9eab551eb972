"""Writes masks as PNG files of one bit per pixel, which OpenCV reads as 0 and 255."""

import struct
import zlib
from pathlib import Path

import numpy as np

from uav_mod.io.image_files import PNG_START


def write_mask(folder: Path, frame_number: int, mask: np.ndarray) -> None:
    (folder / mask_name(frame_number)).write_bytes(encode_mask(mask))


def mask_name(frame_number: int) -> str:
    return f"{frame_number:06d}.png"


def encode_mask(mask: np.ndarray) -> bytes:
    """cv2.imencode takes several times as long, even for one bit, and would be the slowest part of `detect`."""
    height, width = mask.shape
    rows = np.insert(np.packbits(mask, axis=1), 0, 0, axis=1)  # Each row starts with its filter type: none.
    header = struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0)
    return PNG_START + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows.tobytes(), 1)) + chunk(b"IEND", b"")


def chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
