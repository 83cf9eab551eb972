import numpy as np
import pytest

from uav_mod.simulation import bodies, people, vehicles
from uav_mod.simulation.canvas import Canvas
from uav_mod.simulation.daylight import Daylight
from uav_mod.simulation.drawing import draw_thing
from uav_mod.simulation.overlay import Overlay
from uav_mod.simulation.renderer import Renderer, World
from uav_mod.simulation.rng import Rng
from uav_mod.simulation.terrain import Terrain
from uav_mod.simulation.textures import Textures
from uav_mod.simulation.things import Thing
from uav_mod.simulation.view import View, looking

BODIES = {
    "car": (lambda textures: vehicles.car(textures, False), 1.5),
    "walker": (lambda textures: people.walker(textures, False), 5.0),
    "stick walker": (bodies.walker, 5.0),
}


def view_at(pixels_per_metre, side):
    rotation = looking(np.pi / 2, np.radians(35), 0)
    return View(-500 * rotation[:, 2], rotation, 500 * pixels_per_metre, (side, side))


def drawn(shape, view, x_m=0.0):
    """Its cover of each pixel, and its ids."""
    canvas, thing = Canvas(np.zeros((*view.size, 4), np.uint8)), Thing(shape, np.array([x_m, 0]), 0.6, mover_id=1)
    draw_thing(canvas, thing, thing.points(0), view)
    return canvas.image[..., 3] / 255, canvas.ids


@pytest.mark.parametrize("name", BODIES)
def test_a_tiny_body_glides_between_pixels(name):
    make, scale = BODIES[name]
    shape, shifts_px = make(Textures("", Rng(1))), np.linspace(0, 1, 11)
    covers = [drawn(shape, view_at(scale, 32), shift / scale)[0] for shift in shifts_px]
    centres = np.array([cover.sum(0) @ np.arange(32) / cover.sum() for cover in covers])
    assert np.ptp(centres - shifts_px) < 0.15


@pytest.mark.parametrize("name", BODIES)
def test_a_tiny_body_and_its_id_are_no_fatter_than_a_large_one(name):
    make, scale = BODIES[name]
    shape = make(Textures("", Rng(1)))
    true_area = drawn(shape, view_at(20 * scale, 400))[0].sum() / 20**2
    cover, ids = drawn(shape, view_at(scale, 32))
    assert 0.85 < cover.sum() / true_area < 1.35 and 0.7 < ids.sum() / true_area < 1.5


def test_a_shadow_is_no_part_of_an_id():
    textures, view = Textures("", Rng(1)), view_at(15, 128)
    terrain = Terrain(textures, np.full((64, 64, 3), 200, np.uint8), 50, None)
    walker = Thing(people.walker(textures, True), np.zeros(2), mover_id=1)
    sunny, shadowless = (
        Renderer(World(terrain, [walker], Daylight(np.array([2, 0, -1]), np.full(3, depth), 0.5)), "day").render(
            view, 0
        )
        for depth in (0.7, 0)
    )
    shadow = (sunny.image[..., 1] < 100) & (shadowless.image[..., 1] == 200)
    assert shadow.sum() > 50 and np.array_equal(sunny.ids, shadowless.ids)


def test_only_the_digits_of_a_display_change():
    overlay, (earlier, later) = Overlay((640, 360), Rng(1)), np.full((2, 360, 640, 3), 128, np.uint8)
    overlay.draw(earlier, 0)
    overlay.draw(later, 1)
    assert 0 < (earlier != later).sum() < 0.7 * (earlier != 128).sum()
