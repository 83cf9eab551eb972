"""What the node's benchmarks share: the installed node as a process, a cheap 1080p camera, and a listener."""

import argparse
import itertools
import os
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from uav_mod.io.messages import NODE_NAME
from uav_mod.io.sources import open_source
from uav_mod.ros.message_types import rclpy_builder
from uav_mod.ros.process import NodeProcess, ros_arguments
from uav_mod.ros.transport import prepare_for_large_images
from uav_mod.simulation import Flight, FlightSettings

FRAMES = 60
WARM_UP_S = 3.0
BUILDER = rclpy_builder()


def parser(description, seconds):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=seconds, help=f"How long to measure. Default: {seconds}.")
    parser.add_argument("--input", type=Path, help="A video or bag to take frames from. Default: a simulated flight.")
    parser.add_argument("--mono", action="store_true", help="Send mono8 instead of bgr8.")
    parser.add_argument("--best-effort", action="store_true", help="The camera's QoS. Default: reliable.")
    parser.add_argument("--masks", action="store_true", help="Subscribe to the masks too.")
    parser.add_argument("-p", dest="parameters", action="append", default=[], metavar="NAME:=VALUE")
    return parser


def pictures(args):
    if args.input:
        with open_source(args.input) as source:
            yield from (frame.image for frame in itertools.islice(source, FRAMES))
    else:
        yield from (frame.image for frame in Flight(FlightSettings.demo(width=1920, height=1080, seconds=FRAMES / 30)))


def endless_images(args):
    """Built once, and played forth and back so that the scene never cuts."""
    shown = (cv2.cvtColor(each, cv2.COLOR_BGR2GRAY) if args.mono else each for each in pictures(args))
    images = [BUILDER.image(each, BUILDER.header(0, "camera")) for each in shown]
    print(f"{images[0].width}x{images[0].height} {images[0].encoding}, {os.cpu_count()} cores")
    return itertools.cycle(images + images[-2:0:-1])


class Rig:
    """The camera and the listener share one thread, so that neither takes a core from the node."""

    def __init__(self, process, images, args):
        self.process, self.images = psutil.Process(process.pid), images
        self.node, self._executor = rclpy.create_node("rig", namespace="bench"), SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.node.create_subscription(Detection2DArray, f"{NODE_NAME}/detections", self._note_answer, 100)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note_status, 10)
        if args.masks:
            self.node.create_subscription(Image, f"{NODE_NAME}/mask", lambda _: None, 2, raw=True)
        self._camera, self._stamp_ns = None, 10**12
        self.clear()
        self.restart_camera(reliable=not args.best_effort)

    def clear(self):
        self._sent_s, self.sent, self.ages_ms, self.statuses = {}, 0, [], []

    def restart_camera(self, reliable):
        if self._camera:
            self.node.destroy_publisher(self._camera)
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self._camera = self.node.create_publisher(Image, "image", QoSProfile(depth=5, reliability=reliability))
        while not self._camera.get_subscription_count():
            self.listen(0.05)

    def fly(self, seconds, rate_hz, spoil=lambda image: image):
        """Stamps step as at 30 Hz whatever the rate, which keeps the scene's speed. `spoil` may return None to skip."""
        start_s = time.monotonic()
        for number in range(round(seconds * rate_hz)):
            self.listen(start_s + number / rate_hz - time.monotonic())
            self._stamp_ns += 33_333_333
            image = next(self.images)
            image.header = BUILDER.header(self._stamp_ns, "camera")
            if image := spoil(image):
                self.sent += 1
                self._sent_s[image.header.stamp.sec, image.header.stamp.nanosec] = time.monotonic()
                self._camera.publish(image)

    def warm_up(self, rate_hz=30):
        self.fly(WARM_UP_S, rate_hz)
        self.listen(1)
        self.clear()

    def listen(self, seconds):
        if self.process.status() == psutil.STATUS_ZOMBIE:
            raise SystemExit("the node has ended")
        end_s = time.monotonic() + seconds
        self._executor.spin_once(max(seconds, 0))
        while (left_s := end_s - time.monotonic()) > 0:
            self._executor.spin_once(left_s)

    def resident_mb(self):
        return self.process.memory_info().rss / 1e6

    def diagnosed(self, key):
        """The median of a figure in the diagnostics."""
        return np.median([float(status[key]) for status in self.statuses if float(status["output_rate_hz"])])

    def _note_answer(self, message):
        if sent_s := self._sent_s.pop((message.header.stamp.sec, message.header.stamp.nanosec), None):
            self.ages_ms.append((time.monotonic() - sent_s) * 1000)

    def _note_status(self, report):
        ours = (status for status in report.status if status.name.startswith("bench/"))
        self.statuses += [{entry.key: entry.value for entry in status.values} for status in ours]


@contextmanager
def running(args, executable=None, **parameters):
    images = endless_images(args)
    parameters |= dict(word.split(":=", 1) for word in args.parameters)
    prepare_for_large_images()
    rclpy.init(args=[])
    with NodeProcess(ros_arguments(parameters, {"__ns": "/bench"}), executable) as process:
        yield Rig(process, images, args)
        start_s = time.monotonic()
    print(f"exit code {process.returncode}, {time.monotonic() - start_s:.2f} s after Ctrl-C")
