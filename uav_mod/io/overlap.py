"""Lets reading and writing run beside detection. Each holds only a few frames, so memory stays flat."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

DEPTH = 4

Item = TypeVar("Item")


def read_ahead(items: Iterable[Item], depth: int = DEPTH) -> Generator[Item, None, None]:
    """The same items, none of them None, made in another thread. An error arrives in its turn."""
    iterator = iter(items)
    with ThreadPoolExecutor(1, "read") as thread:
        pending = deque(thread.submit(next, iterator, None) for _ in range(depth))
        while (item := pending.popleft().result()) is not None:
            pending.append(thread.submit(next, iterator, None))
            yield item


class WriteBehind:
    """Calls `write` in another thread, in order. An error is raised by a later call, or on leaving the `with` block."""

    def __init__(self, write: Callable[..., None]) -> None:
        self._write = write
        self._thread = ThreadPoolExecutor(1, "write")
        self._pending: deque[Future[None]] = deque()

    def __enter__(self) -> "WriteBehind":
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown()
        self._wait_until(0)

    def __call__(self, *args: Any) -> None:
        self._pending.append(self._thread.submit(self._write, *args))
        self._wait_until(DEPTH)

    def _wait_until(self, most_pending: int) -> None:
        while len(self._pending) > most_pending:
            self._pending.popleft().result()
