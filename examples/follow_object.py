"""Follows one object: publishes a goal above the place where it will soon be. Wire `goal` to your own controller.

python3 examples/follow_object.py                      # takes the first object that has a place on the ground
ros2 param set /follow_object id 7                     # or choose one by the id that RViz or the debug image shows
"""

import signal
import threading

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from uav_mod.msg import MovingObjectArray

HEIGHT_M = 30.0
LEAD_S = 1.0


class Follower(Node):
    def __init__(self):
        super().__init__("follow_object")
        self.declare_parameter("id", 0)
        self.goals = self.create_publisher(PoseStamped, "goal", 10)
        self.create_subscription(MovingObjectArray, "moving_object_detector/objects", self.follow, 10)

    def follow(self, message):
        # Hidden and stopped objects stay in the list, so the goal carries on under a tree.
        placed = {found.id: found for found in message.objects if found.ground_valid}
        if placed and not self.get_parameter("id").value:
            self.set_parameters([Parameter("id", value=min(placed))])
        target = placed.get(self.get_parameter("id").value)
        if target is None:  # With no goal, a controller should hold its place.
            return
        goal = PoseStamped()
        goal.header.stamp, goal.header.frame_id = message.header.stamp, message.world_frame_id
        goal.pose.position.x = target.position.x + LEAD_S * target.velocity.x
        goal.pose.position.y = target.position.y + LEAD_S * target.velocity.y
        goal.pose.position.z = target.position.z + HEIGHT_M
        self.goals.publish(goal)


if __name__ == "__main__":
    # An exception from a signal's handler would break rclpy in the middle of taking a message.
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Follower()
    while not stop.is_set():
        rclpy.spin_once(node, timeout_sec=0.1)
