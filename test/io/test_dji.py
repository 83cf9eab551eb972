import math
import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pytest

from uav_mod.errors import InputError
from uav_mod.ground.settings import PoseSettings
from uav_mod.io.dji_subtitles import find_subtitles, read_cues
from uav_mod.io.dji_track import DjiTrack

DOWN = PoseSettings(mount_pitch_deg=90)
METRES_PER_DEGREE_NORTH = 111_170.8


def times(start_s, step_s):
    return " --> ".join(f"00:{int(t // 60):02d}:{t % 60:06.3f}".replace(".", ",") for t in (start_s, start_s + step_s))


def saved(folder, cues, step_s=1.0):
    path = folder / "DJI_0001.SRT"
    path.write_text("".join(f"{n + 1}\n{times(n * step_s, step_s)}\n{cue}\n\n" for n, cue in enumerate(cues)), "utf-8")
    return path


def named(north_m, more=""):
    lat = 47 + north_m / METRES_PER_DEGREE_NORTH
    return f"[latitude: {lat:.6f}] [longitude: 8.000000] [rel_alt: 50.0 abs_alt: 538.0] {more}"


@pytest.mark.parametrize(
    ("cue", "height_m"),
    [
        ('<font size="28">[latitude: 47.250000] [longitude: -8.500000] [rel_alt: 61.5 abs_alt: 500.0] </font>', 61.5),
        ("[latitude : 47.25] [longtitude : -8.5] [altitude: 213.9]", None),
        ("[latitude : 0.824668] [longtitude : -0.148353]", None),
        ("HOME(-8.4,47.2) 2017.08.05 14:11:51\nGPS(-8.5000,47.2500,16) BAROMETER:61.5", 61.5),
        ("GPS\u00a0(-8.5000,\u00a047.2500, 16), H\u00a061.5m", 61.5),
        ("GPS(-8.5000,47.2500,16) Hb:61.5 Hs:3.0", 61.5),
        ("GPS(47.2500,-8.5000,0.0M) BAROMETER:61.5M", 61.5),
        ("GPS(47.250000,-8.500000,69.800) BAROMETER(61.5) HOME(47.2,-8.4)", 61.5),
        ("F/2.8, SS 30, EV 0, DZOOM 1.000, GPS (-8.5000, 47.2500, 17), D 221.2m, H 61.50m, H.S 3.00m/s", 61.5),
        ("F/2.8, SS 30, EV 0, GPS (-8.5000, 47.2500, 17), D 221.2ft, H 200.00ft, H.S n/a", 60.96),
    ],
)
def test_each_dialect_gives_the_same_place(tmp_path, cue, height_m):
    (read,) = read_cues(saved(tmp_path, [cue]))
    assert (read.fix.lat, read.fix.lon, read.height_m) == pytest.approx((47.25, -8.5, height_m), abs=1e-4)


# The first fix and height, the places being where each file's drone flew.
REAL = {
    "MAVIC3.srt": (3.41531, -3.37440, -2.4),
    "air2s.srt": (41.424724, 2.234156, None),
    "avata2_clip.SRT": (39.906217, 116.391305, 91.2),
    "broken_incomplete.SRT": (-34.7383, -58.4563, 20.1),
    "matrice_300.srt": (36.6146, -6.1120, 0.3),
    "mavic_2_style.SRT": (-20.2533, 149.0251, None),
    "mavic_mini.SRT": (48.0771, -121.7458, 200.7),
    "mavic_pro_buggy.SRT": (42.4668, -1.2218, 0.0),
    "old_format.SRT": (-20.2533, 149.0251, 1.9),
    "p4_rtk.SRT": (-34.237922, -58.851745, 85.8),
    "p4p_sample.SRT": (47.4692, 8.2090, 45.6),
}
NO_FIX = {"broken_empty2.SRT", "mavic_air.SRT"}


def test_files_that_real_drones_wrote(shared):
    for path in sorted((shared / "cases" / "dji").iterdir()):
        if path.name in NO_FIX:
            with pytest.raises(InputError, match="no latitude"):
                DjiTrack(path)
            continue
        track, first = DjiTrack(path, DOWN), next(read_cues(path))
        pose, zoom = track.at(0.0)
        assert (np.linalg.norm(pose.position_m[:2]) < 40, zoom, track.pace()) == (True, 1, 1), path.name
        if path.name in REAL:
            assert (*first.fix[:2], first.height_m) == pytest.approx(REAL[path.name])
    survey = DjiTrack(shared / "cases" / "dji" / "p4_rtk.SRT")
    (before, _), (after, _) = survey.at(17.0), survey.at(18.0)
    assert math.dist(before.position_m, after.position_m) == pytest.approx(12.9, abs=0.4)  # Its own H.S.
    assert after.world_from_camera[:, 2] == pytest.approx([0.845, -0.340, -0.412], abs=0.01)


def test_angles_height_and_the_map(tmp_path):
    cues = [named(10 * second, "[gb_yaw: 90.0 gb_pitch: -30.0 gb_roll: 0.0]") for second in range(4)]
    pose, _ = DjiTrack(saved(tmp_path, cues)).at(1.5)
    assert (*pose.position_m, *pose.world_from_camera[:, 2]) == pytest.approx((0, 15, 50, 0.866, 0, -0.5), abs=0.06)
    assert pose.georeference.to_geodetic([[0, 0, 0]])[0] == pytest.approx((47, 8, 488))
    assert pose.has_heading and pose.zero_is_ground


def test_fixes_that_repeat_or_are_rounded_give_a_smooth_track(tmp_path):
    held = DjiTrack(saved(tmp_path, [named(12 * (frame // 15) / 2) for frame in range(120)], 1 / 30), DOWN)
    assert [held.at(t)[0].position_m[1] for t in (1.2, 1.4, 2.3)] == pytest.approx([14.4, 16.8, 27.6], abs=0.15)
    cues = [f"GPS (8.0000, {47 + 7 * second / METRES_PER_DEGREE_NORTH:.4f}, 17), H 50.00m" for second in range(30)]
    coarse = DjiTrack(saved(tmp_path, cues), DOWN)
    assert [coarse.at(t)[0].position_m[1] for t in range(5, 25)] == pytest.approx(7 * np.arange(5, 25), abs=2)
    assert coarse.at(25)[0].position_sigma_m > 3


@pytest.mark.parametrize(
    "zooms",
    [
        ("[focal_len : 240]", "[focal_len : 480]"),
        ("[focal_len: 24.00] [dzoom_ratio: 1.00]", "[focal_len: 24.00] [dzoom_ratio: 2.00]"),
        ("[focal_len : 240] [dzoom_ratio: 10000, delta:0]", "[focal_len : 480] [dzoom_ratio: 20000, delta:0]"),
    ],
)
def test_zoom(tmp_path, zooms):
    track = DjiTrack(saved(tmp_path, [named(0, each) for each in zooms]), DOWN)
    assert (track.at(0)[1], track.at(1)[1]) == (1, 2)


def test_says_what_is_missing(tmp_path):
    path = saved(tmp_path, [named(0)] * 2 + ["GPS(N/A,N/A,3) BAROMETER:50.0"] * 5)
    for settings, time_s, cause in ((None, 0, "--mount-pitch-deg"), (DOWN, 5, "no satellite fix"), (DOWN, 9, "no cue")):
        track = DjiTrack(path, settings)
        assert track.at(time_s)[0] is None and cause in track.problem


def test_a_file_cut_inside_a_number_loses_only_that_number(tmp_path):
    path = saved(tmp_path, ["GPS (8.0000, 47.0000, 17), H 152.00m"] * 2)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")[:-9])
    assert [cue.height_m for cue in read_cues(path)] == [152, None]


def test_slow_motion_is_told_by_the_drones_clock(tmp_path):
    cues = [f"2026-05-27 13:14:{22 + frame / 120:06.3f}\n{named(0)}" for frame in range(90)]
    assert DjiTrack(saved(tmp_path, cues, 1 / 30)).pace() == pytest.approx(0.25, rel=0.01)


def test_subtitles_are_found_beside_a_video_or_inside_it(tmp_path):
    path, video = saved(tmp_path, [named(0), named(10)]), tmp_path / "inside.mkv"
    with av.open(str(path)) as source, av.open(str(video), "w") as target:
        pictures = target.add_stream("mjpeg", rate=1, width=64, height=64, pix_fmt="yuvj420p", time_base=Fraction(1))
        stream = target.add_stream_from_template(source.streams[0])
        target.mux(pictures.encode(av.VideoFrame(64, 64, "yuvj420p")))
        for packet in (each for each in source.demux() if each.size):
            packet.stream = stream
            target.mux(packet)
    assert (find_subtitles(tmp_path / "DJI_0001.MP4"), find_subtitles(video)) == (path, video)
    assert list(read_cues(video)) == list(read_cues(path))
    saved(tmp_path, ["Our holiday, 47.25 km from home"])
    assert find_subtitles(tmp_path / "DJI_0001.MP4") is None


def test_a_long_file_is_not_held_in_memory(tmp_path):
    path = saved(tmp_path, [named(second) for second in range(3000)])
    tracemalloc.start()
    pose, _ = DjiTrack(path, DOWN).at(2999)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert pose.position_m[1] == pytest.approx(2999, abs=1) and peak_bytes < path.stat().st_size
