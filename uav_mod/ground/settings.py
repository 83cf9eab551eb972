"""How tf, odometry, a gimbal and a rangefinder add up to the camera's pose."""

from dataclasses import dataclass

from uav_mod.config import check_fields, setting
from uav_mod.errors import SettingsError
from uav_mod.ground.pose import ATTITUDE_SIGMA_DEG, POSITION_SIGMA_M

_ANGLE_DEG = (-360.0, 360.0)
_OFFSET_M = (-10.0, 10.0)


@dataclass(frozen=True)
class PoseSettings:
    camera_mount: str = setting(
        "auto",
        "fixed: by the mount angles. gimbal: by gimbal_attitude. optical: the odometry is the optical frame's own. "
        "auto: whichever the frame names, the topics or the mount angles show; else tf.",
        choices=("auto", "fixed", "gimbal", "optical"),
    )
    mount_roll_deg: float = setting(0.0, "A fixed camera's roll; positive lowers its right side.", limits=_ANGLE_DEG)
    mount_pitch_deg: float = setting(0.0, "A fixed camera's pitch: 0 looks ahead, 90 straight down.", limits=_ANGLE_DEG)
    mount_yaw_deg: float = setting(0.0, "A fixed camera's yaw: 0 looks ahead, 90 to the left.", limits=_ANGLE_DEG)
    mount_x_m: float = setting(0.0, "How far the camera is ahead of the body's origin.", limits=_OFFSET_M)
    mount_y_m: float = setting(0.0, "How far the camera is to the left of the body's origin.", limits=_OFFSET_M)
    mount_z_m: float = setting(0.0, "How far the camera is above the body's origin.", limits=_OFFSET_M)
    gimbal_frame: str = setting(
        "auto",
        "What gimbal_attitude is relative to. heading is level and turns with the body; auto goes by its frame_id.",
        choices=("auto", "world", "body", "heading"),
    )
    rangefinder: str = setting(
        "auto",
        "Where the rangefinder points: down the body, or along the camera. auto is down, once one is heard.",
        choices=("auto", "off", "down", "camera"),
    )
    world_frame: str = setting("", "The level, z-up frame of the results. Default: the odometry's, or found in tf.")
    time_offset_s: float = setting(0.0, "Added to an image's stamp to give the autopilot's time.", limits=(-1e10, 1e10))
    max_pose_gap_s: float = setting(0.5, "Poses further apart are not interpolated.", limits=(0.001, 10.0))
    max_pose_age_s: float = setting(0.1, "How far past the newest pose it is extrapolated.", limits=(0.0, 10.0))
    position_sigma_m: float = setting(POSITION_SIGMA_M, "The position's error along each axis.", limits=(0.0, 100.0))
    attitude_sigma_deg: float = setting(ATTITUDE_SIGMA_DEG, "The attitude's error about each axis.", limits=(0.0, 5.0))

    def __post_init__(self) -> None:
        check_fields(self)
        if self.camera_mount in ("gimbal", "optical") and any(self.mount_angles_deg):
            raise SettingsError(f"the mount angles have no effect with camera_mount {self.camera_mount}: leave them 0")
        if self.camera_mount == "optical" and any(self.mount_offset_m):
            raise SettingsError("the mount's place has no effect with camera_mount optical: leave it 0")

    @property
    def gives_mount(self) -> bool:
        return self.camera_mount != "auto" or any(self.mount_angles_deg) or any(self.mount_offset_m)

    @property
    def mount_angles_deg(self) -> tuple[float, float, float]:
        return self.mount_roll_deg, self.mount_pitch_deg, self.mount_yaw_deg

    @property
    def mount_offset_m(self) -> tuple[float, float, float]:
        return self.mount_x_m, self.mount_y_m, self.mount_z_m
