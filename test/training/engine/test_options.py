import pytest

from uav_mod.training.engine.options import LoopOptions


def test_the_papers_rate_is_constant():
    assert {LoopOptions().learning_rate_at(step) for step in (0, 500, 999)} == {1e-4}


def test_warm_up_then_cosine():
    options = LoopOptions(steps=8, learning_rate=1.0, warmup_steps=2, schedule="cosine")
    rates = [options.learning_rate_at(step) for step in (0, 1, 2, 4, 5, 6)]
    assert rates == pytest.approx([0.5, 1.0, 1.0, 0.75, 0.5, 0.25])
