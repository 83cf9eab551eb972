import cv2
import numpy as np
import pytest

from uav_mod.imageops.dis import DisTileFlow
from uav_mod.training.data.layers import fit_layers
from uav_mod.training.data.priors import Verdict, judge

OBJECT = np.s_[17:31, 14:34]
HOVER, FLYING_DOWN_THE_IMAGE = np.zeros(4), np.array([0, 30.0, 0, 1])


def layers_of(shift, seed=0):
    """A patterned object on a fainter ground. `shift` is to the frame before."""
    rng = np.random.default_rng(seed)
    ground, pattern = (cv2.GaussianBlur(rng.normal(0, 1, (48, 48)), None, 1.2) for _ in range(2))
    body = np.zeros((48, 48))
    body[OBJECT] = 1
    frames = []
    for step in range(4):
        cover, paint = (np.roll(each, step * np.array(shift[::-1]), (0, 1)) for each in (body, 180 + 130 * pattern))
        frames.append(np.where(cover, paint, 90 + 30 * ground) + rng.normal(0, 1, (48, 48)))
    tile = np.clip(frames, 0, 255).astype(np.uint8)
    return fit_layers(tile, DisTileFlow()(tile[None])[0]), body > 0


@pytest.mark.parametrize(("shift", "geometry"), [((0, 2), HOVER), ((-3, 1), FLYING_DOWN_THE_IMAGE)])
@pytest.mark.parametrize("seed", range(3))
def test_a_mover_is_found_with_its_velocity_and_outline(shift, geometry, seed):
    layers, truth = layers_of(shift, seed)
    assert judge(layers, geometry) is Verdict.MOVES
    assert layers.velocity == pytest.approx(shift, abs=0.35)
    assert (layers.mask & truth).sum() > 0.6 * (layers.mask | truth).sum()


def test_what_parallax_explains_is_ground():
    assert judge(layers_of((0, 2))[0], FLYING_DOWN_THE_IMAGE) is Verdict.STANDS


def test_noise_is_ground():
    assert judge(layers_of((0, 0))[0], HOVER) is Verdict.STANDS


def test_a_blank_tile_gives_no_nan():
    layers = fit_layers(np.zeros((4, 48, 48), np.uint8), np.zeros((3, 2, 24, 24), np.float32))
    assert np.isfinite([*layers.velocity, layers.explained]).all()
    assert judge(layers, HOVER) is Verdict.STANDS
