"""Builds TensorRT engines in a process of their own, which cannot hold up frames and can be stopped at once."""

import json
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import asdict

from uav_mod.config import Settings
from uav_mod.errors import UavModError
from uav_mod.runtime.prebuild import Engines

BUILDER = (sys.executable, "-m", __name__)
PROGRESS = "progress: "
ASKED_TO_END = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


class EngineBuild:
    def __init__(self, settings: Settings, frame_size: tuple[int, int], builder: Sequence[str] = BUILDER) -> None:
        self.progress = "starting"
        self.failure = ""
        """Once `finished`: why it failed, or nothing."""
        self.crashed = False
        self._process = subprocess.Popen(
            [*builder, json.dumps([asdict(settings), frame_size])],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def finished(self) -> bool:
        return not self._reader.is_alive()

    def stop(self) -> None:
        """Loses only the engine under way: each is written whole or not at all."""
        self._process.kill()

    def _read(self) -> None:
        last_words = ""
        with self._process as process:
            for line in filter(None, map(str.strip, process.stdout or ())):
                if line.startswith(PROGRESS):
                    self.progress, last_words = line.removeprefix(PROGRESS), ""
                else:
                    last_words = line
        if process.returncode < 0:
            self.crashed = -process.returncode not in ASKED_TO_END
            self.failure = f"the builder was ended by signal {-process.returncode}, perhaps for lack of memory"
        elif process.returncode:
            self.failure = last_words or f"the builder exited with code {process.returncode}"


def main() -> str | None:
    values, (width, height) = json.loads(sys.argv[1])
    try:
        Engines(Settings(**values), (width, height)).build(_print_progress, retry=False)
    except UavModError as error:
        return str(error)
    return None


def _print_progress(line: str) -> None:
    print(f"{PROGRESS}{line}", flush=True)


if __name__ == "__main__":
    sys.exit(main())
