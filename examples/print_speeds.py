"""Prints the speed of each moving object: in m/s where the detector has the camera's pose, else in pixels per second.

python3 examples/print_speeds.py
"""

import math
import signal
import threading

import rclpy
from rclpy.signals import SignalHandlerOptions
from uav_mod.msg import MovingObjectArray


def print_speeds(message):
    for found in message.objects:
        if not found.measured:  # Hidden or stopped: this is only where its track expects it.
            continue
        if found.ground_valid:
            print(f"object {found.id}: {math.hypot(found.velocity.x, found.velocity.y):.1f} m/s", flush=True)
        else:
            print(f"object {found.id}: {math.hypot(*found.velocity_px):.0f} px/s", flush=True)


if __name__ == "__main__":
    # An exception from a signal's handler would break rclpy in the middle of taking a message.
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("print_speeds")
    node.create_subscription(MovingObjectArray, "moving_object_detector/objects", print_speeds, 10)
    while not stop.is_set():
        rclpy.spin_once(node, timeout_sec=0.1)
