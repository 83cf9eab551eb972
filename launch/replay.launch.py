"""Plays a bag into the detector on simulated time, and ends when its frames are answered.

ros2 launch uav_mod replay.launch.py bag:=my_flight record:=my_results
"""

import json
import signal
import subprocess
from pathlib import Path

from launch.actions import EmitEvent, ExecuteProcess, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit
from launch.events import matches_action
from launch.events.process import SignalProcess
from uav_mod_launch import DETECTOR, PROGRAMS, TOPICS, describe, detector, parameter

ARGUMENTS = DETECTOR | {
    "bag": (None, "The bag to play."),
    "image": ("", "The image topic. Default: the bag's only one."),
    "odometry": ("", "The topic of the poses. Default: as for uav-mod detect."),
    "rate": ("1.0", "How fast to play, at most."),
    "every_frame": ("true", "Answer every frame. With false, only the newest, as in flight."),
    "record": ("", "A new folder in which to record the detections, objects and masks."),
}
RECORDER_DISCOVERY_S = 3


def chosen_topics(bag, values):
    """Those that the user has named, and for the rest what `uav-mod detect` would read."""
    command = [PROGRAMS / "bag_player", bag, "--inputs", values["image"], values["odometry"]]
    ended = subprocess.run(command, capture_output=True, text=True)
    if ended.returncode:
        raise RuntimeError(ended.stderr.strip())
    named = {name: values[name] for name in TOPICS if values[name] not in ("", name)}
    return json.loads(ended.stdout) | {name: named[name] for name in named.keys() - {"image", "odometry"}}


def player(bag, values, node):
    def on_exit(event, context):
        if event.returncode and not context.is_shutdown:
            raise RuntimeError(f"{bag} could not be played: see the error above")
        return EmitEvent(event=SignalProcess(signal_number=signal.SIGUSR1, process_matcher=matches_action(node)))

    delay_s = RECORDER_DISCOVERY_S if values["record"] else 0
    options = [f"--rate={values['rate']}", f"--namespace={values['namespace']}", f"--delay={delay_s}"]
    return ExecuteProcess(cmd=[str(PROGRAMS / "bag_player"), str(bag), *options], output="screen", on_exit=on_exit)


def recorder(folder, namespace):
    if folder.exists():
        raise RuntimeError(f"{folder} exists already, and a recording is never overwritten")

    def on_exit(_event, context):
        if not context.is_shutdown:
            raise RuntimeError("the recorder has stopped: see the error above")

    topics = f"^{Path('/', namespace, 'moving_object_detector')}/(detections|objects|mask)$"
    command = ["ros2", "bag", "record", "--output", str(folder), "--regex", topics]
    return ExecuteProcess(cmd=command, name="recorder", output="screen", on_exit=on_exit)


def finish(event, context):
    if event.returncode and not context.is_shutdown:
        raise RuntimeError("the detector has stopped: see its error above")
    return Shutdown(reason="the bag has been answered")


def actions(values, parameters):
    bag = Path(values["bag"]).expanduser().absolute()
    if not bag.exists():
        raise RuntimeError(f"bag {bag} does not exist")
    replaying = {"use_sim_time": True, "every_frame": parameter(values["every_frame"])}
    node = detector(values | {"odometry": ""} | chosen_topics(bag, values), replaying | parameters, respawn=False)
    return [
        player(bag, values, node),
        RegisterEventHandler(OnProcessExit(target_action=node, on_exit=finish)),
        *([recorder(Path(values["record"]).expanduser(), values["namespace"])] if values["record"] else []),
        node,
    ]


def generate_launch_description():
    return describe(__file__, ARGUMENTS, actions)
