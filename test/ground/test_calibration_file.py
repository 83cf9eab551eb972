import cv2
import numpy as np
import pytest

from uav_mod import Camera
from uav_mod.errors import InputError
from uav_mod.ground.calibration_file import read_camera, write_camera

TEXT = """image_width: 640
image_height: 480
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [500.  ,   0.  , 320.5,
           0.  , 501.  , 240.  ,
           0.  ,   0.  ,   1.  ]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 0.05, 1e-05, 0, 0]
"""


INI = """# oST version 5.0 parameters

[image]

width
640

height
480

[narrow_stereo/left]

camera matrix
500.000000 0.000000 320.500000
0.000000 501.000000 240.000000
0.000000 0.000000 1.000000

distortion
-0.2 0.05 1e-05 0.0 0.0

rectification
1 0 0
0 1 0
0 0 1

projection
450 0 322 0
0 451 241 0
0 0 1 0
"""
ECHOED = """header: {frame_id: camera}
height: 480
width: 640
distortion_model: plumb_bob
d: [-0.2, 0.05, 1.0e-05, 0, 0]
k: [500, 0, 320.5, 0, 501, 240, 0, 0, 1]
p: [450, 0, 322, 0, 0, 451, 241, 0, 0, 0, 1, 0]
binning_x: 0
roi: {x_offset: 0, y_offset: 0, height: 0, width: 0, do_rectify: false}
---
"""
FOUR = TEXT.replace("distortion_model: plumb_bob\n", "").replace(", 0, 0]", ", 0]")


def saved(folder, text):
    (folder / "camera.yaml").write_bytes(text.encode())
    return folder / "camera.yaml"


def values(camera):
    return camera.width, camera.height, camera.model, camera.matrix.tolist(), camera.distortion.tolist()


EXPECTED = Camera(640, 480, [500, 0, 320.5, 0, 501, 240, 0, 0, 1], [-0.2, 0.05, 1e-5, 0, 0])


@pytest.mark.parametrize(
    "text",
    [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), TEXT.replace("\n  ", "\n\t"), f"---\n{TEXT}---\n", INI, ECHOED],
)
def test_reads_a_calibration_however_it_was_saved(tmp_path, text):
    assert values(read_camera(saved(tmp_path, text))) == values(EXPECTED)


def test_reads_what_opencv_writes(tmp_path):
    storage = cv2.FileStorage(str(tmp_path / "camera.yaml"), cv2.FILE_STORAGE_WRITE)
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.write("camera_matrix", EXPECTED.matrix)
    storage.write("distortion_coefficients", EXPECTED.distortion[None])
    storage.release()
    assert values(read_camera(tmp_path / "camera.yaml")) == values(EXPECTED)


@pytest.mark.parametrize(
    ("text", "model"),
    [
        (FOUR + "fisheye_model: 1\n", "equidistant"),
        (FOUR + "fisheye_model: 0\n", "plumb_bob"),
        (INI.replace("1e-05 0.0 0.0", "1e-05 0.0"), "equidistant"),
    ],
)
def test_four_coefficients_take_the_model_that_the_file_implies(tmp_path, text, model):
    assert read_camera(saved(tmp_path, text)).model == model


@pytest.mark.parametrize("text", [INI, ECHOED])
def test_rectified_images_take_the_projection_matrix(tmp_path, text):
    expected = Camera(640, 480, [450, 0, 322, 0, 451, 241, 0, 0, 1])
    assert values(read_camera(saved(tmp_path, text), rectified=True)) == values(expected)


def test_round_trip(tmp_path):
    camera = Camera(np.int64(640), 480, EXPECTED.matrix / 3 + np.diag([0, 0, 2 / 3]), [0.1, 0, 1e-9, 0], "equidistant")
    write_camera(tmp_path / "camera.yaml", camera)
    assert values(read_camera(tmp_path / "camera.yaml")) == values(camera)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no 'image_width'"),
        (TEXT[:120], "not valid YAML"),
        (TEXT.replace("500.", "0"), "camera matrix"),
        (TEXT.replace("320.5", "cx"), "cx"),
        (TEXT.replace("plumb_bob", "omni"), "omni"),
        (TEXT + TEXT.replace("640", "320"), "image_width twice"),
        (f"{TEXT}---\n{TEXT}", "2 documents"),
        (FOUR, "fisheye"),
        (INI + INI, "image_width twice"),
        (INI.replace("320.500000", "n/a"), "camera matrix"),
        ("#" * 2**21, "limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_gets_one_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"camera\.yaml.*{cause}") as raised:
        read_camera(saved(tmp_path, text))
    assert "\n" not in str(raised.value)
