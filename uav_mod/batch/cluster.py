"""Runs each flight as one task on a Ray cluster, whose machines share the storage."""

import logging
import os
import re
import socket
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from uav_mod import __version__
from uav_mod.batch.flights import Flight, Outcome, Work
from uav_mod.errors import BackendError, InputError
from uav_mod.io.output_folder import listing_path, open_locked

CONNECT_TIMEOUT_S = 10.0
MAX_ATTEMPTS = 4
LOCK_WAIT_S = 120
"""NFS keeps a dead machine's lock for its lease, which is 90 s by default."""

log = logging.getLogger(__name__)


def run_on_cluster(
    work: Work,
    flights: Sequence[Flight],
    _progress: Callable[[Flight, float], object],
    *,
    address: str,
    jobs: int | None,
    cpus: int,
    wants_gpu: bool,
) -> Generator[tuple[Flight, Outcome], None, None]:
    """In the order in which they end. A flight whose worker or machine dies starts again."""
    with _connected(address) as ray, _probe(flights[0].out) as probe:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if cpus > max(1, *(node.get("CPU", 0) for node in nodes)):
            raise BackendError(f"no machine of the cluster has the {cpus} CPUs that --threads asks for")
        gpus = int(wants_gpu and any(node.get("GPU") for node in nodes))
        task = ray.remote(num_cpus=cpus, num_gpus=gpus, max_retries=0, max_calls=1)(_run_task)
        # What a lost attempt left may be replaced, but not what was there before.
        was_empty = {flight.out for flight in flights if not listing_path(flight.out, "detect").exists()}
        waiting, attempts = deque(flights), Counter[Path]()
        running: dict[Any, Flight] = {}
        while waiting or running:
            while waiting and len(running) < (jobs or len(flights)):
                flight = waiting.popleft()
                attempts[flight.out] += 1
                running[task.remote(work, flight, probe, Path.cwd(), __version__, attempts[flight.out] > 1)] = flight
            (ended,), _ = ray.wait(list(running))
            flight = running.pop(ended)
            try:
                outcome = ray.get(ended)
            except ray.exceptions.RayTaskError as error:
                outcome = Outcome(error=f"its task failed: {str(error).strip().splitlines()[-1]}")
            except ray.exceptions.RayError as error:
                outcome = Outcome(error=f"its worker died {MAX_ATTEMPTS} times ({type(error).__name__})")
                if attempts[flight.out] < MAX_ATTEMPTS:
                    log.warning("%s lost its worker, and starts again", flight.input.name)
                    waiting.appendleft(replace(flight, overwrite=flight.overwrite or flight.out in was_empty))
                    continue
            yield flight, outcome


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError as error:
        raise BackendError("--ray needs Ray: install the `ray` extra, as with pip install '.[ray]'") from error
    try:
        # Ray itself would try a wrong address for minutes.
        if place := re.fullmatch(r"(?:ray://)?\[?(.+?)\]?:([0-9]{1,5})", address):
            socket.create_connection((place[1], int(place[2])), CONNECT_TIMEOUT_S).close()
        ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, OverflowError, RuntimeError, ValueError) as error:
        raise BackendError(f"cannot reach a Ray cluster at {address}: {error}") from error
    try:
        yield ray
    finally:
        ray.shutdown()


@contextmanager
def _probe(out: Path) -> Iterator[Path]:
    """A file that only a machine which shares this storage can see."""
    folder = out if out.is_dir() else out.parent
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder, prefix=".uav-mod-probe-") as file:
        yield Path(file.name)


def _run_task(work: Work, flight: Flight, probe: Path, directory: Path, version: str, is_retry: bool) -> Outcome:
    machine = socket.gethostname()
    if version != __version__:
        return Outcome(error=f"{machine} has uav-mod {__version__}, and this machine has {version}")
    if not probe.exists():
        return Outcome(error=f"{machine} does not share {probe.parent}: put --out on storage that every machine mounts")
    with suppress(OSError):  # For settings that name a file by a relative path.
        os.chdir(directory)
    if is_retry:
        _wait_for_lock(flight.out)
    return work(flight, lambda _: None)


def _wait_for_lock(folder: Path) -> None:
    """A worker can outlive its node for a moment."""
    for _ in range(LOCK_WAIT_S if listing_path(folder, "detect").exists() else 0):
        with suppress(InputError):
            return open_locked(listing_path(folder, "detect"), folder).close()
        time.sleep(1)
