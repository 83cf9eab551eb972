"""What the launch files share. It does not import uav_mod, whose libraries `ros2 launch`'s own Python may lack."""

import sys
from pathlib import Path

from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription

SHARE = Path(get_package_share_directory("uav_mod"))
PROGRAMS = Path(get_package_prefix("uav_mod"), "lib", "uav_mod")
EXIT_BAD_SETTINGS = 2

# Each argument's default (None if it must be given) and description.
TOPICS = {
    "image": ("image", "The camera's image topic."),
    "camera_info": ("", "The calibration topic. Default: camera_info beside the image topic."),
    "odometry": ("odometry", "nav_msgs/Odometry, for positions and speeds in metres."),
    "pose": ("pose", "geometry_msgs/PoseStamped, in place of odometry."),
    "vehicle_odometry": ("", "px4_msgs/VehicleOdometry, in place of odometry. Default: fmu/out/vehicle_odometry."),
    "fix": ("fix", "sensor_msgs/NavSatFix, for latitudes and longitudes."),
    "gimbal_status": ("gimbal_status", "mavros_msgs/GimbalDeviceAttitudeStatus, in place of gimbal_attitude."),
    "gimbal_attitude": ("gimbal_attitude", "geometry_msgs/QuaternionStamped, if the camera is on a gimbal."),
    "rangefinder": ("rangefinder", "sensor_msgs/Range, to measure the height above the ground."),
}
TRANSFORMS = ("/tf", "/tf_static")
SETTINGS = {
    "params_file": (str(SHARE / "config" / "detector.yaml"), "The node's parameters."),
    "preset": ("", "fast, accurate or paper. Default: accurate on a GPU, else fast."),
    "weights": ("", "A weights folder. Default: the bundled one."),
}
DETECTOR = TOPICS | SETTINGS | {"namespace": ("", "The node's namespace.")}


def describe(launch_file, arguments, make_actions):
    """`make_actions` is given the arguments' values, and the node's parameters as the command line gives them."""
    started_by_user = Path(launch_file).name in (Path(word).name for word in sys.argv)

    def actions(context):
        values = {name: context.launch_configurations[name] for name in arguments}
        # launch ignores arguments that it does not know. The node takes them as parameters, or names the misspelt one.
        typed = dict(word.split(":=", 1) for word in context.argv if started_by_user and ":=" in word)
        parameters = {name: parameter(text) for name, text in typed.items() if name not in arguments}
        return make_actions(values | {"started_by_user": started_by_user}, parameters)

    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=actions)])


def detector(values, parameters, respawn=True):
    params_file = Path(values["params_file"]).expanduser()
    if not params_file.is_file():
        raise RuntimeError(f"params_file {params_file} does not exist")
    named = {name: ParameterValue(values[name], value_type=str) for name in ("preset", "weights") if values[name]}

    def on_exit(event, _context):
        # Respawning cannot mend a setting. Within a user's launch file, the rest is not ours to stop.
        if event.returncode == EXIT_BAD_SETTINGS and values["started_by_user"]:
            raise RuntimeError("the detector cannot start: see its error above")

    return Node(
        package="uav_mod",
        executable="detector_node",
        name="moving_object_detector",
        namespace=values["namespace"] or None,
        parameters=[params_file, *filter(None, [named | parameters])],
        remappings=[(name, values[name]) for name in (*TOPICS, *TRANSFORMS) if values.get(name, "") not in ("", name)],
        respawn=respawn,
        respawn_delay=1.0,
        on_exit=on_exit,
        output="screen",
    )


def parameter(text):
    """A number or a boolean if it reads as one. YAML alone takes 1e-3 for text."""
    for parse in (int, float):
        try:
            return parse(text)
        except ValueError:
            pass
    return {"true": True, "false": False}.get(text.lower(), ParameterValue(text, value_type=str))
