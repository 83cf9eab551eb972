"""The example subscriber, the demo and the launch files, each as a user starts it."""

import importlib.util
import itertools
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import av
import psutil
import pytest
from uav_mod.msg import MovingObjectArray

from uav_mod.ros.process import NodeProcess, ros_arguments

EXAMPLES = Path(__file__).parents[3] / "examples"
needs_launch = pytest.mark.skipif(
    not (importlib.util.find_spec("launch_ros") and shutil.which("ros2")), reason="ros2 launch is not on PyPI"
)


def test_the_example_prints_speeds(peer, flight, tmp_path):
    camera, printed = peer.start().publisher(), tmp_path / "speeds.txt"
    arguments = ros_arguments({}, {"__ns": peer.namespace})
    with printed.open("w") as file, NodeProcess(arguments, EXAMPLES / "print_speeds.py", stdout=file) as example:
        # The flight loops, because only the node knows when it has discovered the example.
        images = itertools.cycle(flight[0])
        peer.wait(lambda: peer.ask(camera, next(images)) and re.match(r"object \d+: \d+ px/s\n", printed.read_text()))
    assert example.returncode == 0


CTRL_C_WITHIN_A_MESSAGE = """
import runpy, signal, sys
from uav_mod.msg import MovingObjectArray
build = MovingObjectArray.__init__
MovingObjectArray.__init__ = lambda message: signal.raise_signal(signal.SIGINT) or build(message)
runpy.run_path(sys.argv[1], run_name="__main__")
"""


@pytest.mark.parametrize("name", ["print_speeds.py", "follow_object.py"])
def test_an_example_ends_cleanly_on_a_ctrl_c_while_it_takes_a_message(peer, name):
    objects = peer.publisher("moving_object_detector/objects", MovingObjectArray)
    arguments = [CTRL_C_WITHIN_A_MESSAGE, EXAMPLES / name, *ros_arguments({}, {"__ns": peer.namespace})]
    with NodeProcess(arguments, "-c") as example:
        peer.wait(lambda: objects.publish(MovingObjectArray()) or example.poll() is not None)
    assert example.returncode == 0


def test_the_demo_prints_ground_speeds_and_saves_a_video(ros, tmp_path):
    command = [sys.executable, "-m", "uav_mod.ros.demo", "--out", tmp_path, "--seconds", "1"]
    assert " m/s" in subprocess.check_output(command, text=True, timeout=200)
    with av.open(str(tmp_path / "annotated.mp4")) as video:
        assert sum(1 for _ in video.decode(video=0)) == 30


@contextmanager
def launched(*words):
    with subprocess.Popen(["ros2", "launch", "--noninteractive", "uav_mod", *words]) as launch:
        try:
            yield psutil.Process(launch.pid)
        finally:
            launch.send_signal(signal.SIGINT)
    assert launch.returncode == 0


@needs_launch
def test_the_launch_file_remaps_passes_parameters_and_respawns(peer, flight):
    with launched("detector.launch.py", f"namespace:={peer.namespace}", "image:=eye", "image_transport:=raw") as launch:
        peer.ask(camera := peer.publisher("eye"), flight[0][0])
        (node,) = launch.children()
        node.kill()
        peer.ask(camera, flight[0][1])
        assert peer.set("image_transport", "raw").successful  # Only a change would be refused.


@needs_launch
def test_two_cameras_are_answered_in_two_namespaces(peer, flight):
    from uav_mod.msg import MovingObjectArray

    second, here = [], peer.namespace
    peer.node.create_subscription(MovingObjectArray, "b/moving_object_detector/objects", second.append, 10)
    words = f"first_namespace:={here} second_namespace:={here}/b first_image:={here}/day second_image:={here}/night"
    with launched("two_cameras.launch.py", *words.split()):
        peer.ask(peer.publisher("day"), flight[0][0])
        night = peer.publisher("night")
        peer.wait(lambda: night.publish(flight[0][1]) or second)
    assert {each.header.stamp.nanosec for each in peer.objects} == {flight[0][0].header.stamp.nanosec}
    assert second[0].header == flight[0][1].header


@needs_launch
def test_mavros_s_topics_are_subscribed_to(peer):
    words = f"namespace:={peer.namespace} mavros:=mavros rangefinder_of:=ardupilot mount_pitch_deg:=90"
    with launched("mavros.launch.py", *words.split()):
        topics = "mavros/local_position/odom", "mavros/rangefinder_pub"
        peer.wait(lambda: all(map(peer.node.count_subscribers, topics)))
        peer.wait(lambda: peer.node.count_subscribers("mavros/state"))
        peer.status(lambda status: status["state"] == "active")


@needs_launch
def test_a_replay_answers_every_frame_and_ends(peer, flight, flight_bag):
    with launched("replay.launch.py", f"namespace:={peer.namespace}", f"bag:={flight_bag}") as launch:
        peer.wait(lambda: len(peer.objects) == len(flight[0]) and launch.status() == psutil.STATUS_ZOMBIE)
    assert any(found.ground_valid for found in peer.objects[-1].objects)


@needs_launch
def test_a_misspelt_argument_ends_the_launch(ros):
    command = ["ros2", "launch", "uav_mod", "detector.launch.py", "min_scor:=0.4"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=90)
    assert ended.returncode
    assert "did you mean 'min_score'" in ended.stdout + ended.stderr
