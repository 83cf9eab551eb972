"""Keeps a working detector: the one asked for where possible, else the next of `backends.fallbacks`."""

import gc
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields

import numpy as np

from uav_mod.config import Settings
from uav_mod.detector import Detector
from uav_mod.errors import FrameError, UavModError
from uav_mod.ground.camera import Camera
from uav_mod.ground.pose import Pose
from uav_mod.results import Result, Status
from uav_mod.ros.engine_build import EngineBuild
from uav_mod.ros.health import Health, Level
from uav_mod.ros.settings import NodeSettings
from uav_mod.runtime import backends
from uav_mod.runtime.prebuild import Engines, engines_for
from uav_mod.types import Size

MAX_FAULTS_IN_A_ROW = 3
LIVE = [entry.name for entry in fields(Settings) if entry.metadata["live"]]


class Supervisor:
    def __init__(
        self,
        settings: Settings,
        node: NodeSettings,
        health: Health,
        first_track_id: int = 1,
        start_build: Callable[[Settings, Size], EngineBuild] = EngineBuild,
    ) -> None:
        # The first is the one to run. A failure removes it, unless it is the last.
        self._ranked = [settings, *backends.fallbacks(settings)]
        self._health, self._start_build, self._next_track_id = health, start_build, first_track_id
        # A bag's results must not depend on when a build happens to end, so there the detector builds as it goes.
        self._builds_aside = not node.every_frame
        self._detector: Detector | None = None
        self._loaded = settings
        self._build: EngineBuild | None = None
        self._engines: Engines | None = None
        self._size: Size | None = None
        self._faults, self._given_up = 0, ""
        self.description = ""
        self._refusals: list[str] = []
        self._warning = backends.gpu_warning(settings, preset_named=node.preset != "auto")
        self._load_first(preset_named=node.preset != "auto")

    def process(
        self, frame: np.ndarray, stamp_s: float, camera: Camera | None, pose: Pose | None, latest: Settings
    ) -> Result:
        """`latest` gives the live settings. After a fault, which is raised, the next frame gets a new detector."""
        try:
            detector = self._detector_for((frame.shape[1], frame.shape[0]))
            _apply_live(detector, latest)
            start_s = time.monotonic()
            result = detector.process(frame, stamp_s, camera=camera, pose=pose)
        except FrameError:
            raise
        except Exception as error:
            self._note_fault(error)
            raise
        self._health.time("detector", time.monotonic() - start_s)
        if result.status == Status.OK:  # Frames that only warm up do not reach the networks.
            self._faults = 0
        return result

    def report(self) -> dict[str, str]:
        """Reports any standing problem, and returns facts for the diagnostics."""
        build = self._build
        if self._given_up:
            self._health.report(f"running {self._instead()} instead, because {self._given_up}", Level.ERROR)
        elif self._warning:
            self._health.report(f"the GPU is not used in full: {self._warning}")
        for refusal in self._refusals:
            self._health.report(f"a network runs in torch instead, because {refusal}")
        if build:
            self._health.report("running fast on the CPU while the TensorRT engines are built, which takes minutes")
        return {"backend": self.description, "engine_build": build.progress if build else "none"}

    def close(self) -> int:
        """Frees the memory, the GPU's included. Returns the next unused track id."""
        self._stop_build()
        self._unload()
        return self._next_track_id

    def _instead(self) -> str:
        return "fast on the CPU" if len(self._ranked) == 1 else "in torch"

    def _fall_back(self, cause: str) -> None:
        if len(self._ranked) > 1:
            del self._ranked[0]
            self._faults, self._given_up, self._refusals = 0, cause, []

    def _load_first(self, preset_named: bool) -> None:
        wanted = self._ranked[0]
        while not self._detector:
            try:
                self._load(self._ranked[0])
            except UavModError as error:
                if len(self._ranked) == 1 or not backends.may_start_otherwise(wanted, error, preset_named=preset_named):
                    raise
                self._fall_back(str(error))

    def _detector_for(self, size: Size) -> Detector:
        if self._builds_aside and not self._given_up:
            self._follow_engines(size)
        settings = self._ranked[-1 if self._build else 0]
        if self._detector and settings is self._loaded:
            return self._detector
        detector = self._load(settings)
        self._health.inform(f"now running {self.description}")
        return detector

    def _follow_engines(self, size: Size) -> None:
        if size != self._size:
            self._stop_build()
            self._engines = engines_for(self._ranked[0], size)
            if self._engines and not self._engines.settled():
                self._build = self._start_build(self._ranked[0], size)
            else:
                self._note_refusals()
            self._size = size
        elif self._engines and (build := self._build) and build.finished:
            self._stop_build()
            if build.crashed:
                self._engines.blame(build.failure)
            # A refusal for lack of memory is not kept, so that the next launch tries again.
            if build.failure or not self._engines.settled():
                self._fall_back(f"the engines could not be built: {build.failure or 'there was too little memory'}")
            else:
                self._note_refusals()

    def _note_refusals(self) -> None:
        self._refusals = self._engines.refusals() if self._engines else []
        if self._refusals and self._ranked[0].backend != "auto":
            self._fall_back(self._refusals[0])

    def _stop_build(self) -> None:
        if self._build:
            self._build.stop()
        self._build = None

    def _note_fault(self, error: Exception) -> None:
        self._unload()
        self._faults += 1
        # Some CUDA errors spoil the GPU for the rest of the process.
        if self._faults >= MAX_FAULTS_IN_A_ROW:
            self._stop_build()
            self._fall_back(f"the detector failed {self._faults} times in a row ({error}): restart the node")

    def _load(self, settings: Settings) -> Detector:
        self._unload()
        self._detector = Detector(settings, first_track_id=self._next_track_id)
        self._loaded, self.description = settings, self._detector.description
        return self._detector

    def _unload(self) -> None:
        if self._detector:
            self._next_track_id, self._detector = self._detector.next_track_id, None
            _free_memory()


def _apply_live(detector: Detector, latest: Settings) -> None:
    if any(getattr(detector.settings, name) != getattr(latest, name) for name in LIVE):
        detector.configure(**{name: getattr(latest, name) for name in LIVE})


def _free_memory() -> None:
    gc.collect()
    if torch := sys.modules.get("torch"):
        with suppress(RuntimeError):  # The GPU may be what has just failed.
            torch.cuda.empty_cache()
