"""The TensorRT engines that some settings need for one frame size, ahead of the first frame."""

from uav_mod.config import Settings
from uav_mod.errors import BackendError
from uav_mod.runtime.backends import TENSORRT, choose_backend, open_tensorrt
from uav_mod.runtime.cache import cache_folder
from uav_mod.runtime.engine import Progress
from uav_mod.runtime.memory import check_whole_frame_fits
from uav_mod.runtime.models import Models
from uav_mod.types import Size


class Engines:
    """`frame_size` is (width, height). It raises if TensorRT cannot run."""

    def __init__(self, settings: Settings, frame_size: Size) -> None:
        choice = choose_backend(settings.changed(backend="tensorrt"))
        self._settings, self._frame_size = settings, frame_size
        self._runtime = open_tensorrt(Models(settings), choice.precision)
        self._store, self._runs = self._runtime.store, self._runtime.models.runs(frame_size)

    def refusals(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (self._store.refusal(*run) for run in self._runs))))

    def settled(self) -> bool:
        """Whether each is built, or known not to build."""
        return all(self._store.has(*run) or self._store.refusal(*run) for run in self._runs)

    def build(self, progress: Progress, *, retry: bool) -> None:
        """Builds, checks and keeps those that are missing. One that is refused does not stop the others."""
        if self._settings.whole_frame:
            check_whole_frame_fits(self._runtime.models, self._frame_size, self._runtime.free_bytes())
        for name, shapes in self._runs:
            try:
                self._store.load(name, shapes, progress, retry=retry)
            except BackendError as error:
                progress(str(error))
                continue
            if not self._store.has(name, shapes):
                raise BackendError(f"the engine for {name} cannot be kept in {cache_folder()}; set XDG_CACHE_HOME")
            progress(f"{name}: ready, {cache_folder() / self._store.file_name(name, shapes)}")

    def blame(self, cause: str) -> None:
        """For a build that took its process with it: refuses the engine that was under way."""
        for name, shapes in self._runs:
            if not (self._store.has(name, shapes) or self._store.refusal(name, shapes)):
                self._store.refuse(name, shapes, f"the engine for {name} is refused: {cause}")
                return


def engines_for(settings: Settings, frame_size: Size) -> Engines | None:
    """None where another back end runs, which needs none."""
    return Engines(settings, frame_size) if choose_backend(settings).backend is TENSORRT else None
