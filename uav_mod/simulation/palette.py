"""The colours that things really have, as BGR."""

import numpy as np

from uav_mod.simulation.rng import Rng

_Palette = dict[tuple[int, int, int], float]
"""Colours and how common they are."""

_WHITE, _SILVER, _GREY, _BLACK = (240, 238, 236), (180, 175, 170), (105, 100, 96), (30, 26, 25)
_RED, _NAVY, _BLUE, _YELLOW = (40, 35, 180), (80, 45, 30), (175, 105, 45), (45, 190, 230)
PAINT: _Palette = {_WHITE: 26, _SILVER: 16, _GREY: 16, _BLACK: 22, _RED: 7, _NAVY: 6, _BLUE: 4, _YELLOW: 2}
SHIRTS: _Palette = {_WHITE: 18, _SILVER: 8, _GREY: 12, _BLACK: 26, _RED: 9, _NAVY: 12, _BLUE: 8, _YELLOW: 3}
TROUSERS: _Palette = {_BLACK: 40, _NAVY: 22, (150, 110, 80): 14, _GREY: 10, (125, 155, 175): 9, _WHITE: 5}
SKIN: _Palette = {(140, 165, 215): 3, (95, 125, 175): 3, (50, 70, 105): 2}
HAIR: _Palette = {(20, 20, 24): 12, (35, 55, 85): 4, (110, 160, 195): 1, _WHITE: 1.5, _RED: 0.5}
METAL: _Palette = {_WHITE: 4, _SILVER: 4, _GREY: 3, _BLACK: 3, (50, 75, 120): 1}
PAVING: _Palette = {(150, 150, 152): 4, (140, 148, 168): 3, (185, 195, 202): 3, (105, 105, 145): 1.5, _GREY: 2}
EARTH: _Palette = {(135, 165, 190): 3, (75, 105, 140): 2, (55, 115, 85): 4, (85, 135, 135): 2, (42, 58, 72): 1}
LEAVES: _Palette = {(35, 85, 55): 4, (30, 55, 35): 3, (60, 145, 110): 2, (50, 100, 105): 2, (45, 65, 135): 0.5}
FLOWERS: _Palette = {_WHITE: 4, _YELLOW: 2, _RED: 2, (190, 110, 230): 2}
WATER: _Palette = {(70, 65, 15): 3, (115, 100, 60): 3, (70, 90, 80): 2, (150, 135, 115): 2, (45, 35, 22): 1}
LAMPS: _Palette = {(25, 140, 255): 5, (20, 85, 240): 2, (255, 170, 120): 2, (215, 240, 245): 2}


def draw_colour(rng: Rng, palette: _Palette, any_share: float = 0.0) -> np.ndarray:
    """A colour near one of the palette's or, for `any_share` of the draws, any colour at all."""
    if rng.happens(any_share):
        return rng.uniform(20, 250, 3)
    colour = np.array(rng.pick(list(palette), list(palette.values())))
    return np.clip(colour * rng.uniform(0.82, 1.15) * rng.uniform(0.97, 1.03, 3), 0, 255)
