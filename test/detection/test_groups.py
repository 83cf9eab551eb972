from dataclasses import fields

import numpy as np
import pytest

from uav_mod.detection.decode import suppress
from uav_mod.detection.groups import without_groups
from uav_mod.detection.masks import as_proposals, find_blobs
from uav_mod.detection.regions import rank_regions
from uav_mod.types import Tracks

GROUP, MEMBER, SPECK = [100, 100, 190, 160], [100, 100, 125, 160], [150, 150, 158, 158]
FAR_SPECK = [350, 350, 358, 358]


def proposals(*rows):
    """Each row is a box, its logit and its view's step."""
    return as_proposals(*(np.array(column, float) for column in zip(*rows, strict=True)))


def one_track(**values):
    return Tracks(*(np.array([values.get(column.name, 0)], float) for column in fields(Tracks)))


@pytest.mark.parametrize(("inner", "logit", "group_stays"), [(MEMBER, 3, False), (MEMBER, 1, True), (SPECK, 3, True)])
def test_the_wide_view_gives_way_only_to_a_surer_member(inner, logit, group_stays):
    kept = without_groups(proposals((GROUP, 2, 9), (inner, logit, 3)), work_step=3)
    assert kept.xyxy.tolist() == [GROUP] * group_stays + [inner]


@pytest.mark.parametrize(("logit", "instances", "gets_a_tile"), [(3, True, False), (1, True, True), (3, False, True)])
def test_a_track_over_a_sure_member_is_not_kept_alive_by_its_own_box(logit, instances, gets_a_tile):
    track = one_track(xyxy=GROUP, score=0.9, since_refined_s=0.1)
    regions = rank_regions(proposals((MEMBER, logit, 3)), track, work_step=3, instances=instances)
    assert (GROUP in regions.xyxy.tolist()) == gets_a_tile


@pytest.mark.parametrize(("score", "first"), [(0.1, GROUP), (0.9, FAR_SPECK)])
def test_a_speck_takes_a_large_objects_tile_only_once_it_is_believed(score, first):
    track = one_track(xyxy=FAR_SPECK, score=score, since_refined_s=0.3)
    regions = rank_regions(proposals((FAR_SPECK, -1, 1), (GROUP, -1, 3)), track, work_step=3)
    assert regions.xyxy[0].tolist() == first


@pytest.mark.parametrize(("right", "gets_a_tile"), [(160, False), (190, True)])
def test_a_centre_with_a_far_larger_box_outlives_the_part_that_was_outlined(right, gets_a_tile):
    logits = np.full((200, 200), -3, np.float32)
    logits[100:120, 100:148] = 3
    whole = [100, 100, right, 120]
    kept = suppress(find_blobs(logits, (0, 0), (1, 1)).joined(proposals((whole, 0, 3))))
    assert kept.xyxy.tolist() == [[100, 100, 148, 120]] + [whole] * gets_a_tile
