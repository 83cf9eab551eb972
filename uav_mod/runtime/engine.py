"""The one interface between the pipeline and its networks."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from uav_mod.runtime.models import Models

Progress = Callable[[str], None]
"""Is told, in a line at a time, how a long job goes. An exception from it ends the job."""

Engine = Callable[..., list[Any]]
"""Inputs by name -> outputs in the network's order. On a device they are valid until the next call."""


class Runtime(Protocol):
    models: "Models"
    description: str
    """One line: which back end runs, and why."""
    device: Any
    """The `Device` whose tensors the engines take and give, or None for NumPy's arrays."""

    def load(self, name: str) -> Engine: ...

    def batched(self, function: Engine, batch: int, *, record: bool = True) -> Engine:
        """`function`, which may call engines, as one of NumPy arrays that share a first axis of any length.

        A device runs it `batch` rows at a time. With `record` it is then replayed and not called again, so it must
        neither branch on values nor use the host.
        """

    def free_bytes(self) -> int: ...
