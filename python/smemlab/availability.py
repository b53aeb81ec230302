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


def backends() -> dict[str, Backend]:
    """The state of "cpu" and "cuda". Asking starts the driver, but takes no GPU memory."""
    emulator = f"the emulator ({_core.SIMD_LEVEL}; workers: {_core.default_workers()})"
    return {"cpu": Backend("cpu", True, emulator), "cuda": _cuda()}


def _cuda() -> Backend:
    try:
        return Backend("cuda", True, str(cards[0]))
    except _core.GpuFailure as failure:
        return Backend("cuda", False, reason=str(error_for(failure)))
