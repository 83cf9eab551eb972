"""The little of H.264's and H.265's syntax (Annex B) that it takes to find key frames and losses."""

import re

START_CODE = re.compile(b"\0\0\1")
HEADER_BYTES = 600
MOST_REORDERED_FRAMES = 16
SLICE, KEY_SLICE, SEQUENCE_PARAMETERS = 1, 5, 7
FIRST_HEVC_NON_PICTURE = 32
HEVC_KEY_PICTURES = range(16, 22)
PROFILES_WITH_CHROMA_FORMAT = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}


def unit_headers(data: bytes) -> list[int]:
    """The first byte of each NAL unit."""
    return [data[match.end()] for match in START_CODE.finditer(data, 0, len(data) - 1)]


def holds_picture(data: bytes, codec: str) -> bool:
    """Some encoders send their parameter sets in a packet of their own."""
    if codec == "h264":
        return any(SLICE <= header & 31 <= KEY_SLICE for header in unit_headers(data))
    return any(header >> 1 < FIRST_HEVC_NON_PICTURE for header in unit_headers(data))


def without_pictures(data: bytes, codec: str) -> bytes:
    units = (START_CODE.pattern + unit for unit in START_CODE.split(data)[1:])
    return b"".join(unit for unit in units if not holds_picture(unit[:5], codec))


def starts_afresh(data: bytes, codec: str) -> bool:
    """Whether decoding can begin here with nothing but the parameter sets."""
    if codec == "h264":
        return any(header & 31 == KEY_SLICE for header in unit_headers(data))
    return any(header >> 1 in HEVC_KEY_PICTURES for header in unit_headers(data))


class Bits:
    def __init__(self, data: bytes) -> None:
        data = data.replace(b"\0\0\3", b"\0\0")
        self._value, self._left = int.from_bytes(data, "big"), 8 * len(data)

    def take(self, count: int) -> int:
        """Raises ValueError past the end."""
        self._left -= count
        return (self._value >> self._left) & ((1 << count) - 1)

    def golomb(self) -> int:
        zeros = 0
        while not self.take(1):
            zeros += 1
        return (1 << zeros) - 1 + self.take(zeros)


class FrameCounter:
    """Follows H.264's frame_num, which rises by one after each reference picture (ITU-T H.264, 7.3.2.1.1 and 7.4.3)."""

    def __init__(self, parameter_sets: bytes) -> None:
        self._bits = self._plane_bits = 0
        self._last_reference: int | None = None
        self.follows_a_loss(parameter_sets)

    def follows_a_loss(self, data: bytes) -> bool:
        for match in START_CODE.finditer(data, 0, len(data) - 1):
            header, start = data[match.end()], match.end() + 1
            try:
                if header & 31 == SEQUENCE_PARAMETERS:
                    self._read_parameters(Bits(data[start : start + HEADER_BYTES]))
                elif header & 31 in (SLICE, KEY_SLICE) and self._bits:
                    return self._skips(header, Bits(data[start : start + HEADER_BYTES]))
            except ValueError:
                return True
        return False

    def _skips(self, header: int, bits: Bits) -> bool:
        for _ in ("first_mb_in_slice", "slice_type", "pic_parameter_set_id"):
            bits.golomb()
        bits.take(self._plane_bits)
        number, last = bits.take(self._bits), self._last_reference
        skips = last is not None and header & 31 != KEY_SLICE and (number - last) % (1 << self._bits) > 1
        is_reference = header >> 5 != 0
        self._last_reference = number if is_reference else number - 1
        return skips

    def _read_parameters(self, bits: Bits) -> None:
        profile, _ = bits.take(8), bits.take(16)
        bits.golomb()
        self._plane_bits = 0
        if profile in PROFILES_WITH_CHROMA_FORMAT:
            is_444 = bits.golomb() == 3
            self._plane_bits = 2 * bits.take(1) if is_444 else 0
            _depths_and_bypass = bits.golomb(), bits.golomb(), bits.take(1)
            if bits.take(1):
                for size in [16] * 6 + [64] * (6 if is_444 else 2):
                    skip_scaling_list(bits, size)
        self._bits = bits.golomb() + 4


def skip_scaling_list(bits: Bits, size: int) -> None:
    scale = 8
    for _ in range(size if bits.take(1) else 0):
        code = bits.golomb()
        scale = (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256
        if not scale:
            return
