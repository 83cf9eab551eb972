import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from uav_mod.io.bag_writer import BagWriter
from uav_mod.io.frames import BagOrigin
from uav_mod.results import Box, GroundState, MovingObject, Result, Status


def placed(track_id, x_m, measured=True):
    spread, velocity = np.diag([1.0, 2, 3]), np.array([4.0, 0, 0])
    ground = GroundState(np.array([x_m, 2, 3]), spread, velocity, spread, np.zeros(3), spread, 47.5, 8.25, 4.5)
    return MovingObject(Box(0, 0, 9, 9), 0.9, track_id, (1, 1), 1, 81, 1, measured=measured, ground=ground)


def written(path, world_frame_id):
    unplaced = MovingObject(Box(0, 0, 9, 9), 0.9, 9, (1, 1), 1, 81, 1)
    with BagWriter(path, compressed=False) as bag:
        for second in (1, 2, 3):
            objects, hidden = (placed(7, 4.0 * second), unplaced), (placed(8, 50.0, measured=False),)
            result = Result(second, Status.OK, np.zeros((4, 4), np.uint8), objects, hidden)
            bag.write_result(result, BagOrigin(second * 10**9, "camera", second, world_frame_id))
    with AnyReader([path]) as reader:
        return {each.topic.split("/")[2]: reader.deserialize(data, each.msgtype) for each, _, data in reader.messages()}


def test_a_result_bag_holds_what_is_placed_in_the_world(tmp_path):
    last = written(tmp_path / "bag", "map")
    (found,) = last["detections_3d"].detections
    assert (found.id, found.header.frame_id, found.header.stamp.sec) == ("7", "map", 3)
    assert (found.bbox.center.position.x, found.bbox.size.x, found.results[0].pose.covariance[7]) == (12, 4.5, 2)
    assert (last["fixes"].latitude, last["fixes"].longitude, last["fixes"].header.frame_id) == (47.5, 8.25, "object_7")

    clear, places, velocities, trails, *ids = last["markers"].markers
    assert (clear.action, places.header.frame_id) == (clear.DELETEALL, "map")
    assert (places.type, trails.type, ids[0].type) == (clear.SPHERE_LIST, clear.LINE_LIST, clear.TEXT_VIEW_FACING)
    assert [point.x for point in places.points] == [12, 50]
    assert [colour.a for colour in places.colors] == pytest.approx([1, 0.35])
    assert [point.x for point in velocities.points] == [12, 16, 50, 54]
    assert [point.x for point in trails.points[:4]] == [4, 8, 8, 12]
    assert [each.text for each in ids] == ["7", "8"]


def test_with_no_world_frame_there_are_none(tmp_path):
    assert set(written(tmp_path / "bag", "")) == {"detections", "mask", "objects"}
