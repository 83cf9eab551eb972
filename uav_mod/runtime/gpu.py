"""Whether there is a GPU. Asking the driver takes no time; importing torch takes seconds."""

import ctypes

_NO_DEVICE = 100
_STUB_LIBRARY = 34


def gpu_count() -> int:
    return _ask_driver()[0]


def driver_fault() -> str:
    """Why a driver that is installed does not start, as after an update with no reboot. Empty if it does."""
    return _ask_driver()[1]


def _ask_driver() -> tuple[int, str]:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0, ""
    count = ctypes.c_int()
    error = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    if error in (0, _NO_DEVICE, _STUB_LIBRARY):
        return count.value, ""
    return 0, f"NVIDIA's driver does not start (CUDA error {error})"
