"""Optional libraries."""

import importlib
import importlib.util

from uav_mod.errors import BackendError, UavModError

_FOR_JETSON = "on a Jetson, install the torch and torchvision that are built for its JetPack, then run tools/install"
_TORCH = f"run `pip install '.[torch]'` in uav_mod's folder; {_FOR_JETSON}"
_EXPORT = "run `pip install '.[export]'` in uav_mod's folder"
HOW_TO_INSTALL = {
    "onnx": _EXPORT,
    "onnxruntime": "run tools/install",
    "onnxscript": _EXPORT,
    "openvino": "run tools/install",
    "tensorrt": "run `pip install '.[tensorrt]'` in uav_mod's folder; on a Jetson, `apt install nvidia-jetpack`",
    "torch": _TORCH,
    "torchvision": _TORCH,
}


def require(purpose: str, *libraries: str) -> None:
    for library in libraries:
        if importlib.util.find_spec(library) is None:
            raise BackendError(f"{purpose} needs {library}: {HOW_TO_INSTALL[library]}")
        try:
            importlib.import_module(library)
        except Exception as error:  # A torchvision for another torch raises RuntimeError, a missing library OSError.
            cause = f"{purpose} needs {library}, which does not import ({one_line(error)})"
            raise BackendError(f"{cause}: {HOW_TO_INSTALL[library]}") from error


def one_line(error: Exception) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, UavModError) else f"{type(error).__name__}: {text[:300]}"
