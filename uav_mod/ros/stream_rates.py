"""The `mavros_rates` executable, which asks the autopilot for the streams that the detector needs and that are slow.

It measures first, because a stream that is already faster may be feeding a controller, and must not be slowed.
"""

import argparse
import signal
import statistics
import threading
import time
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import rclpy
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args
from sensor_msgs.msg import Imu, Range

from uav_mod.io.messages import seconds

ATTITUDE, ATTITUDE_QUATERNION, LOCAL_POSITION_NED, DISTANCE_SENSOR = 30, 31, 32, 132
RANGE_RATE_HZ = 20.0
"""A range lasts for 0.1 s, and a serial link has little to spare."""
ENOUGH = 0.8
"""Of the rate wanted. Autopilots round intervals to their loop's."""
MOST_ATTEMPTS = 3
FEWEST_INTERVALS = 5


@dataclass
class Stream:
    topic: str
    message_type: type
    message_ids: tuple[int, ...]
    """The MAVLink messages that MAVROS can make it from. The next is asked for only if one is refused."""
    wanted_hz: float
    stamps_s: list[float] = field(default_factory=list)
    attempts: int = 0
    best_hz: float = 0.0
    """Never less is asked for, so a pause in the link cannot slow it."""

    def take_rate_hz(self) -> float:
        """By the median interval, which a drop-out does not change."""
        intervals_s = [later - earlier for earlier, later in pairwise(self.stamps_s) if later > earlier]
        self.stamps_s.clear()
        rate_hz = 1 / statistics.median(intervals_s) if intervals_s else 0.0
        if len(intervals_s) >= FEWEST_INTERVALS:
            self.best_hz = max(self.best_hz, round(rate_hz))
        return rate_hz


class StreamRates(Node):
    def __init__(self, mavros: str, streams: list[Stream], period_s: float) -> None:
        from mavros_msgs.msg import State
        from mavros_msgs.srv import MessageInterval

        super().__init__("mavros_rates")
        self._streams, self._period_s = streams, period_s
        self._connected_s: float | None = None
        self._request_type = MessageInterval.Request
        self._client = self.create_client(MessageInterval, f"{mavros}/set_message_interval")
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(State, f"{mavros}/state", self._follow_connection, latched)
        for stream in streams:
            self._listen(stream)
        self.create_timer(period_s, self._review)

    def _listen(self, stream: Stream) -> None:
        def note(message: Any) -> None:
            stream.stamps_s.append(seconds(message.header.stamp))

        self.create_subscription(stream.message_type, stream.topic, note, qos_profile_sensor_data)

    def _follow_connection(self, state: Any) -> None:
        """An autopilot that has restarted has forgotten what it was asked."""
        if not state.connected:
            self._connected_s = None
        elif self._connected_s is None:
            self._connected_s = time.monotonic()
            for stream in self._streams:
                stream.attempts = 0

    def _review(self) -> None:
        has_listened = self._connected_s is not None and time.monotonic() > self._connected_s + self._period_s
        for stream in self._streams:
            rate_hz = stream.take_rate_hz()
            if rate_hz >= ENOUGH * stream.wanted_hz:
                stream.attempts = 0
            elif has_listened and self._client.service_is_ready():
                self._speed_up(stream, rate_hz)

    def _speed_up(self, stream: Stream, rate_hz: float) -> None:
        stream.attempts += 1
        found = f"{stream.topic} comes at {rate_hz:.1f} Hz"
        if stream.attempts <= MOST_ATTEMPTS:
            asked_hz = float(max(stream.wanted_hz, stream.best_hz))
            self.get_logger().info(f"{found}, so {asked_hz:g} Hz is asked for")
            self._ask(stream.message_ids, asked_hz)
        elif stream.attempts == MOST_ATTEMPTS + 1:
            self.get_logger().warning(
                f"{found}, though {stream.wanted_hz:g} Hz was asked for: check the link's speed, "
                "that the autopilot has a position or a rangefinder, and MAVROS's list of plugins"
            )

    def _ask(self, message_ids: tuple[int, ...], rate_hz: float) -> None:
        def on_answer(answer: Any) -> None:
            if not answer.result().success and message_ids[1:]:
                self._ask(message_ids[1:], rate_hz)

        request = self._request_type(message_id=message_ids[0], message_rate=rate_hz)
        self._client.call_async(request).add_done_callback(on_answer)


def main() -> str | None:
    parser = argparse.ArgumentParser(prog="mavros_rates", description=__doc__)
    parser.add_argument("--mavros", default="/mavros", help="MAVROS's namespace.")
    parser.add_argument("--rate", type=float, default=30.0, metavar="HZ", help="Of the attitude and the position.")
    parser.add_argument("--rangefinder", default="", metavar="TOPIC", help="Also watch this.")
    parser.add_argument("--period", type=float, default=2.0, metavar="S", help="How long each measurement takes.")
    args = parser.parse_args(remove_ros_args()[1:])
    streams = [
        # Once MAVROS has seen the quaternion, which PX4 sends unasked, it ignores ATTITUDE.
        Stream(f"{args.mavros}/imu/data", Imu, (ATTITUDE_QUATERNION, ATTITUDE), args.rate),
        Stream(f"{args.mavros}/local_position/odom", Odometry, (LOCAL_POSITION_NED,), args.rate),
    ]
    if args.rangefinder:
        streams.append(Stream(args.rangefinder, Range, (DISTANCE_SENSOR,), min(args.rate, RANGE_RATE_HZ)))
    stop = threading.Event()  # An exception from the handler would break rclpy while it takes a message.
    signal.signal(signal.SIGINT, lambda *_: stop.set())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = StreamRates(args.mavros, streams, args.period)
    except ImportError:
        return "mavros_rates: error: mavros_msgs is not installed or not sourced, so no stream rate is asked for"
    while not stop.is_set():
        rclpy.spin_once(node, timeout_sec=0.1)
    return None
