"""Perfect detections score 1 on each format's labels, under that format's own rules."""

import base64
import json

import cv2
import numpy as np
import pytest
from PIL import Image

from uav_mod.errors import InputError
from uav_mod.evaluation.clips import Clip, ClipOptions, score_clip

SHAPE = (60, 80)
CAR, VAN, STRAY = (10, 10, 20, 10), (30, 10, 20, 10), (56, 44, 8, 8)
ZONE = (40, 30, 40, 30)


def painted(*values_and_boxes, dtype=np.uint8, shape=SHAPE):
    image = np.zeros(shape + np.shape(values_and_boxes[0][0]), dtype)
    for value, (left, top, width, height) in values_and_boxes:
        image[top : top + height, left : left + width] = value
    return image


def rows(*boxes, tail="1"):
    return "".join(f"1,{n},{box[0] + 1},{box[1] + 1},{box[2]},{box[3]},{tail}\n" for n, box in enumerate(boxes, 1))


@pytest.fixture
def labels(tmp_path):
    (tmp_path / "labels").mkdir()
    return tmp_path / "labels"


@pytest.fixture
def score(tmp_path):
    def run(labels, *boxes, masks=True, **options):
        (tmp_path / "found").mkdir(exist_ok=True)
        (tmp_path / "found/detections.txt").write_text(rows(*boxes))
        if masks:
            (tmp_path / "found/masks").mkdir(exist_ok=True)
            cv2.imwrite(str(tmp_path / "found/masks/000001.png"), painted(*[(255, box) for box in boxes]))
        clip = Clip(labels, tmp_path / "found", None, ClipOptions(warm_up=0, **options))
        return score_clip(clip, clip.frames()).counts

    return run


@pytest.mark.parametrize(
    "mask",
    [
        painted(((0, 0, 128), CAR), ((0, 128, 0), VAN), ((192, 224, 224), ZONE)),
        painted((1, CAR), (2, VAN), (255, ZONE)),
        painted((1001, CAR), (2001, VAN), (10_000, ZONE), dtype=np.uint16),
    ],
    ids=["DAVIS colours", "DAVIS indices", "MOTS"],
)
def test_touching_instances_and_a_void(labels, score, mask):
    cv2.imwrite(str(labels / "00000.png"), mask)
    counts = score(labels, CAR, VAN, STRAY)
    assert (counts.movers, counts.f1, counts.idf1, counts.ji) == (2, 1, 1, 1)
    assert score(labels, CAR, VAN, (2, 44, 8, 8)).false_alarms == 1


def test_a_palette_object_in_two_pieces_is_one(labels, score):
    image = Image.fromarray(painted((1, CAR), (0, (19, 0, 2, 60)), (255, ZONE)))
    image.putpalette([0, 0, 0, 128, 0, 0, *[255] * 762])
    image.save(labels / "00000.png")
    assert score(labels, CAR, STRAY).f1 == 1
    assert score(labels, CAR, STRAY, mask_values="regions").movers == 2


def test_soft_edges_are_not_objects(labels, score):
    cv2.imwrite(str(labels / "1.png"), cv2.GaussianBlur(painted((255, CAR)), (5, 5), 1))
    counts = score(labels, CAR)
    assert (counts.f1, counts.ji) == (1, pytest.approx(1, abs=0.03))


def test_cdnet(labels, score):
    (labels / "groundtruth").mkdir()
    mask = painted((85, ZONE), (50, (10, 20, 20, 8)), (170, (9, 9, 22, 12)), (255, CAR))
    for frame, image in enumerate([mask, np.full(SHAPE, 85, np.uint8), mask], start=1):
        cv2.imwrite(str(labels / f"groundtruth/gt{frame:06d}.png"), image)
    (labels / "temporalROI.txt").write_text("1 2")
    counts = score(labels, (9, 9, 22, 12), STRAY)
    assert (counts.frames, counts.f1, counts.ji) == (1, 1, 1)
    assert score(labels / "groundtruth", CAR, (10, 22, 20, 5)).ji == pytest.approx(2 / 3)  # A shadow does not move.


def test_grey_levels_that_fit_two_formats_need_the_option(labels, score):
    cv2.imwrite(str(labels / "1.png"), painted((85, CAR), (255, VAN)))
    with pytest.raises(InputError, match="--mask-values"):
        score(labels, CAR, VAN)
    assert [score(labels, CAR, VAN, mask_values=meaning).movers for meaning in ("instances", "cdnet")] == [2, 1]


def test_mots_text(labels, score):
    # Down the columns of 4x6 pixels: runs of 5, 2, 2, 2 and 13; then of 16 and 8.
    (labels / "0000.txt").write_text("0 1001 1 4 6 5220;\n0 10000 10 4 6 `08\n")
    counts = score(labels / "0000.txt", (1, 1, 2, 2), (4, 0, 2, 2), masks=False)
    assert (counts.movers, counts.f1) == (1, 1)
    (labels / "0000.txt").write_text("0 1001 1 4 6 5220:\n")
    with pytest.raises(InputError, match=r"line 1: .* 6x4"):
        score(labels / "0000.txt", (1, 1, 2, 2), masks=False)


def test_visdrone_drops_what_lies_in_its_regions(labels, score):
    thirds = [(40, 30, 19, 30), (59, 30, 3, 30), (62, 30, 18, 30)]
    text = rows(CAR, (42, 32, 8, 8), tail="1,4,0,0") + rows(*thirds, tail="0,0,0,0") + rows(VAN, tail="1,11,0,1")
    (labels / "gt.txt").write_text(text)
    counts = score(labels, CAR, STRAY)
    assert (counts.movers, counts.f1) == (1, 1)


def test_uavdt_has_its_regions_in_another_file(labels, score):
    (labels / "M0101_gt.txt").write_text(rows(CAR, tail="1,1,-1"))
    (labels / "M0101_gt_ignore.txt").write_text(rows(ZONE, tail="1,-1,-1"))
    assert score(labels / "M0101_gt.txt", CAR, STRAY).f1 == 1


def save_labelme(folder, size, *shapes):
    (folder / "1.json").write_text(json.dumps({"imageWidth": size[0], "imageHeight": size[1], "shapes": shapes}))
    return folder


def test_labelme_mask_and_ignored_polygon(labels, score):
    patch = base64.b64encode(cv2.imencode(".png", painted((1, (2, 2, 20, 10)), shape=(14, 24)))[1]).decode()
    car = {"shape_type": "mask", "points": [[8, 8], [31, 21]], "mask": patch}
    zone = {"label": "__ignore__", "points": [[80, 10], [80, 60], [20, 60]]}
    counts = score(save_labelme(labels, (80, 60), car, zone), CAR, STRAY)
    assert (counts.f1, counts.ji) == (1, 1)
    assert score(labels, CAR, (34, 24, 8, 8)).false_alarms == 1  # Within the zone's box, but not in the zone.


def test_labels_of_another_size(labels, score, tmp_path):
    box = {"shape_type": "rectangle", "points": [[5, 5], [15, 10]]}
    with pytest.raises(InputError, match=r"40x30, and frame 1 .* --input"):
        score(save_labelme(labels, (40, 30), box), CAR, STRAY, masks=False)
    (tmp_path / "found/.uav-mod-frame-size").write_text('{"width": 80, "height": 60}')
    assert score(labels, CAR, masks=False).f1 == 1
    with pytest.raises(InputError, match=r"40x40 .* 80x60"):
        score(save_labelme(labels, (40, 40), box), CAR)


def test_masks_of_another_size(labels, score):
    cv2.imwrite(str(labels / "1.png"), painted((255, CAR))[::2, ::2])
    counts = score(labels, CAR)
    assert (counts.f1, counts.ji) == (1, 1)


def test_the_labels_masks_never_pass_for_the_results(labels):
    (labels / "masks").mkdir()
    cv2.imwrite(str(labels / "masks/1.png"), painted((255, CAR)))
    (labels / "detections.txt").write_text(rows(VAN))
    assert np.isnan(score_clip(Clip(labels, labels, None, ClipOptions()), [1]).counts.ji)
