"""Publishes each result. Nothing large is made unless someone subscribes to it."""

from typing import Any

import cv2
import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from uav_mod.io.drawing import draw_result
from uav_mod.io.messages import OUTPUT_TYPES
from uav_mod.io.world_messages import WORLD_OUTPUT_TYPES, WorldMessages
from uav_mod.results import Result
from uav_mod.ros.message_types import byte_array, message_class, rclpy_builder

JPEG_QUALITY = 80
FIXES_DEPTH = 500
"""Each object of a frame has a message of its own there."""


class Outputs:
    """Every topic is reliable, which suits both kinds of subscriber (REP 2003)."""

    def __init__(self, node: Node, every_frame: bool) -> None:
        self._node, self._builder = node, rclpy_builder()
        # A backlog is answered in a burst, which a subscriber may fall behind.
        depth, image_depth = (1000, 30) if every_frame else (10, 2)
        self._detections = node.create_publisher(message_class(OUTPUT_TYPES["detections"]), "~/detections", depth)
        self._objects = node.create_publisher(message_class(OUTPUT_TYPES["objects"]), "~/objects", depth)
        self._mask = node.create_publisher(Image, "~/mask", image_depth)
        self._picture = node.create_publisher(Image, "~/debug_image", image_depth)
        self._jpeg = node.create_publisher(CompressedImage, f"{self._picture.topic_name}/compressed", image_depth)
        self._world_messages = WorldMessages(self._builder)
        self._world = {
            name: node.create_publisher(message_class(kind), f"~/{name}", max(depth, FIXES_DEPTH * (name == "fixes")))
            for name, kind in WORLD_OUTPUT_TYPES.items()
        }
        self._publishers = self._detections, self._objects, self._mask, self._picture, self._jpeg, *self._world.values()

    def publish_objects(self, result: Result, header: Any, world_frame_id: str) -> None:
        self._detections.publish(self._builder.detections(result, header))
        self._objects.publish(self._builder.objects(result, header, world_frame_id))
        for name, publisher in self._world.items():
            if publisher.get_subscription_count():
                for message in self._world_messages.outputs(name, result, header.stamp, world_frame_id):
                    publisher.publish(message)

    def publish_images(self, result: Result, header: Any, image: np.ndarray) -> None:
        if self._mask.get_subscription_count():
            self._mask.publish(self._builder.image(result.mask, header))
        wants_raw, wants_jpeg = self._picture.get_subscription_count(), self._jpeg.get_subscription_count()
        if wants_raw or wants_jpeg:
            picture = draw_result(image, result)
            if wants_raw:
                self._picture.publish(self._builder.image(picture, header))
            if wants_jpeg:
                self._jpeg.publish(_compressed(picture, header))

    def await_delivery(self, timeout: Any) -> None:
        for publisher in self._publishers:
            publisher.wait_for_all_acked(timeout)

    def close(self) -> None:
        for publisher in self._publishers:
            self._node.destroy_publisher(publisher)


def _compressed(picture: np.ndarray, header: Any) -> CompressedImage:
    _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return CompressedImage(header=header, format="bgr8; jpeg compressed bgr8", data=byte_array(jpeg.ravel()))
