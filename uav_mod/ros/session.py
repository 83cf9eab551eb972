"""The node while it is active: frames come in on the executor's thread, and are answered on another."""

import threading
import time
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header

from uav_mod.errors import FrameError
from uav_mod.io.image_topic import ImageTopic, TopicImage
from uav_mod.results import Status
from uav_mod.ros.health import Health, Level
from uav_mod.ros.image_input import ImageInput
from uav_mod.ros.inbox import Arrival, Inbox
from uav_mod.ros.live_times import LiveTimes
from uav_mod.ros.outputs import Outputs
from uav_mod.ros.parameters import Parameters
from uav_mod.ros.pose_input import PoseInput
from uav_mod.ros.supervisor import Supervisor

# Frames that DDS has acknowledged may still be on their way to the callback.
LAST_FRAME_S = 0.5
BLINDNESS = {
    Status.CAMERA_MOTION_LOST: "camera motion lost: the view has too little texture, or is blurred or covered",
    Status.FROZEN: "the picture is frozen, so nothing can be detected: check the camera and its link",
}


class Session:
    def __init__(
        self, node: Node, parameters: Parameters, health: Health, supervisor: Supervisor, outputs: Outputs
    ) -> None:
        self._node, self._parameters, self._health = node, parameters, health
        self._supervisor, self._outputs = supervisor, outputs
        self.inbox = Inbox(health, parameters.current.node.every_frame)
        self._poses = PoseInput(node, parameters.current, health)
        self._topic, self._times = ImageTopic(self._drop), LiveTimes()
        self.images = ImageInput(node, parameters.current.node, health, self._receive)
        self._worker = threading.Thread(target=self._answer_frames, name="detector", daemon=True)
        self._worker.start()

    def drain(self) -> bool:
        """True once frames have stopped coming, and the last has been answered."""
        if self.images.silence_s > LAST_FRAME_S:
            self._queue(self._topic.finish(), time.monotonic())
            self.inbox.close(discard=False)
        return not self._worker.is_alive()

    def follow_publishers(self) -> None:
        self.images.follow_publishers()
        self._poses.follow_publishers()

    def close(self) -> None:
        self.images.close()
        self._poses.close()
        self.inbox.close(discard=True)
        self._worker.join()

    def _receive(self, message: Any) -> None:
        self._health.count("received")
        # Simulated time is zero until /clock is heard.
        received_ns = self._node.get_clock().now().nanoseconds or time.time_ns()
        arrived_s = time.monotonic()
        self._queue(self._topic.add(message, self._health.totals["received"], received_ns), arrived_s)

    def _queue(self, images: list[TopicImage], arrived_s: float) -> None:
        for image in images:
            stamp_s, correction_s = self._times.add(image)
            if self._times.problem:
                self._health.report(f"{self._times.problem}, so their arrival time is used: have the camera stamp them")
            arrival = Arrival(image, stamp_s, arrived_s, correction_s)
            self.inbox.put(arrival, self._parameters.current.node.max_rate_hz)

    def _drop(self, _number: int, error: FrameError) -> None:
        self._health.count("unusable")
        self._health.report(f"dropped a frame: {error}")

    def _answer_frames(self) -> None:
        while arrival := self.inbox.take():
            try:
                self._answer(arrival)
            except FrameError as error:
                self._drop(arrival.message.number, error)
            except MemoryError:
                self._health.count("faults")
                self._health.report("ran out of memory: stop other programs, or lower work_pixels", Level.ERROR)
            except Exception as error:
                self._health.count("faults")
                self._health.report(f"failed on a frame: {type(error).__name__}: {error}", Level.ERROR)

    def _answer(self, arrival: Arrival) -> None:
        message, configuration = arrival.message, self._parameters.current
        header = Header(stamp=message.header.stamp, frame_id=message.header.frame_id)
        image = message.decode()
        camera, pose = self._poses.camera_and_pose(arrival, (image.shape[1], image.shape[0]), configuration)
        time_s = arrival.stamp_s + arrival.correction_s
        result = self._supervisor.process(image, time_s, camera, pose, configuration.detector)
        self._outputs.publish_objects(result, header, self._poses.world_frame_id)
        self._health.count("answered")
        self._health.time("latency", time.monotonic() - arrival.arrived_s)
        self._outputs.publish_images(result, header, image)
        if result.status in BLINDNESS:
            self._health.report(BLINDNESS[result.status])
        if result.ground_problem:
            self._health.report(result.ground_problem)
