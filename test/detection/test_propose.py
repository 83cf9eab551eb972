from types import SimpleNamespace

import numpy as np

from uav_mod import Settings
from uav_mod.detection.masks import as_proposals
from uav_mod.detection.propose import Proposer
from uav_mod.networks.shapes import Views

SIZE = (1920, 1080)
WALKER, LORRY = [100, 100, 108, 120], [500, 500, 620, 540]


def test_at_full_size_each_object_is_taken_from_the_view_that_suits_it():
    def seen(step):
        return as_proposals(np.array([WALKER, LORRY], float), np.full(2, 3.0), np.full(2, step))

    views = Views.of(SIZE, Settings(full_size=True), instances=True)
    scouting = SimpleNamespace(views=views, whole=lambda clip: seen(3.0), look=lambda clip, crops: seen(1.0))
    found, _ = Proposer(scouting)(SimpleNamespace(size=SIZE, frame_per_work=np.full(2, 3.0)), [])
    assert dict(zip(found.step.tolist(), found.xyxy.tolist(), strict=True)) == {1: WALKER, 3: LORRY} and len(found) == 2
