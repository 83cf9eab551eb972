"""Movers pasted on a user's own backgrounds: exact labels, in the user's light, noise and parallax."""

from typing import NamedTuple

import cv2
import numpy as np

from uav_mod.motion.sizes import rescaled, transformed
from uav_mod.simulation.bodies import KINDS
from uav_mod.simulation.canvas import Canvas
from uav_mod.simulation.daylight import Daylight, slant
from uav_mod.simulation.drawing import draw_shadow, draw_thing
from uav_mod.simulation.rng import Rng
from uav_mod.simulation.textures import Textures
from uav_mod.simulation.things import Route, Thing
from uav_mod.simulation.view import View, looking
from uav_mod.training.data.sampling import AlignedScene
from uav_mod.training.data.scenes import IGNORED, Scene
from uav_mod.training.data.takes import GAP_S

_SIZES_PX = (6, 80)
"""In working pixels."""
_RANGE_M = 200.0

_SHADOW_LENGTHS, _SHADOW_DEPTHS = (0.5, 1.4), (0.35, 0.85)
"""In the body's heights, and as the share of the light that it takes."""


class _Pose(NamedTuple):
    """A mover in one frame."""

    picture: np.ndarray
    """(H, W, C), from -1 to 1."""
    alpha: np.ndarray
    offset: np.ndarray
    """From the newest frame's."""
    lighting: tuple[np.ndarray, ...] = ()
    """Gains, less one, on the light that reaches the ground around it."""


def with_pasted_movers(scene: AlignedScene, textures: Textures, count: int, *, simulated: bool) -> Scene:
    """The simulator's bodies, or scraps of the scene itself. One in four stands, so its look gives nothing away."""
    frames, ids, rng = (
        np.array([np.atleast_3d(each) for each in scene.scene.frames[::-1]]),
        scene.ids.copy(),
        textures.rng,
    )
    motions = [np.eye(3), *rescaled(scene.clip.earlier_from_newest, *scene.clip.frame_per_work)]
    pitch, grain, shifts = rng.uniform(0.3, np.pi / 2), _grain(frames[0, ..., 0]), np.full((256, 2), np.nan)
    darkness = 1 - frames[0, ::8, ::8].mean() / 255
    for label in range(IGNORED - 1, IGNORED - 1 - count, -1):
        moves, spot = rng.happens(0.75), rng.uniform(0, 1, 2) * scene.clip.size
        size_px = rng.log_uniform(*_SIZES_PX) * scene.clip.frame_per_work[0]
        if simulated:
            poses = _body(textures, size_px, pitch, moves, sunny=not rng.happens(darkness**2))
        else:
            poses = _scrap(frames[0], rng, size_px, moves)
        shifts[label], (contrast, brightness) = poses[0].offset - poses[1].offset, _tone(frames[0], spot, size_px, rng)
        glow = (_glow(rng, size_px, shifts[label]),) if simulated and moves and rng.happens(darkness) else ()
        for step, (frame, motion, (picture, alpha, offset, lighting)) in enumerate(
            zip(frames, motions, poses, strict=True)
        ):
            centre = transformed(motion, spot + offset)
            for gain in lighting + glow:
                # Black paint of negative opacity multiplies what is under it.
                _paste(frame, np.zeros_like(gain)[..., None], -gain, centre)
            picture = picture if frame.shape[2] == 3 else picture.mean(axis=2, keepdims=True)
            noise = grain * rng.standard_normal((*alpha.shape, 1), np.float32)
            region, cover = _paste(frame, picture * contrast + brightness + noise, alpha, centre)
            if step == 0:
                ids[region][cover > 0.5] = label * moves
    return Scene(frames[::-1] if frames.shape[3] == 3 else frames[::-1, ..., 0], ids, shifts)


def _scrap(frame: np.ndarray, rng: Rng, size_px: float, moves: bool) -> list[_Pose]:
    """The least that an object is: a solid patch that slides steadily, most often along its length."""
    side, heading, zoom = int(1.7 * size_px) + 8, rng.uniform(0, 360), rng.log_uniform(0.3, 3)
    spot = rng.uniform(0, 1, 2) * frame.shape[1::-1]
    patch = cv2.getRectSubPix(frame, (int(side * zoom) + 1,) * 2, spot.tolist(), patchType=cv2.CV_32F)
    picture = np.tanh((np.atleast_3d(cv2.resize(patch, (side, side))) - patch.mean()) / (patch.std() + 8))
    picture *= rng.log_uniform(0.02, 0.6) if rng.happens(0.5) else 1
    corners = cv2.boxPoints(((side / 2, side / 2), (size_px, size_px * rng.log_uniform(0.18, 0.8)), heading))
    points = np.repeat(corners, 2, axis=0) + rng.normal(0, 0.03 * size_px, (8, 2))
    alpha = cv2.fillConvexPoly(
        np.zeros((side, side), np.float32), cv2.convexHull(np.rint(points).astype(np.int32)), (1,)
    )
    course = np.radians(heading + rng.normal(0, 60 if rng.happens(0.2) else 5))
    shift = moves * max(1.2, size_px * rng.log_uniform(0.02, 0.4)) * np.array([np.cos(course), np.sin(course)])
    paint = rng.normal(0, rng.log_uniform(0.03, 0.6), picture.shape[2]).astype(np.float32)
    return [_Pose(picture + paint, alpha, step * shift) for step in range(4)]


def _body(textures: Textures, size_px: float, pitch: float, moves: bool, *, sunny: bool) -> list[_Pose]:
    """Without its shadow, the networks would learn that in this footage all that moves is a body."""
    rng = textures.rng
    kind = rng.pick(KINDS, [kind.share for kind in KINDS])
    scale, side, rotation = size_px / kind.size_m, int(3 * size_px) + 8, looking(0, pitch, 0)
    speed = max(rng.log_uniform(*kind.speeds_mps), 10 / scale / np.sin(pitch))
    route = Route(
        rng,
        through_m=np.zeros(2),
        at_s=3 * GAP_S,
        heading=rng.uniform(0, 2 * np.pi),
        speed_mps=speed,
        turn_rate=0,
        stops=False,
        seconds=1,
    )
    thing, poses = Thing(kind.make(textures), np.zeros(2), route=route, mover_id=1), []
    bearing, depth = rng.uniform(0, 2 * np.pi), rng.uniform(*_SHADOW_DEPTHS)
    sun = Daylight(slant(bearing, rng.uniform(*_SHADOW_LENGTHS)), np.full(3, depth), blur_px=0)
    for step in range(4):
        time_s = (3 - step * moves) * GAP_S
        place = np.append(route.position(time_s), 0)
        view = View(place - _RANGE_M * rotation[:, 2], rotation, scale * _RANGE_M, (side, side))
        canvas, shadow = Canvas(np.full((side, side, 4), 128, np.uint8)), np.zeros((side, side), np.uint8)
        points_m = thing.points(time_s)
        draw_thing(canvas, thing, points_m, view)
        draw_shadow(shadow, thing.shape, sun.on_ground(points_m), view)
        picture = canvas.image[..., :3].astype(np.float32) / 128 - 1
        shade = (shadow * np.float32(-depth / 255),) if sunny else ()
        poses.append(_Pose(picture, canvas.ids.astype(np.float32), (place @ rotation)[:2] * scale, shade))
    return poses


def _glow(rng: Rng, size_px: float, travel: np.ndarray) -> np.ndarray:
    """Light that a mover throws ahead, as a gain less one. It moves too, but is no part of the mover."""
    reach, ahead = size_px * rng.uniform(0.8, 2.5), travel / (np.hypot(*travel) + 1e-6)
    half = int(0.6 * size_px + reach) + 2
    y, x = np.mgrid[-half:half, -half:half]
    along = np.clip((x * ahead[0] + y * ahead[1] - rng.uniform(0.3, 0.6) * size_px) / reach, 0, 1)
    across = (x * ahead[1] - y * ahead[0]) / (0.1 * size_px + rng.uniform(0.1, 0.3) * reach * along)
    gain = rng.log_uniform(1, 6) * np.minimum(rng.uniform(3, 12) * along, 1) * (1 - along) ** 1.5
    return (gain * np.exp(-(across**2))).astype(np.float32)


def _grain(frame: np.ndarray) -> float:
    """Noise that is left as strong as the frame's own once pasting has blurred it."""
    return 3.5 * float(np.median(np.abs(frame - cv2.GaussianBlur(frame.astype(np.float32), (5, 5), 1))))


def _tone(frame: np.ndarray, spot: np.ndarray, size_px: float, rng: Rng) -> tuple[float, float]:
    """Contrast and brightness that suit the surroundings."""
    around = cv2.getRectSubPix(frame, (int(4 * size_px),) * 2, spot.tolist())
    mean, spread = float(around.mean()), float(around.std())
    return rng.log_uniform(0.25, 1.0) * mean + spread, mean + rng.normal(0, spread + 0.15 * mean)


def _paste(
    frame: np.ndarray, picture: np.ndarray, alpha: np.ndarray, centre: np.ndarray
) -> tuple[tuple[slice, slice], np.ndarray]:
    corner = centre - len(picture) / 2
    left, top = np.clip(corner, 0, np.array(frame.shape[1::-1]) - 1).astype(int).tolist()
    region = np.s_[top : top + len(picture), left : left + len(picture)]
    shift, size = np.column_stack([np.eye(2), corner - (left, top)]), frame[region].shape[1::-1]
    paint, cover = (
        cv2.GaussianBlur(cv2.warpAffine(layer, shift, size), (5, 5), 0.7)
        for layer in (picture * alpha[..., None], alpha)
    )
    frame[region] = np.clip(np.atleast_3d(paint) + (1 - cover[..., None]) * frame[region] + 0.5, 0, 255)
    return region, cover
