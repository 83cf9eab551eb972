"""Limits what a round of training forgets, by mixing the starting weights back in."""

import copy

import numpy as np
import torch
from torch import nn

from uav_mod.training.task import Task

_KEPT_SHARES = (0.2, 0.4, 0.6, 0.8)
"""Of the starting weights."""
_MOST_LOSS_RATIO = 1.01


def share_to_keep(start: nn.Module, network: nn.Module, old_task: Task, batches: int) -> float:
    """The least share of `start` whose mix validates about as well as it on `old_task`, or else the greatest."""
    limit = _MOST_LOSS_RATIO * _loss(start, old_task, batches)
    enough = (share for share in _KEPT_SHARES[:-1] if _loss(mixed(start, network, share), old_task, batches) <= limit)
    return next(enough, _KEPT_SHARES[-1])


def mixed(start: nn.Module, network: nn.Module, start_share: float) -> nn.Module:
    mix = copy.deepcopy(start)
    for ours, theirs in zip(mix.state_dict().values(), network.state_dict().values(), strict=True):
        if ours.is_floating_point():
            ours.lerp_(theirs.to(ours.device), 1 - start_share)
    return mix


@torch.no_grad()
def _loss(network: nn.Module, task: Task, batches: int) -> float:
    rng = np.random.default_rng(0)
    return sum(float(task.loss(network.eval(), task.batch(rng, True)).loss) for _ in range(batches))
