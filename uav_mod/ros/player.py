"""The `bag_player` executable, which plays a bag into one detector and loses none of its frames.

`ros2 bag play` reads 1,000 messages ahead, keeps a camera's best-effort QoS, does not wait for a slow subscriber, and
on Humble opens neither mcap nor a later distribution's bags. This holds one message at a time, and sends it reliably.
"""

import argparse
import json
import math
import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from uav_mod.errors import InputError, UavModError
from uav_mod.io.bag_reader import Bag
from uav_mod.io.bag_topics import IMAGE_TYPES, choose_image_topic
from uav_mod.io.frames import CutShortError
from uav_mod.io.messages import NODE_NAME, OUTPUT_TYPES
from uav_mod.io.side_topics import SideTopics, choose_side_topics
from uav_mod.ros.message_types import message_class
from uav_mod.ros.pose_input import TOPIC_TYPES
from uav_mod.ros.transport import prepare_for_large_images

# The node's subscription holds 100 frames, and its queue 2 GB.
MOST_UNANSWERED_FRAMES, MOST_UNANSWERED_BYTES = 60, 1 << 30
IMAGE_DEPTH, DEPTH = 100, 1000
CLOCK_PERIOD_NS = 25_000_000
DELIVERY = Duration(seconds=5)
NOT_PLAYED = ("/clock", "/diagnostics", "/parameter_events", "/rosout")
TAKEN_COUNTERS = ("frames_received", "frames_lost_in_transport", "frames_overwritten")


class Player:
    def __init__(self, bag: Bag, namespace: str) -> None:
        self._bag, self._node, self._executor = bag, Node("bag_player", namespace=namespace), SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._detector = self._node.resolve_topic_name(NODE_NAME)
        self._publishers = {name: each for name in bag.topics if (each := self._publisher(name))}
        self._clock = self._node.create_publisher(Clock, "/clock", 10)
        self._node.create_subscription(DiagnosticArray, "/diagnostics", self._read_diagnostics, 100)
        self._node.create_subscription(
            message_class(OUTPUT_TYPES["objects"]), f"{NODE_NAME}/objects", self._count_answer, DEPTH, raw=True
        )
        self._image_topic, self._reports = "", 0
        self._sent = self._answers = self._done = self._never_answered = 0

    def play(self, rate: float, delay_s: float) -> None:
        self._await_detector()
        self._sleep_until(time.monotonic() + delay_s)
        due_s, last_ns, clock_ns = time.monotonic(), None, -CLOCK_PERIOD_NS
        for record in self._bag.records(self._publishers):
            if record.is_ros1:
                raise InputError(f"{self._bag.path} is a ROS 1 bag: use `uav-mod detect`, or convert it")
            due_s += max(0, record.recorded_ns - (last_ns or record.recorded_ns)) / 1e9 / rate
            last_ns = record.recorded_ns
            self._sleep_until(due_s)
            if record.topic == self._image_topic:
                due_s += self._make_room(len(record.data))
            if abs(record.recorded_ns - clock_ns) >= CLOCK_PERIOD_NS:
                self._clock.publish(Clock(clock=Time(nanoseconds=(clock_ns := record.recorded_ns)).to_msg()))
            self._publishers[record.topic].publish(bytes(record.data))

    def await_delivery(self) -> None:
        self._wait(lambda: self._done >= self._sent)
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(DELIVERY)

    def _publisher(self, topic: str) -> Any:
        # An earlier run's answers would be taken for this one's.
        if topic in NOT_PLAYED or topic.startswith(f"{self._detector}/"):
            return None
        message_type = self._bag.topics[topic].message_type
        latched = DurabilityPolicy.TRANSIENT_LOCAL if topic.endswith("tf_static") else DurabilityPolicy.VOLATILE
        is_image = message_type in IMAGE_TYPES
        qos = QoSProfile(depth=IMAGE_DEPTH if is_image else DEPTH, durability=latched)
        try:
            return self._node.create_publisher(message_class(message_type), topic, qos)
        except (ImportError, AttributeError):
            self._node.get_logger().warning(f"{topic} is not played, because {message_type} is not installed")
            return None

    def _await_detector(self) -> None:
        """It may load for minutes. Then it needs a moment to find each publisher and take on its type and QoS."""
        self._wait(lambda: self._image_topic in self._publishers)
        settled = self._reports + 2
        self._wait(lambda: self._reports >= settled and self._publishers[self._image_topic].get_subscription_count())

    def _make_room(self, frame_bytes: int) -> float:
        """For one more frame. Returns how long it took, in seconds."""
        start_s, most = time.monotonic(), min(MOST_UNANSWERED_FRAMES, MOST_UNANSWERED_BYTES // max(frame_bytes, 1))
        self._executor.spin_once(0)
        self._wait(lambda: self._sent - self._done < max(most, 1))
        self._sent += 1
        return time.monotonic() - start_s

    def _read_diagnostics(self, report: DiagnosticArray) -> None:
        """They also count the frames that get no answer."""
        for status in report.status:
            values = {entry.key: entry.value for entry in status.values}
            if status.name.startswith(f"{self._detector[1:]}:") and values["state"] == "active":
                self._image_topic, self._reports = status.hardware_id, self._reports + 1
                done = sum(int(values[key]) for key in TAKEN_COUNTERS) - int(values["frames_queued"])
                self._done, self._never_answered = max(self._done, done), done - int(values["frames_answered"])

    def _count_answer(self, _message: bytes) -> None:
        self._answers += 1
        self._done = max(self._done, self._answers + self._never_answered)

    def _wait(self, done: Callable[[], object]) -> None:
        while not done():
            self._executor.spin_once(0.1)

    def _sleep_until(self, due_s: float) -> None:
        while (left_s := due_s - time.monotonic()) > 0:
            self._executor.spin_once(left_s)


def input_topics(bag: Bag, image: str, odometry: str) -> dict[str, str]:
    """The topic for each of the node's inputs, as `uav-mod detect` would choose it."""
    image = choose_image_topic(bag.topics, image)
    chosen = {"image": image}
    for topic in choose_side_topics(bag.topics, image, SideTopics(odometry_topic=odometry)):
        names = [name for name, kind in TOPIC_TYPES.items() if kind == bag.topics[topic].message_type]
        chosen |= {name: topic for name in names if len(names) == 1 or topic.endswith(name)}
    return chosen


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError
    return float(text)


def main() -> str | None:
    parser = argparse.ArgumentParser(prog="bag_player", description=__doc__)
    parser.add_argument("bag", type=Path)
    parser.add_argument("--namespace", default="", help="The detector's.")
    parser.add_argument("--rate", type=positive, default=1.0, help="How fast to play, at most.")
    parser.add_argument("--delay", type=float, default=0.0, metavar="S", help="Time for other subscribers to come.")
    parser.add_argument("--inputs", nargs=2, metavar=("IMAGE", "ODOMETRY"), help="Only print the topics to read.")
    args = parser.parse_args()
    signal.signal(signal.SIGINT, lambda *_: sys.exit())
    try:
        with closing(Bag(args.bag)) as bag:
            if args.inputs:
                print(json.dumps(input_topics(bag, *args.inputs)))
            else:
                play(bag, args)
    except (UavModError, OSError) as error:
        return f"bag_player: error: {args.bag}: {error}".replace("--topic", "image:=TOPIC")
    return None


def play(bag: Bag, args: argparse.Namespace) -> None:
    prepare_for_large_images()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    player = Player(bag, args.namespace)
    try:
        player.play(args.rate, args.delay)
    except CutShortError as error:
        print(f"bag_player: warning: {error}", file=sys.stderr)
    player.await_delivery()
