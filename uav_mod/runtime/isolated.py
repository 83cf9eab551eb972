"""Calls a function in a process of its own, so that a library which aborts takes only that process with it."""

import pickle
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from uav_mod.errors import BackendError
from uav_mod.runtime.needs import one_line

Answer = TypeVar("Answer")

_CHILD = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"
_FROM_OUTSIDE = (signal.SIGHUP, signal.SIGINT, signal.SIGKILL, signal.SIGTERM)


class InterruptedCallError(BackendError):
    """The process was stopped, or ran out of time. That says nothing of the function."""


def call(function: Callable[..., Answer], *arguments: Any, timeout_s: float | None = None) -> Answer:
    """Whatever goes wrong there is a BackendError here. Only what these two processes write is ever unpickled."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "call").write_bytes(pickle.dumps((function, arguments)))
        command = [sys.executable, "-c", _CHILD, folder, *map(str, sys.path)]
        try:
            ended = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=timeout_s
            )
        except subprocess.TimeoutExpired as error:
            raise InterruptedCallError(f"it did not answer in {timeout_s:.0f} s") from error
        if ended.returncode:
            raise _failure(ended.returncode, ended.stderr)
        return pickle.loads(Path(folder, "answer").read_bytes())


def serve(folder: str) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        function, arguments = pickle.loads(Path(folder, "call").read_bytes())
        Path(folder, "answer").write_bytes(pickle.dumps(function(*arguments)))
    except Exception as error:
        sys.exit(one_line(error))


def _failure(code: int, printed: str) -> BackendError:
    last_words = printed.strip().rpartition("\n")[2]
    if code > 0:
        return BackendError(last_words or f"it exits with code {code}")
    kind = InterruptedCallError if -code in _FROM_OUTSIDE else BackendError
    return kind(f"it ends the process ({signal.strsignal(-code)})" + (f": {last_words[:200]}" if last_words else ""))
