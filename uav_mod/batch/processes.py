"""Runs each flight in its own process, so that not even a crash in a decoder stops the others."""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from uav_mod.batch.flights import Flight, Outcome, Work


def run_in_processes(
    work: Work, flights: Sequence[Flight], progress: Callable[[Flight, float], object], *, jobs: int
) -> Generator[tuple[Flight, Outcome], None, None]:
    """In the order in which they end."""
    context = multiprocessing.get_context("spawn")
    waiting = deque(flights)
    running: dict[Connection, tuple[Flight, BaseProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                flight, (reader, writer) = waiting.popleft(), context.Pipe(duplex=False)
                with writer:
                    child = context.Process(target=_serve, args=(work, flight, writer))
                    child.start()
                running[reader] = flight, child
            ready = wait(list(running))
            for reader in [each for each in running if each in ready]:
                flight, process = running[reader]
                if isinstance(message := _receive(reader, process), Outcome):
                    del running[reader]
                    reader.close()
                    process.join()
                    yield flight, message
                else:
                    progress(flight, message)
    finally:
        for reader, (_, process) in running.items():
            process.terminate()  # It stops between two frames, and closes its files.
            reader.close()
        for _, process in running.values():
            process.join()


def _serve(work: Work, flight: Flight, writer: Connection) -> None:
    os.setpgid(0, 0)  # Ctrl-C goes to the parent alone, so that this process is told to stop only once.
    with suppress(KeyboardInterrupt, BrokenPipeError):
        writer.send(work(flight, writer.send))


def _receive(reader: Connection, process: BaseProcess) -> Outcome | float:
    with suppress(EOFError):
        return reader.recv()
    process.join()
    code = process.exitcode or 0
    if code == -signal.SIGKILL:
        return Outcome(error="its process was killed, perhaps for want of memory: try fewer --jobs")
    return Outcome(error=f"its process ended early ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})")
