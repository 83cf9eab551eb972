"""Chooses the topics that go with a bag's images: the calibration, the poses and the fixes."""

import logging
import re
from dataclasses import dataclass

from uav_mod.config import check_fields, setting
from uav_mod.io.bag_topics import Topic, image_topics, named, namespace, of_type
from uav_mod.io.telemetry import CAMERA_INFO, FIX, GIMBAL_TYPES, OLD_TF, POSE_TYPES, RANGE, TF

# Topics of the right type that say where something else is, or where the drone ought to be.
_NOT_THE_DRONE = re.compile(r"setpoint|goal|target|home|origin|initial|cmd|command|base_station|/in/|/fixes$")
# Where several are left, those that hold the autopilot's own estimate.
_THE_ESTIMATE = re.compile(r"local_position/(odom|pose)$|pose/filtered$|out/vehicle_odometry|global_position/global$")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SideTopics:
    camera_info_topic: str = setting("", "The calibration. Default: camera_info beside the image topic.")
    odometry_topic: str = setting("", "The pose. Default: the only Odometry, or else PoseStamped or VehicleOdometry.")
    gimbal_topic: str = setting(
        "", "The gimbal's attitude. Default: the only QuaternionStamped with 'gimbal' in its name, or else MAVROS's."
    )
    range_topic: str = setting("", "The rangefinder. Default: the only Range with 'rangefinder' in its name.")
    fix_topic: str = setting("", "The satellite fix. Default: the only NavSatFix.")

    def __post_init__(self) -> None:
        check_fields(self)


def choose_side_topics(topics: dict[str, Topic], image_topic: str, wanted: SideTopics) -> list[str]:
    gimbals = of_type(topics, GIMBAL_TYPES[0], "gimbal") or of_type(topics, GIMBAL_TYPES[1])
    calibrations = likely_calibrations(topics, image_topic)
    chosen = (
        choose(topics, (CAMERA_INFO,), wanted.camera_info_topic, calibrations, "--camera-info-topic"),
        choose(topics, POSE_TYPES, wanted.odometry_topic, the_drones(topics, POSE_TYPES), "--odometry-topic"),
        choose(topics, GIMBAL_TYPES, wanted.gimbal_topic, gimbals, "--gimbal-topic"),
        choose(topics, (RANGE,), wanted.range_topic, of_type(topics, RANGE, "rangefinder"), "--range-topic"),
        choose(topics, (FIX,), wanted.fix_topic, the_drones(topics, (FIX,)), "--fix-topic"),
    )
    return [name for name in chosen if name] + transform_topics(topics, image_topic)


def choose(topics: dict[str, Topic], types: tuple[str, ...], wanted: str, likely: list[str], option: str) -> str | None:
    if wanted:
        return named(wanted, [name for kind in types for name in of_type(topics, kind)], " or ".join(types))
    if len(likely) > 1:
        log.warning("using none of %s: choose one with %s", ", ".join(likely), option)
    return likely[0] if len(likely) == 1 else None


def the_drones(topics: dict[str, Topic], types: tuple[str, ...]) -> list[str]:
    """The likely topics of the first of these types that has any."""
    for kind in types:
        if names := [name for name in of_type(topics, kind) if not _NOT_THE_DRONE.search(name.lower())]:
            return [name for name in names if _THE_ESTIMATE.search(name)] or names
    return []


def transform_topics(topics: dict[str, Topic], image_topic: str) -> list[str]:
    """Robots that each have their own tf use the same names for their frames, so only this one's is read."""
    names = of_type(topics, TF) + of_type(topics, OLD_TF)
    names = [name for name in names if name.rpartition("/")[2] in ("tf", "tf_static")]
    return [name for name in names if not namespace(name) or image_topic.startswith(f"{namespace(name)}/")] or names


def likely_calibrations(topics: dict[str, Topic], image_topic: str) -> list[str]:
    """Only where a bag has one camera can a calibration with another name be taken for its own."""
    calibrations = of_type(topics, CAMERA_INFO)
    beside = [name for name in calibrations if namespace(name) == namespace(image_topic)]
    one_camera = len({namespace(name) for name in image_topics(topics)}) == 1
    return beside or (calibrations if one_camera else [])
