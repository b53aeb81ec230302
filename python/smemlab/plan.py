"""A kernel with its grid, and one execution of it on the emulator.

Checking, profiling and tracing each take a Plan, execute it under a watcher of their own, and word
the Execution that comes back.
"""

from __future__ import annotations

import functools
import math
import numbers
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from smemlab.arguments.copies import write_back
from smemlab.arguments.packet import Array, Packet
from smemlab.errors import ArgumentError
from smemlab.image import check_build

if TYPE_CHECKING:
    from smemlab import _core
    from smemlab.arguments.pointers import Pointer
    from smemlab.entry import Dim3, Entry
    from smemlab.hardware.devices import Device

MAX_WORKERS = 1024
_SEEDS = 1 << 64
# How far from an array an address can stray and still be blamed on it: any 32-bit index will.
_STRAY_BYTES = 1 << 38


class Plan:
    __slots__ = ("block", "entry", "grid", "shared_bytes")

    def __init__(self, entry: Entry, grid: Dim3, block: Dim3, shared_bytes: int) -> None:
        self.entry = entry
        self.grid = grid
        self.block = block
        self.shared_bytes = shared_bytes

    @property
    def device(self) -> Device:
        return self.entry.device

    def bind(self, args: Sequence[Any]) -> Packet:
        """Raises whatever would refuse this launch on any backend."""
        entry = self.entry
        entry.check_limits(self.grid, self.block, self.shared_bytes, entry.max_dynamic_shared_bytes)
        return entry.signature.bind(args)

    def execute(
        self,
        args: Sequence[Any],
        *,
        build: str,
        watcher: object | None = None,
        unwatched: _core.Program | None = None,
        workers: int | None = None,
        timeout: float | None = None,
        schedule: int | None = None,
    ) -> Execution:
        """Runs the kernel. A fault, a timeout or an interruption is returned, not raised."""
        packet = self.bind(args)
        result = self.launch(packet, build, workers, timeout, schedule, watcher, unwatched)
        print_output(result)
        return Execution(self, build, packet, result)

    def launch(
        self,
        packet: Packet,
        build: str,
        workers: int | None,
        timeout: float | None,
        schedule: int | None,
        watcher: object | None = None,
        unwatched: _core.Program | None = None,
    ) -> _core.Record | None:
        if build != "optimized":
            check_build(build)
        if packet.on_gpu:
            raise _out_of_reach(packet.on_gpu[0][0])
        result = self.entry.programs[build].launch(
            self.grid,
            self.block,
            self.shared_bytes,
            bytes(packet.bytes),
            packet.arrays,
            0 if workers is None else whole_number("workers", workers, 1, MAX_WORKERS),
            0.0 if timeout is None else seconds(timeout),
            None if schedule is None else whole_number("schedule", schedule, 0, _SEEDS - 1),
            watcher,
            unwatched,
        )
        if packet.copies:
            write_back(packet)
        return result


@dataclass(frozen=True, eq=False)
class ArrayArgument:
    """An array as the kernel saw it."""

    name: str  # "in", or "params.data" for a struct's field
    position: int
    offset: int  # of its pointer, among the parameters
    type: str
    element_size: int
    array: Array
    address: int

    def distance(self, address: int) -> int:
        """0 inside the array, and otherwise how many bytes away its nearest byte is."""
        return max(self.address - address, address - (self.address + self.array.nbytes - 1), 0)


@dataclass(frozen=True, eq=False)
class Execution:
    plan: Plan
    build: str
    packet: Packet
    result: _core.Record | None

    @property
    def program(self) -> _core.Program:
        return self.plan.entry.programs[self.build]

    @property
    def status(self) -> str:
        return "done" if self.result is None else str(self.result["status"])

    @property
    def records(self) -> Any:
        """The watcher's."""
        return None if self.result is None else self.result.get("records")

    @functools.cached_property
    def arrays(self) -> tuple[ArrayArgument, ...]:
        """Empty if the core had nothing to tell, since it then gives no addresses."""
        if self.result is None:
            return ()
        pointers = self.plan.entry.signature.pointers
        placed = zip(self.packet.arrays, self.result["addresses"], strict=True)
        return tuple(_argument(pointers[at], array, address) for (at, array), address in placed)

    def array_at(self, address: int) -> ArrayArgument | None:
        """The array that holds this address, or else the one that it has strayed from."""
        nearest = min(self.arrays, key=lambda array: array.distance(address), default=None)
        return nearest if nearest and nearest.distance(address) <= _STRAY_BYTES else None

    def array_for(self, parameter_offset: int) -> ArrayArgument | None:
        return next((array for array in self.arrays if array.offset == parameter_offset), None)


def print_output(result: _core.Record | None) -> None:
    if result is not None and result["output"]:
        write_to_stdout(result["output"])


def write_to_stdout(text: str) -> None:
    """A kernel can print any bytes. Those that the stream cannot encode come out as escapes."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    text = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
    print(text.encode(encoding, "backslashreplace").decode(encoding), end="", flush=True)


def whole_number(name: str, value: Any, lowest: int, highest: int) -> int:
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if is_whole and lowest <= value <= highest:
        return int(value)
    raise ArgumentError(f"{name} must be a whole number from {lowest} to {highest}, not {value!r}")


def seconds(timeout: object) -> float:
    """For the core, which takes 0 to mean no limit."""
    if not isinstance(timeout, numbers.Real) or not float(timeout) > 0:
        raise ArgumentError(f"timeout must be a positive number of seconds, not {timeout!r}")
    return 0.0 if math.isinf(timeout) else float(timeout)


def _argument(pointer: Pointer, array: Array, address: int) -> ArrayArgument:
    place = pointer.place
    element_size = (pointer.target and pointer.target.element.size) or array.itemsize
    return ArrayArgument(
        place.name, place.position, place.offset, place.type, element_size, array, address
    )


def _out_of_reach(pointer: Pointer) -> ArgumentError:
    return ArgumentError(
        f"{pointer.place} is in a GPU's memory, which the emulator cannot reach; pass a copy on "
        "the host (a.get() in CuPy, t.cpu() in PyTorch), or call run(..., backend='cuda')"
    )
