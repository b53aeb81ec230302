"""Which backends can be used here."""

from __future__ import annotations

from dataclasses import dataclass

from smemlab import _core
from smemlab.gpu.card import cards
from smemlab.gpu.failures import error_for


@dataclass(frozen=True)
class Backend:
    """True if it is usable. `description` then says what it runs on; if not, `reason` says why."""

    name: str
    usable: bool
    description: str = ""
    reason: str = ""

    def __bool__(self) -> bool:
        return self.usable

    def __str__(self) -> str:
        return self.description if self.usable else f"not usable: {self.reason}"


class _Usable(dict[str, Backend]):
    def __init__(self, *every: Backend) -> None:
        super().__init__((backend.name, backend) for backend in every if backend.usable)
        self._every = {backend.name: backend for backend in every}

    def __missing__(self, name: str) -> Backend:
        return self._every[name]

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {backend}" for name, backend in self._every.items())


def backends() -> dict[str, Backend]:
    """Those of "cpu" and "cuda" that are usable. Looking up one that is not gives the reason.

    Asking starts the driver, but takes no GPU memory.
    """
    emulator = f"the emulator ({_core.SIMD_LEVEL}; workers: {_core.default_workers()})"
    return _Usable(Backend("cpu", True, emulator), _cuda())


def _cuda() -> Backend:
    try:
        return Backend("cuda", True, str(cards[0]))
    except _core.GpuFailure as failure:
        return Backend("cuda", False, reason=str(error_for(failure)))
