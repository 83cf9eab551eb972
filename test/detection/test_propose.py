from dataclasses import fields
from types import SimpleNamespace

import numpy as np

from uav_mod import Settings
from uav_mod.detection.masks import as_proposals
from uav_mod.detection.propose import Proposer
from uav_mod.networks.shapes import Views
from uav_mod.types import Tracks

SIZE = (1920, 1080)
WALKER, LORRY = [100, 100, 108, 120], [500, 500, 620, 540]


def test_at_full_size_each_object_is_taken_from_the_view_that_suits_it():
    def seen(step):
        return as_proposals(np.array([WALKER, LORRY], float), np.full(2, 3.0), np.full(2, step))

    views = Views.of(SIZE, Settings(full_size=True), instances=True)
    scouting = SimpleNamespace(views=views, whole=lambda clip: seen(3.0), look=lambda clip, crops: seen(1.0))
    found, _ = Proposer(scouting)(SimpleNamespace(size=SIZE, frame_per_work=np.full(2, 3.0)), [])
    assert dict(zip(found.step.tolist(), found.xyxy.tolist(), strict=True)) == {1: WALKER, 3: LORRY} and len(found) == 2


def test_a_track_in_its_neighbours_crop_does_not_wait():
    xyxy = np.array([WALKER, np.add(WALKER, (14, 0, 14, 0)), np.add(WALKER, 300)], float)
    columns = dict.fromkeys((each.name for each in fields(Tracks)), np.ones(3))
    tracks = Tracks(**columns | {"xyxy": xyxy, "since_look_s": np.array([0.1, 0.03, 0.03])})
    nothing = as_proposals(np.empty((0, 4)), np.empty(0), np.empty(0))
    everything = as_proposals(xyxy, np.full(3, 3.0), np.ones(3))
    views = Views.of((1280, 720), Settings(), instances=True)
    propose = Proposer(SimpleNamespace(views=views, whole=lambda clip: nothing, look=lambda clip, crops: everything))
    clip = SimpleNamespace(size=(1280, 720), frame_per_work=np.full(2, 2.0), step_s=1 / 30)
    assert propose(clip, tracks)[1].all()
    found, waiting = propose(clip, tracks)
    assert waiting.tolist() == [False, False, True] and found.xyxy.tolist() == xyxy[:2].tolist()
