"""Subscribes to the camera, whatever type it sends, and says why if nothing comes."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from uav_mod.io.bag_topics import IMAGE, IMAGE_TYPES, TRANSPORT_SUFFIXES, base_topic
from uav_mod.ros.health import Health
from uav_mod.ros.message_types import message_class
from uav_mod.ros.settings import NodeSettings
from uav_mod.ros.subscriptions import MatchedSubscription
from uav_mod.runtime.shared_memory import shared_memory_problem

SILENCE_S = 3.0
# A bag's player waits for its subscribers before it starts.
BAG_SILENCE_S = 10.0
# A lost video packet costs every frame up to the next key frame, so packets get a longer queue.
RAW_DEPTH, PACKET_DEPTH, BAG_DEPTH = 5, 30, 100
SUFFIX = "/compressed"
LARGE_IMAGE_FIX = "start the camera with 'ros2 run uav_mod with_large_images COMMAND', or make it reliable"


class ImageInput:
    def __init__(self, node: Node, settings: NodeSettings, health: Health, on_image: Callable[[Any], None]) -> None:
        self._node, self._health, self._on_image = node, health, on_image
        self._raw_topic, self._compressed_topic = image_topics(node)
        self._named_topic = node.resolve_topic_name("image")
        self._transport = "compressed" if self._named_topic != self._raw_topic else settings.image_transport
        self._every_frame = settings.every_frame
        self._allowed_silence_s = BAG_SILENCE_S if settings.every_frame else SILENCE_S
        self._heard_s = time.monotonic()
        self._missing_type, self._overwritten = "", 0
        first = self._candidates()[0]
        self._subscription = self._subscribe(
            *(self._on_offer() or (first, Image if first == self._raw_topic else CompressedImage))
        )

    @property
    def topic(self) -> str:
        return self._subscription.topic

    @property
    def silence_s(self) -> float:
        return time.monotonic() - self._heard_s

    def follow_publishers(self) -> None:
        offer = self._on_offer()
        if offer and offer != (self.topic, self._subscription.message_type):
            self._subscription.close()
            self._subscription, self._overwritten = self._subscribe(*offer), 0
        self._subscription.follow_publishers()

    def report_problems(self) -> None:
        if (newly := self._subscription.overwritten - self._overwritten) > 0:
            self._overwritten += newly
            self._health.count("overwritten", newly)
            self._health.report(
                f"frames on {self.topic} come faster than the node can take them, and overwrite each other: "
                "lower the camera's rate or size, or free a core"
            )
        if self.silence_s > self._allowed_silence_s:
            self._health.report(f"no images on {self.topic}: {self._cause_of_silence()}")
        elif self._transport == "auto" and self.topic != self._raw_topic:
            self._health.report(
                f"the camera has only a compressed topic, so {self.topic} is read, which is slower: "
                "publish raw images, or set image_transport to compressed"
            )

    def close(self) -> None:
        self._subscription.close()

    def _candidates(self) -> list[str]:
        """The topics that may carry the camera's images, the best first."""
        if self._named_topic != self._raw_topic and not self._named_topic.endswith(SUFFIX):
            return [self._named_topic]
        compressed = [self._compressed_topic, *(self._raw_topic + suffix for suffix in TRANSPORT_SUFFIXES[1:])]
        choices = {
            "raw": [self._raw_topic],
            "compressed": [*compressed, self._raw_topic],
            "auto": [self._raw_topic, *compressed],
        }
        return choices[self._transport]

    def _on_offer(self) -> tuple[str, type] | None:
        self._missing_type = ""
        for topic in self._candidates():
            offered = {publisher.topic_type for publisher in self._node.get_publishers_info_by_topic(topic)}
            if self._transport == "compressed":
                offered.discard(IMAGE)
            for name in sorted(offered & set(IMAGE_TYPES)):
                try:
                    return topic, message_class(name)
                except ImportError:
                    self._missing_type = name
        return None

    def _subscribe(self, topic: str, kind: type) -> MatchedSubscription:
        depth = BAG_DEPTH if self._every_frame else RAW_DEPTH if kind is Image else PACKET_DEPTH
        return MatchedSubscription(self._node, kind, topic, self._receive, depth=depth, on_lost=self._count_lost)

    def _receive(self, message: Any) -> None:
        self._heard_s = time.monotonic()
        self._on_image(message)

    def _count_lost(self, frames: int) -> None:
        self._health.count("lost", frames)
        self._health.report(f"frames on {self.topic} are lost in transport: if they are large, {LARGE_IMAGE_FIX}")

    def _cause_of_silence(self) -> str:
        if self._missing_type:
            package = self._missing_type.partition("/")[0].replace("_", "-")
            return f"the camera sends {self._missing_type}: install ros-$ROS_DISTRO-{package}, and start the node again"
        also = f"; or {problem}" if self._subscription.publishers and (problem := shared_memory_problem()) else ""
        if self._subscription.publishers and self._subscription.reliable:
            return f"its publisher sends nothing, or another type: check the camera, or unpause the bag{also}"
        if self._subscription.publishers:
            return f"its publisher is best effort, so large frames may be lost in transport: {LARGE_IMAGE_FIX}{also}"
        if self._node.count_publishers(self._compressed_topic):
            return "the camera has only a compressed topic: set image_transport to compressed"
        others = ", ".join(self._other_cameras()) or "none is in sight, so check ROS_DOMAIN_ID"
        return f"nothing publishes it: start the camera, or give its topic as image:=TOPIC ({others})"

    def _other_cameras(self) -> list[str]:
        topics = (name for name, types in self._node.get_topic_names_and_types() if set(IMAGE_TYPES) & set(types))
        ours = f"/{self._node.get_name()}/"
        return sorted(name for name in topics if ours not in name and self._node.count_publishers(name))


def image_topics(node: Node) -> tuple[str, str]:
    """The raw topic and the compressed one, which moves with it unless it is remapped itself."""
    raw = base_topic(node.resolve_topic_name("image"))
    return raw, remapped_or(node, "image" + SUFFIX, raw + SUFFIX)


def remapped_or(node: Node, name: str, default: str) -> str:
    resolved = node.resolve_topic_name(name)
    return default if resolved == node.resolve_topic_name(name, only_expand=True) else resolved
