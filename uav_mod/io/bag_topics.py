"""Chooses a bag's image topic."""

from typing import NamedTuple

from uav_mod.errors import InputError

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
COMPRESSED_VIDEO = "foxglove_msgs/msg/CompressedVideo"
FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
IMAGE_TYPES = (IMAGE, COMPRESSED_IMAGE, COMPRESSED_VIDEO, FFMPEG_PACKET)
TRANSPORT_SUFFIXES = ("/compressed", "/ffmpeg", "/foxglove")


class Topic(NamedTuple):
    message_type: str
    messages: int


def choose_image_topic(topics: dict[str, Topic], wanted: str | None) -> str:
    images = image_topics(topics)
    if wanted:
        return named(wanted, images, "image")
    if not images:
        raise InputError(f"it has no images; its topics are: {', '.join(sorted(topics)) or 'none'}")
    if len(images) > 1:
        listed = ", ".join(f"{name} ({topics[name].messages} frames)" for name in images)
        raise InputError(f"it has several image topics; choose one with --topic: {listed}")
    return images[0]


def image_topics(topics: dict[str, Topic]) -> list[str]:
    names = (name for name, topic in topics.items() if topic.message_type in IMAGE_TYPES)
    return sorted(name for name in names if not name.endswith("/compressedDepth"))


def of_type(topics: dict[str, Topic], message_type: str, word: str = "") -> list[str]:
    return sorted(name for name, topic in topics.items() if topic.message_type == message_type and word in name.lower())


def named(wanted: str, names: list[str], kind: str) -> str:
    for name in names:
        if name.strip("/") == wanted.strip("/"):
            return name
    raise InputError(f"it has no {kind} topic {wanted}; those it has are: {', '.join(names) or 'none'}")


def base_topic(topic: str) -> str:
    """Without the name of its image transport."""
    return topic.rpartition("/")[0] if topic.endswith(TRANSPORT_SUFFIXES) else topic


def namespace(topic: str) -> str:
    return base_topic(topic).rpartition("/")[0]


def is_rectified(image_topic: str) -> bool:
    """By image_proc's names, such as image_rect_color."""
    return "rect" in base_topic(image_topic).rpartition("/")[2].split("_")
