"""The bag player, into the real node."""

import itertools
import json
import signal
import subprocess
import sys
import time
from dataclasses import replace

from sensor_msgs.msg import Image

from uav_mod.io.flight_bag import CAMERA_INFO_TOPIC, IMAGE_TOPIC, ODOMETRY_TOPIC, write_flight_bag
from uav_mod.ros.player import MOST_UNANSWERED_FRAMES
from uav_mod.ros.process import NodeProcess, node_executable
from uav_mod.simulation import Flight, FlightSettings

PLAYER = node_executable().with_name("bag_player")
INPUTS = {"image": IMAGE_TOPIC, "camera_info": CAMERA_INFO_TOPIC, "odometry": ODOMETRY_TOPIC}


def test_it_waits_for_a_node_that_stalls_and_every_frame_is_answered_with_its_pose(peer, tmp_path):
    frames = 2 * MOST_UNANSWERED_FRAMES + 30  # More than the node's subscription holds.
    flight = Flight(FlightSettings.demo(width=160, height=96, seconds=0.2, movers=0))
    looped = zip(range(frames), itertools.cycle(flight), strict=False)
    write_flight_bag(tmp_path / "bag", (replace(frame, stamp_s=step / 30) for step, frame in looped), flight.camera)
    images = []
    peer.node.create_subscription(Image, IMAGE_TOPIC, images.append, frames)
    peer.start(every_frame=True, use_sim_time=True, preset="fast", remap=INPUTS)
    with NodeProcess([tmp_path / "bag", "--rate=20", f"--namespace={peer.namespace}"], PLAYER) as player:
        peer.wait(lambda: images)
        peer.process.send_signal(signal.SIGSTOP)
        try:
            peer.wait(lambda: len(images) >= MOST_UNANSWERED_FRAMES)
            quiet_until_s = time.monotonic() + 1  # The whole bag would take a quarter of that.
            peer.wait(lambda: time.monotonic() > quiet_until_s)
            assert len(images) <= len(peer.objects) + MOST_UNANSWERED_FRAMES + 2
        finally:
            peer.process.send_signal(signal.SIGCONT)
        peer.wait(lambda: len(peer.objects) == len(images) == frames and player.poll() == 0)
    assert [each.header for each in peer.objects] == [each.header for each in images]
    assert {each.world_frame_id for each in peer.objects} == {"map"}


def test_it_chooses_the_topics_as_detect_does_and_names_a_wrong_one(flight_bag):
    def inputs(image):
        return subprocess.run(
            [sys.executable, PLAYER, flight_bag, "--inputs", image, ""], capture_output=True, text=True
        )

    assert json.loads(inputs("").stdout) == INPUTS
    refused = inputs("/eye")
    assert refused.returncode == 1 and f"no image topic /eye; those it has are: {IMAGE_TOPIC}" in refused.stderr
