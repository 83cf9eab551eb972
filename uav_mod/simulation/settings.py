"""What a flight is like. Whatever is left open is drawn from the seed."""

from dataclasses import dataclass
from typing import Any

from uav_mod.config import check_fields, setting

MANOEUVRES = ("hover", "forward", "orbit", "yaw", "zoom", "follow")
LOOKS = ("day", "night", "thermal")
TERRAINS = ("town", "country", "shore")
SCENES = (
    "simple",
    "open",
    "traffic",
    "motorway",
    "crowd",
    "group",
    "garden",
    "roofs",
    "avenue",
    "roadside",
    "harbour",
    "river",
)


@dataclass(frozen=True)
class FlightSettings:
    seed: int = setting(0, "The same seed and settings give the same flight.", limits=(0, 2**62))
    width: int = setting(640, "Frame width in pixels.", limits=(64, 4096))
    height: int = setting(360, "Frame height in pixels.", limits=(64, 4096))
    fps: float = setting(30.0, "Frames per second.", limits=(1, 120))
    seconds: float = setting(2.0, "Length of the flight.", limits=(0.01, 600))
    scene: str = setting("any", "What goes on, which also suggests how it is filmed.", choices=("any", *SCENES))
    manoeuvre: str = setting(
        "any", "How the camera moves; glance looks away from 3 s to 7 s.", choices=("any", *MANOEUVRES, "glance")
    )
    look: str = setting("any", "The light, or a thermal camera.", choices=("any", *LOOKS))
    low_sun: bool = setting(False, "By day: long, nearly black shadows, and an exposure that blows white out.")
    terrain: str = setting("any", "What lies below; it narrows the choice of scene.", choices=("any", *TERRAINS))
    altitude_m: float = setting(0.0, "Height above the ground; 0 for any.", limits=(0, 2000))
    pitch_deg: float = setting(0.0, "Degrees below the horizon, 90 being straight down; 0 for any.", limits=(0, 90))
    pixels_per_metre: float = setting(0.0, "Scale at the frame's centre; 0 for any.", limits=(0, 500))
    movers: int = setting(-1, "About how many movers are in view; -1 for any.", limits=(-1, 500))
    mover_kinds: str = setting("any", "What moves.", choices=("any", "vehicles", "walkers"))
    drab_share: float = setting(
        0.0, "The share of vehicles in nearly the road's colour; it adds lorries too.", limits=(0, 1)
    )
    stopping_share: float = setting(0.2, "The share of movers that stop and start.", limits=(0, 1))
    stop_s: float = setting(0.0, "How long each stop lasts; 0 for a few seconds.", limits=(0, 600))
    bridges: int = setting(-1, "Bridges over the main road of a scene with lanes; -1 for any.", limits=(-1, 20))
    towers: int = setting(0, "About how many towers are in view of the simple scene.", limits=(0, 100))
    lens: str = setting(
        "any",
        "clean: a steady pinhole; wide: distortion, vibration, rolling shutter.",
        choices=("any", "clean", "wide"),
    )
    overlay: bool = setting(False, "Burn changing text, logos and a crosshair into the picture.")
    textures: str = setting("", "A folder of photographs, or of folders of them; empty makes textures up.")

    def __post_init__(self) -> None:
        check_fields(self)

    @classmethod
    def demo(cls, **changes: Any) -> "FlightSettings":
        """A steady flight by day over a town, with a handful of vehicles."""
        plain: dict[str, Any] = {
            "scene": "simple",
            "manoeuvre": "forward",
            "look": "day",
            "terrain": "town",
            "altitude_m": 90.0,
            "pitch_deg": 60.0,
            "pixels_per_metre": changes.get("width", cls.width) / 100,
            "movers": 6,
            "mover_kinds": "vehicles",
            "stopping_share": 0.0,
            "lens": "clean",
        }
        return cls(**plain | changes)

    @property
    def frame_count(self) -> int:
        return max(1, round(self.seconds * self.fps))
