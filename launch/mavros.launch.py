"""The detector, with poses from a running MAVROS, on PX4 or ArduPilot.

ros2 launch uav_mod mavros.launch.py image:=/camera/image_raw mount_pitch_deg:=90
"""

from launch_ros.actions import Node
from uav_mod_launch import DETECTOR, describe, detector, parameter

# The downward sensor with id 0, as MAVROS's px4_config.yaml and apm_config.yaml name it.
RANGEFINDERS = {"none": "", "px4": "hrlv_ez4_pub", "ardupilot": "rangefinder_pub"}

TOPICS = {
    "odometry": "local_position/odom",
    "fix": "global_position/global",
    "gimbal_status": "gimbal_control/device/attitude_status",
}
MOST_RATE_HZ = 200

ARGUMENTS = {name: DETECTOR[name] for name in DETECTOR if name not in (*TOPICS, "rangefinder")} | {
    "stream_rate_hz": ("30", "Ask the autopilot for poses at this rate, if they come slower. 0 asks for nothing."),
    "mavros": ("/mavros", "MAVROS's namespace."),
    "rangefinder_of": ("none", "px4 or ardupilot: take the height above the ground from that autopilot's rangefinder."),
}


def actions(values, parameters):
    if values["rangefinder_of"] not in RANGEFINDERS:
        raise RuntimeError(f"rangefinder_of must be one of {', '.join(RANGEFINDERS)}, not {values['rangefinder_of']!r}")
    mavros, sensor = values["mavros"].rstrip("/"), RANGEFINDERS[values["rangefinder_of"]]
    topics = {name: f"{mavros}/{topic}" for name, topic in TOPICS.items()}
    topics["rangefinder"] = sensor and f"{mavros}/{sensor}"
    rate_hz = parameter(values["stream_rate_hz"])
    if not (isinstance(rate_hz, int | float) and 0 <= rate_hz <= MOST_RATE_HZ):
        raise RuntimeError(f"stream_rate_hz must be from 0 to {MOST_RATE_HZ}, not {values['stream_rate_hz']!r}")
    rates = Node(
        package="uav_mod",
        executable="mavros_rates",
        namespace=values["namespace"] or None,
        arguments=[f"--mavros={mavros}", f"--rate={float(rate_hz)}", f"--rangefinder={topics['rangefinder']}"],
        output="screen",
    )
    return [detector(values | topics, parameters), *([rates] if rate_hz else [])]


def generate_launch_description():
    return describe(__file__, ARGUMENTS, actions)
