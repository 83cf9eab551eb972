"""Chooses the topics that go with a bag's images: the calibration and the poses."""

import logging
from dataclasses import dataclass

from uav_mod.config import check_fields, setting
from uav_mod.io.bag_topics import ATTITUDE, CAMERA_INFO, ODOMETRY, RANGE, Topic, image_topics, named, namespace, of_type

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SideTopics:
    camera_info_topic: str = setting("", "The calibration. Default: camera_info beside the image topic.")
    odometry_topic: str = setting("", "The pose. Default: the only Odometry topic.")
    gimbal_topic: str = setting(
        "", "The gimbal's attitude. Default: the only QuaternionStamped with 'gimbal' in its name."
    )
    range_topic: str = setting("", "The rangefinder. Default: the only Range with 'rangefinder' in its name.")

    def __post_init__(self) -> None:
        check_fields(self)


def choose_side_topics(topics: dict[str, Topic], image_topic: str, wanted: SideTopics) -> list[str]:
    calibrations = likely_calibrations(topics, image_topic)
    chosen = (
        choose(topics, CAMERA_INFO, wanted.camera_info_topic, calibrations, "--camera-info-topic"),
        choose(topics, ODOMETRY, wanted.odometry_topic, of_type(topics, ODOMETRY), "--odometry-topic"),
        choose(topics, ATTITUDE, wanted.gimbal_topic, of_type(topics, ATTITUDE, "gimbal"), "--gimbal-topic"),
        choose(topics, RANGE, wanted.range_topic, of_type(topics, RANGE, "rangefinder"), "--range-topic"),
    )
    return [name for name in chosen if name]


def choose(topics: dict[str, Topic], message_type: str, wanted: str, likely: list[str], option: str) -> str | None:
    if wanted:
        return named(wanted, of_type(topics, message_type), message_type)
    if len(likely) > 1:
        log.warning("using none of %s: choose one with %s", ", ".join(likely), option)
    return likely[0] if len(likely) == 1 else None


def likely_calibrations(topics: dict[str, Topic], image_topic: str) -> list[str]:
    """Only where a bag has one camera can a calibration with another name be taken for its own."""
    calibrations = of_type(topics, CAMERA_INFO)
    beside = [name for name in calibrations if namespace(name) == namespace(image_topic)]
    one_camera = len({namespace(name) for name in image_topics(topics)}) == 1
    return beside or (calibrations if one_camera else [])
