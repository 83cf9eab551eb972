"""The `detector_node` executable."""

import os
import signal
import sys
import threading
from itertools import pairwise
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.signals import SignalHandlerOptions

from uav_mod.errors import UavModError
from uav_mod.io.settings_file import check_reaches
from uav_mod.ros.node import DetectorNode
from uav_mod.ros.transport import prepare_for_large_images

EXIT_BAD_SETTINGS = 2
STOP_DEADLINE_S = 1.5


class Signals:
    """SIGINT and SIGTERM stop the node. SIGUSR1 stops it once the queued frames are answered."""

    def __init__(self) -> None:
        self.stop = self.drain = False
        signal.signal(signal.SIGINT, self._on_stop)
        signal.signal(signal.SIGTERM, self._on_stop)
        signal.signal(signal.SIGUSR1, self._on_drain)

    def _on_stop(self, *_: Any) -> None:
        self.stop = True
        # A frame or a download that is under way cannot be interrupted, and is not worth waiting for.
        deadline = threading.Timer(STOP_DEADLINE_S, os._exit, [0])
        deadline.daemon = True
        deadline.start()

    def _on_drain(self, *_: Any) -> None:
        self.drain = True


def main() -> int:
    signals = Signals()
    prepare_for_large_images()
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        node = DetectorNode()
        for option, value in pairwise(sys.argv):
            if option == "--params-file":
                check_reaches(Path(value), node.get_fully_qualified_name())
    except (UavModError, RuntimeError) as error:
        print(f"detector_node: error: {' '.join(str(error).split())}", file=sys.stderr)
        return EXIT_BAD_SETTINGS
    try:
        return run(node, signals)
    finally:
        node.on_cleanup(None)
        node.destroy_node()
        rclpy.shutdown()


def run(node: DetectorNode, signals: Signals) -> int:
    if not node.autostart():
        return EXIT_BAD_SETTINGS
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not (signals.stop or (signals.drain and node.drain())):
        try:
            executor.spin_once()
        except (rclpy_implementation.RCLError, UnicodeDecodeError) as error:
            # Such as a frame_id that is not text.
            node.get_logger().error(f"ignored a request or message: {error}", throttle_duration_sec=5)
    return 0
