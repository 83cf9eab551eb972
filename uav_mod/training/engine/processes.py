"""One process for each core, to render, mine and fly."""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager

import cv2
import torch

Map = Callable[..., Iterator]
"""The built-in `map`, or a pool's, which starts on every item at once."""


@contextmanager
def process_map() -> Iterator[Map]:
    # A forked process cannot use CUDA.
    pool = ProcessPoolExecutor(len(os.sched_getaffinity(0)), multiprocessing.get_context("spawn"), _start_process)
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


def _start_process() -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
