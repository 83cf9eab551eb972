"""`mavros_rates`, against a stand-in for MAVROS whose autopilot obeys or refuses."""

import itertools

import pytest
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import Imu, Range

from uav_mod.ros.process import NodeProcess, node_executable

State = pytest.importorskip("mavros_msgs.msg").State
MessageInterval = pytest.importorskip("mavros_msgs.srv").MessageInterval


class Mavros:
    """Each stream's rate shows in its stamps, so a slow machine measures the same."""

    def __init__(self, peer, rates_hz, refused=()):
        self.rates_hz, self.refused, self.asked, self._ticks = dict(rates_hz), refused, [], itertools.count(1)
        topics = {31: (Imu, "imu/data"), 32: (Odometry, "local_position/odom"), 132: (Range, "range")}
        self._publishers = {
            number: peer.node.create_publisher(kind, f"mavros/{topic}", qos_profile_sensor_data)
            for number, (kind, topic) in topics.items()
        }
        latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._state = peer.node.create_publisher(State, "mavros/state", latched)
        peer.node.create_service(MessageInterval, "mavros/set_message_interval", self._set_interval)
        peer.node.create_timer(0.01, self._publish)
        words = "--mavros=mavros", "--rangefinder=mavros/range", "--period=0.5"
        self.arguments = [*words, "--ros-args", "-r", f"__ns:={peer.namespace}"]

    def connect(self):
        self._state.publish(State(connected=True))

    def is_heard(self):
        return all(each.get_subscription_count() for each in self._publishers.values())

    def _set_interval(self, request, response):
        self.asked.append((request.message_id, request.message_rate))
        response.success = request.message_id not in self.refused
        if response.success:
            self.rates_hz[31 if request.message_id == 30 else request.message_id] = request.message_rate
        return response

    def _publish(self):
        tick = next(self._ticks)
        for number, publisher in self._publishers.items():
            if self.rates_hz[number]:
                message = publisher.msg_type()
                message.header.stamp = Time(seconds=tick / self.rates_hz[number]).to_msg()
                publisher.publish(message)


@pytest.mark.parametrize(
    ("rates_hz", "refused", "expected"),
    [
        ({31: 10, 32: 50, 132: 0.5}, (), {(31, 30), (132, 20)}),
        ({31: 0, 32: 0, 132: 20}, (31,), {(31, 30), (30, 30), (32, 30)}),
    ],
    ids=["PX4", "an ArduPilot with no quaternion"],
)
def test_slow_streams_are_asked_for_again_after_a_restart_and_none_is_slowed(peer, rates_hz, refused, expected):
    mavros = Mavros(peer, rates_hz, refused)
    with NodeProcess(mavros.arguments, node_executable().with_name("mavros_rates")) as requester:
        peer.wait(mavros.is_heard)
        assert mavros.asked == []
        mavros.connect()
        for _ in range(2):
            mavros.rates_hz, mavros.asked = dict(rates_hz), []
            peer.wait(lambda: set(mavros.asked) >= expected)
            assert all(mavros.rates_hz[number] >= rates_hz[number] for number in rates_hz)
    assert requester.returncode == 0
