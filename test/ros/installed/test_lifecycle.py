import signal
from pathlib import Path

import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters

from uav_mod.ros.message_types import rclpy_builder
from uav_mod.ros.parameters import FIELDS

FAULTY_NODE = Path(__file__).with_name("faulty_node.py")


def ids(answer):
    return {found.id for found in answer.objects if found.measured}


def square(side_px):
    builder = rclpy_builder()
    return builder.image(np.zeros((side_px, side_px), np.uint8), builder.header(10**9, "camera"))


def test_a_manager_can_take_the_node_round_its_lifecycle(peer, flight):
    peer.start(autostart=False).status(lambda status: status["state"] == "unconfigured")
    assert peer.set("weights", "/no/such/folder").successful
    assert not peer.transition("configure")
    assert peer.warning("/no/such/folder")["level"] == 2
    assert peer.set("weights", "").successful

    seen = []
    for _ in range(2):
        assert peer.transition("configure")
        assert peer.transition("activate")
        camera = peer.publisher()
        seen.append(ids([peer.ask(camera, image) for image in flight[0][:18]][-1]))
        assert peer.transition("deactivate")
        peer.wait(lambda: not camera.get_subscription_count())  # noqa: B023
        assert peer.transition("cleanup")
        peer.node.destroy_publisher(camera)
    assert max(seen[0]) < min(seen[1])

    for invalid in (Transition.TRANSITION_DEACTIVATE, 200):
        assert not peer.call("change_state", ChangeState, transition=Transition(id=invalid)).success
    assert peer.call("get_state", GetState).current_state.label == "unconfigured"
    assert peer.transition("shutdown")


def test_parameters_are_described_checked_and_live(peer, flight):
    camera = peer.start("-p", "rangefinder:=off").publisher()
    assert ids([peer.ask(camera, image) for image in flight[0][:18]][-1])
    assert peer.set("min_area_px", 1_000_000).successful
    assert not ids(peer.ask(camera, flight[0][18]))

    refusals = {
        "range": ("min_score", 1.5),
        "must be from 0 to 1": ("min_score", 2),
        "must be of type float": ("min_score", "high"),
        "must be one of": ("camera_mount", "roof"),
        "only while the node is unconfigured": ("tile_budget", 3),
    }
    for reason, change in refusals.items():
        result = peer.set(*change)
        assert not result.successful
        assert reason in result.reason
    descriptors = peer.call("describe_parameters", DescribeParameters, names=list(FIELDS)).descriptors
    assert all(each.description for each in descriptors)
    assert {each.name: each for each in descriptors}["min_score"].floating_point_range[0].to_value == 1.0

    assert peer.set("max_rate_hz", 0.001).successful
    for image in flight[0][19:24]:
        camera.publish(image)
    status = peer.status(lambda status: int(status["frames_skipped"]) >= 3)
    assert status["backend"].startswith(("onnxruntime on the CPU", "openvino on the CPU"))


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["-p", "min_scor:=0.4"], "did you mean 'min_score'"),
        (["-p", "min_score:=7.0"], "min_score must be from 0 to 1"),
        (["-p", "ignore_mask:=/no/such.png"], "/no/such.png"),
        (["--params-file", "/no/such.yaml"], "/no/such.yaml"),
    ],
)
def test_a_bad_setting_ends_the_node_with_one_line(peer, words, named):
    assert peer.start(*words).process.wait(90) == 2
    assert named in peer.log.splitlines()[-1]
    assert "Traceback" not in peer.log


def test_a_parameter_file_that_misses_the_nodes_namespace_is_refused(peer, tmp_path):
    (tmp_path / "robot.yaml").write_text("moving_object_detector:\n  ros__parameters:\n    min_score: 0.9\n")
    assert peer.start("--params-file", str(tmp_path / "robot.yaml")).process.wait(90) == 2
    assert f"but this is {peer.namespace}/moving_object_detector" in peer.log


def test_an_inference_fault_is_reported_and_recovered_from(peer, flight):
    camera = peer.start(executable=FAULTY_NODE, every_frame=True).publisher()
    before = ids([peer.ask(camera, image) for image in flight[0][:18]][-1])
    camera.publish(square(100))
    assert peer.warning("injected fault")["level"] == 2
    after = ids([peer.ask(camera, image) for image in flight[0][:18]][-1])
    assert max(before) < min(after)

    camera.publish(square(200))
    peer.wait(lambda: "stuck" in peer.log)
    peer.process.send_signal(signal.SIGINT)
    assert peer.process.wait(30) == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_exits_cleanly_with_frames_waiting(peer, flight, number):
    camera = peer.start(every_frame=True).publisher()
    for image in flight[0]:
        camera.publish(image)
    peer.wait(lambda: peer.objects)
    peer.process.send_signal(number)
    peer.process.send_signal(number)  # One from the terminal, and one from ros2 launch.
    assert peer.process.wait(30) == 0
    assert "Traceback" not in peer.log
    assert "ERROR" not in peer.log


def test_colour_reaches_the_detector(peer):
    builder = rclpy_builder()
    image = builder.image(np.full((64, 64, 3), (200, 100, 50), np.uint8), builder.header(10**9, "camera"))
    image.encoding = "rgb8"
    peer.ask(peer.start(executable=FAULTY_NODE).publisher(), image)
    assert "first pixel [50, 100, 200]" in peer.log
