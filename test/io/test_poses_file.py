import pytest

from uav_mod import Pose
from uav_mod.errors import InputError
from uav_mod.ground.settings import PoseSettings
from uav_mod.io.poses_file import PosesFile, write_poses

HEADER = "frame,stamp,x,y,z,qx,qy,qz,qw\n"
FIRST, LAST = "1,0.0,-1.5,2,50,1,0,0,0\n", "5,0.4,2.5,2,50,1,0,0,0\n"
TEXT = HEADER + FIRST + LAST
SAME = {
    "clean": TEXT,
    "windows": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "tabs": TEXT.replace(",", "\t"),
    "title and gaps": f"Flight 12, north field\n\n{HEADER},,,\n{FIRST}# turn\n{LAST}\n\n",
    "numpy": "# " + TEXT.replace(",", " "),
    "typed": "Frame, Time (s), X [m], y_m, Z, QX, QY, QZ, QW\n" + (FIRST + LAST).replace(",", ", "),
    "reordered": 'qw,qx,qy,qz,note,stamp,x,y,z\n0,1,0,0,"a;b",0,-1.5,2,50\n0,1,0,0,,0.4,2.5,2,50\n',
    "units": HEADER + "-,s,m,m,m,-,-,-,-\n" + FIRST + LAST,
    "newest first": HEADER + LAST + FIRST,
    "joined": HEADER + FIRST + HEADER + FIRST + LAST,
    "another clock": TEXT.replace(",0.", ",1800000000."),
    "tum with no header": "0 -1.5 2 50 1 0 0 0\n0.4 2.5 2 50 1 0 0 0\n",
    "tum": "# timestamp tx ty tz qx qy qz qw\n0 -1.5 2 50 1 0 0 0\n0.4 2.5 2 50 1 0 0 0\n",
}


def opened(folder, text, **settings):
    (folder / "poses.csv").write_bytes(text.encode())
    return PosesFile(folder / "poses.csv", PoseSettings(**settings))


@pytest.mark.parametrize("name", SAME)
def test_reads_poses_however_they_were_saved(tmp_path, name):
    poses = opened(tmp_path, SAME[name])
    pose = poses.at(2, 0.1)
    assert (*pose.position_m, *pose.orientation) == pytest.approx((-0.5, 2, 50, 1, 0, 0, 0), abs=1e-5)
    assert poses.at(9, 0.8) is None


def test_a_time_offset_lines_up_a_log_with_no_frames(tmp_path):
    poses = opened(tmp_path, SAME["tum"], time_offset_s=0.2)
    assert poses.at(1, 0.0).position_m[0] == pytest.approx(0.5)


def test_a_frame_rate_that_disagrees_is_refused(tmp_path):
    poses = opened(tmp_path, TEXT)
    poses.at(1, 0.0)
    with pytest.raises(InputError, match=r"frame 4 at 0\.300 s.*0\.100 s"):
        poses.at(4, 0.1)


def test_round_trip(tmp_path):
    written = [(step / 30, Pose([step / 7, 5e6, 80], [0.6, 0, 0, -0.8])) for step in range(5000)]
    write_poses(tmp_path / "poses.csv", written)
    poses = PosesFile(tmp_path / "poses.csv")
    for frame in (1, 2, 5000):
        stamp_s, pose = written[frame - 1]
        assert poses.at(frame, stamp_s).position_m.tolist() == pose.position_m.tolist()
        assert poses.at(frame, stamp_s).orientation == pytest.approx(pose.orientation)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER, "no poses"),
        (FIRST, "no header line"),
        (TEXT.replace(",y,", ",north,"), "line 1: .* named y"),
        (TEXT.replace("2.5", "n/a"), "line 3: x must be a number"),
        (TEXT[:-5], "line 3: qz must be a number"),
        (TEXT.replace("-1.5", "-1,5"), "line 2: 10 values"),
        (TEXT.replace("50,1", "50,0"), "line 2: .*unit quaternion"),
        (TEXT.replace("\n1,", "\n0,"), "count from 1"),
        (TEXT.replace("0.4", "0.0"), "rise together"),
    ],
)
def test_a_bad_file_names_the_line_and_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        opened(tmp_path, text)


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*nothing\.csv"):
        PosesFile(tmp_path / "nothing.csv")


def test_with_a_mount_the_rows_are_the_bodys(tmp_path):
    pose = opened(tmp_path, HEADER + "1,0,0,0,50,0,0,0,1\n", mount_pitch_deg=90, mount_x_m=2).at(1, 0.0)
    assert (*pose.position_m, *pose.world_from_camera[:, 2]) == pytest.approx((2, 0, 50, 0, 0, -1))


def test_rows_that_belong_to_frames_give_their_times(tmp_path):
    assert opened(tmp_path, TEXT).frame_times_s(6) == pytest.approx([0, 0.1, 0.2, 0.3, 0.4, 0.5])
    assert opened(tmp_path, SAME["tum"]).frame_times_s(2) == pytest.approx([0, 0.4])
    assert opened(tmp_path, SAME["tum"]).frame_times_s(6) is None
