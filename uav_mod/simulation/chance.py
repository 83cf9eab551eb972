"""The former name of `Rng`, which training still imports."""

from uav_mod.simulation.rng import Rng

Chance = Rng
