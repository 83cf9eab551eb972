"""What follows the lens: blur, colour, exposure, noise, sharpening, burnt-in text and compression."""

from fractions import Fraction

import av
import cv2
import numpy as np

from uav_mod.simulation.overlay import Overlay
from uav_mod.simulation.rng import Rng
from uav_mod.simulation.settings import FlightSettings
from uav_mod.simulation.textures import to_bytes


class Sensor:
    """Holds the state of a video encoder, so it takes one flight's frames in order."""

    def __init__(self, settings: FlightSettings, look: str, rng: Rng) -> None:
        self._rng, self._settings, clean = rng, settings, settings.lens == "clean"
        self._blur_px = 0.4 if clean else rng.log_uniform(0.3, rng.pick((0.7, 1.3)))
        self._shutter_s = 0 if clean else rng.log_uniform(0.001, 0.025 if look == "night" else 0.012)
        self._sharpening = 0 if clean else rng.uniform(0, 1.2) * rng.happens(0.5)
        self._contrast = 1 if clean else rng.log_uniform(0.8, 1.25)
        self._pivot = 0 if look == "night" else 60
        self._flicker = 0 if clean else rng.log_uniform(0.001, 0.02)
        self._step_s = rng.uniform(0, settings.seconds)
        self._step_gain = rng.log_uniform(0.7, 1.4) if not clean and rng.happens(0.1) else 1.0
        sigma = 1.5 if clean else rng.log_uniform(0.6, 4 if look == "day" else 7)
        shape = (settings.height + 64, settings.width + 64)
        self._noise = cv2.cvtColor(
            (128 + sigma * rng.standard_normal(shape, np.float32)).astype(np.uint8), cv2.COLOR_GRAY2BGR
        )
        # A thermal array's columns differ, in a pattern that stays put.
        stripes = 128 + rng.normal(0, rng.uniform(0, 1.5), (1, settings.width, 1)) * (look == "thermal")
        self._stripes = np.tile(np.rint(stripes).astype(np.uint8), (settings.height, 1, 3))
        self._black_hot = look == "thermal" and rng.happens(0.3)
        self.overlay = Overlay((settings.width, settings.height), rng) if settings.overlay else None
        self._codec = _Codec(settings, int(rng.uniform(17, 33))) if not clean and rng.happens(0.85) else None
        self._grade = None if clean else _Grade(look, rng, bright=settings.low_sun and look == "day")

    def record(self, image: np.ndarray, time_s: float, ground_flow_px_s: np.ndarray) -> np.ndarray:
        """BGRA in, BGR out."""
        image = self._blurred(cv2.cvtColor(image, cv2.COLOR_BGRA2BGR), ground_flow_px_s * self._shutter_s)
        if self._grade is not None:
            image = self._grade(image)
        gain = (
            self._contrast
            * (1 + self._rng.normal(0, self._flicker))
            * (self._step_gain if time_s > self._step_s else 1)
        )
        top, left = self._rng.integers(64, size=2)
        noise = self._noise[top : top + image.shape[0], left : left + image.shape[1]]
        image = cv2.addWeighted(image, gain, noise, 1, self._pivot * (1 - self._contrast) - 128)
        image = cv2.addWeighted(image, 1, self._stripes, 1, -128)
        if self._sharpening:
            image = cv2.addWeighted(image, 1 + self._sharpening, cv2.blur(image, (3, 3)), -self._sharpening, 0)
        if self._black_hot:
            image = 255 - image
        if self.overlay is not None:
            self.overlay.draw(image, time_s)
        return image if self._codec is None else self._codec.round_trip(image)

    def _blurred(self, image: np.ndarray, smear_px: np.ndarray) -> np.ndarray:
        across, down = np.hypot(self._blur_px, np.minimum(np.abs(smear_px), 8) / np.sqrt(12))
        return cv2.GaussianBlur(image, (0, 0), across, sigmaY=down)


class _Grade:
    """A camera's colour: saturation, white balance, haze, and a tone curve that may crush or blow out."""

    def __init__(self, look: str, rng: Rng, *, bright: bool) -> None:
        saturation = rng.log_uniform(0.55, 1.45)
        self._mix = saturation * np.eye(3) + (1 - saturation) * np.array([[0.114, 0.587, 0.299]])
        warmth, tint = rng.normal(0, (0.045, 0.015)) * (look != "thermal")
        exposure = rng.log_uniform(0.8, 1.15) if rng.happens(0.8) else rng.log_uniform(0.55, 1.6)
        exposure = rng.log_uniform(1.0, 1.6) if bright else exposure
        levels = np.linspace(0, 1, 256)[:, None] * exposure * (1 - warmth, 1 + tint, 1 + warmth)
        levels = np.minimum(levels, 1) ** rng.log_uniform(0.8, 1.25)
        levels += rng.uniform(-0.15, 0.8) * (look != "night") * (levels**2 * (3 - 2 * levels) - levels)
        haze = rng.uniform(0, 0.3) * (look == "day" and rng.happens(0.3))
        self._curve = to_bytes(255 * (1 - haze) * levels + haze * np.array([215, 205, 195]) + 0.5)[None]

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return cv2.LUT(cv2.transform(image, self._mix), self._curve)


class _Codec:
    """H.264, there and back, with no delay."""

    def __init__(self, settings: FlightSettings, quality: int) -> None:
        self._encoder = av.CodecContext.create("libx264", "w")
        self._encoder.width, self._encoder.height = (side + -side % 4 for side in (settings.width, settings.height))
        self._encoder.pix_fmt = "yuv420p"
        self._encoder.time_base, self._encoder.thread_count = Fraction(1, 30), 1
        self._encoder.options = {"qp": str(quality), "preset": "superfast", "tune": "zerolatency"}
        self._decoder = av.CodecContext.create("h264", "r")
        self._decoder.thread_count = 1

    def round_trip(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        planes: np.ndarray = cv2.cvtColor(
            cv2.copyMakeBorder(image, 0, -height % 4, 0, -width % 4, cv2.BORDER_REPLICATE), cv2.COLOR_BGR2YUV_I420
        )
        (packet,) = self._encoder.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p"))
        (frame,) = self._decoder.decode(packet)
        return np.ascontiguousarray(cv2.cvtColor(frame.to_ndarray(), cv2.COLOR_YUV2BGR_I420)[:height, :width])
