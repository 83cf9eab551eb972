"""A picture that tiles a level plane for ever."""

import cv2
import numpy as np

from uav_mod.simulation.view import View

_BAND_ROWS = 24
_BACKWARDS = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Carpet:
    def __init__(self, picture: np.ndarray, period_m: float, height_m: float = 0.0) -> None:
        self._period_m, self._height_m, self._levels = period_m, height_m, [picture]
        self._repeats: dict[int, np.ndarray] = {}
        while len(self._levels[-1]) > 16:
            self._levels.append(cv2.resize(self._levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))

    def _repeated(self, number: int) -> np.ndarray:
        """OpenCV wraps round a picture's edge eight times slower than it samples inside."""
        if number not in self._repeats:
            times = max(2, 1024 // len(self._levels[number]))
            self._repeats[number] = cv2.repeat(self._levels[number], times, times)
        return self._repeats[number]

    def render(self, view: View, shift_m: float = 0.0) -> np.ndarray:
        """Each band of rows is drawn from the copy of the picture whose pixels are about as large as its own."""
        width, height = view.size
        periods_from_pixel = np.array([[1, 0, shift_m], [0, 1, 0], [0, 0, self._period_m]]) @ view.plane_from_pixel(
            self._height_m
        )
        tops = np.arange(0, height, _BAND_ROWS)
        probes = np.array([(width / 2, _BAND_ROWS / 2)]) + np.outer(tops, (0, 1))
        here, beside, below = (
            cv2.perspectiveTransform((probes + step)[None], periods_from_pixel)[0] for step in (0, (1, 0), (0, 1))
        )
        footprints = np.linalg.norm(beside - here, axis=1) ** 0.4 * np.linalg.norm(below - here, axis=1) ** 0.6
        numbers = np.clip(np.log2(footprints * len(self._levels[0]) + 1e-9) + 0.4, 0, len(self._levels) - 1).astype(int)
        image = np.empty((height, width, *self._levels[0].shape[2:]), np.uint8)
        starts = np.flatnonzero(np.diff(numbers, prepend=-1))
        for start, bottom in zip(starts, [*tops[starts[1:]], height], strict=True):
            top, side, picture = tops[start], len(self._levels[numbers[start]]), self._repeated(numbers[start])
            middle = here[min((top + bottom) // 2 // _BAND_ROWS, len(here) - 1)]
            x, y = np.rint(middle - len(picture) / side / 2) * side + 0.5
            matrix = (
                np.array([[side, 0, -x], [0, side, -y], [0, 0, 1]])
                @ periods_from_pixel
                @ [[1, 0, 0], [0, 1, top], [0, 0, 1]]
            )
            cv2.warpPerspective(picture, matrix, (width, bottom - top), image[top:bottom], _BACKWARDS, cv2.BORDER_WRAP)
        return image
