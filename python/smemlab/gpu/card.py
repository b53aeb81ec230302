"""A GPU in this process, and loading code onto it."""

from __future__ import annotations

import re
import threading
from typing import TYPE_CHECKING

from smemlab import _core
from smemlab.errors import CompileError
from smemlab.image import Memo

if TYPE_CHECKING:
    from smemlab.compiler import Unit

LIBRARY = "libcuda.so.1"

_UNREADABLE = ("CUDA_ERROR_INVALID_IMAGE", "CUDA_ERROR_NO_BINARY_FOR_GPU")


class Card:
    """Its methods raise _core.GpuFailure."""

    def __init__(self, ordinal: int) -> None:
        self.ordinal = ordinal
        self.gpu = _core.Gpu(LIBRARY, ordinal)
        self.name, self.capability, version = self.gpu.describe()
        self.cuda_version = (version // 1000, version % 1000 // 10)
        self._connected = False
        self._lock = threading.Lock()

    def __str__(self) -> str:
        architecture = "sm_{}{}".format(*self.capability)
        return "{} ({}), driver for CUDA {}.{}".format(self.name, architecture, *self.cuda_version)

    def load(self, unit: Unit, build: str) -> object:
        """A driver refuses PTX from a newer compiler, but not machine code of its own major
        version. So that is tried first, and then the PTX under a version that the driver knows."""
        self._connect()
        try:
            return self.gpu.load(unit.cubin(build))
        except CompileError:  # there is no assembler, or none for this card: the driver has its own
            pass
        except _core.GpuFailure as failure:
            if failure.args[1] not in _UNREADABLE:
                raise
        return self.gpu.load(relabelled(unit.build(build).ptx, self.cuda_version))

    def _connect(self) -> None:
        if self._connected:
            return
        with self._lock:
            if not self._connected:
                self.gpu.connect()
                self._connected = True


cards = Memo(Card)


def relabelled(ptx: bytes, cuda_version: tuple[int, int]) -> bytes:
    """Claims a version no newer than the driver's, which still refuses what it really lacks."""
    major, minor = cuda_version
    newest = (major - 4, minor - 1 if major == 12 and minor >= 6 else minor)

    def lowered(match: re.Match[bytes]) -> bytes:
        return b".version %d.%d" % min((int(match[1]), int(match[2])), newest)

    return re.sub(rb"(?m)^\s*\.version\s+(\d+)\.(\d+)", lowered, ptx, count=1)
