"""The whole detector, with the bundled weights and score, on seeded flights."""

from dataclasses import replace

import numpy as np

from uav_mod import Detector, Status
from uav_mod.evaluation.flights import score_frames
from uav_mod.evaluation.track_audit import TrackAudit
from uav_mod.simulation import Flight, FlightSettings


def audited(settings):
    audit = TrackAudit()
    return score_frames(Detector(), Flight(settings), audit), audit


def test_each_mover_has_one_id_through_stops_and_crossings():
    counts, audit = audited(FlightSettings.demo(seed=1, manoeuvre="hover", fps=10.0, seconds=15.0, stopping_share=0.5))
    assert counts.idf1 > 0.8
    assert audit.extra_ids <= 2


def test_a_low_flight_over_bushes_and_lamps_gives_almost_no_ids():
    _, audit = audited(
        FlightSettings(seed=7, scene="garden", manoeuvre="forward", look="day", movers=0, fps=10.0, seconds=6.0)
    )
    assert audit.extra_ids <= 1


def test_ids_survive_a_turn_too_quick_to_follow(empty_town):
    frames = list(Flight(FlightSettings.demo(seed=1, manoeuvre="hover", fps=10.0, seconds=6.0)))
    frames[20:50] = [replace(other, stamp_s=own.stamp_s) for own, other in zip(frames[20:50], empty_town, strict=True)]
    detector = Detector()
    results = [detector.process(frame.image, frame.stamp_s) for frame in frames]
    assert results[20].status == results[50].status == Status.CAMERA_MOTION_LOST

    def ids_by_mover(number):
        centres = {found.track_id: np.array(found.box.centre, int) for found in results[number].objects}
        return {frames[number].ids[y, x]: track_id for track_id, (x, y) in centres.items() if frames[number].ids[y, x]}

    before, after = ids_by_mover(19), ids_by_mover(59)
    kept = [before[mover] == after[mover] for mover in before.keys() & after.keys()]
    assert len(kept) >= 2 and all(kept)
