"""The table of GPUs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from smemlab import _core
from smemlab.errors import ArgumentError, UnknownNameError

WARP_SIZE = 32


@dataclass(frozen=True)
class Device:
    """A card, or a bare compute capability. Sizes are in bytes; None is a figure that is unknown.

    `l1_bytes` is one SM's, and includes shared memory where the two are one memory.
    `reserved_bytes` is the shared memory that the system takes from every block.
    """

    name: str
    title: str
    generation: str
    compute_capability: tuple[int, int]
    sm_count: int | None
    shared_per_sm: int
    shared_per_block: int
    shared_per_block_opt_in: int
    reserved_bytes: int
    shared_unit: int
    banks: int
    l1_bytes: int | None
    l2_bytes: int | None
    threads_per_block: int
    threads_per_sm: int
    blocks_per_sm: int
    registers_per_sm: int
    registers_per_block: int
    registers_per_thread: int
    barriers_per_sm: int | None
    max_block: tuple[int, int, int]
    max_grid: tuple[int, int, int]

    @property
    def warps_per_sm(self) -> int:
        return self.threads_per_sm // WARP_SIZE


def find_device(device: str | Device) -> Device:
    """The device with this name or compute capability."""
    if isinstance(device, Device):
        return device
    if not isinstance(device, str):
        raise ArgumentError(f"device must be a name such as 'h100' or 'sm_86', not {device!r}")
    try:
        return _device_named(device)
    except (KeyError, ValueError):
        raise UnknownNameError(_unknown(device)) from None


@cache
def _device_named(name: str) -> Device:
    record = _core.device_named(name)
    major, minor = record.pop("major"), record.pop("minor")
    block_xy, grid_yz = record.pop("block_xy"), record.pop("grid_yz")
    record["title"] = record["title"] or f"compute capability {major}.{minor}"
    for figure in ("sm_count", "l1_bytes", "l2_bytes", "barriers_per_sm"):
        record[figure] = record[figure] or None
    return Device(
        compute_capability=(major, minor),
        max_block=(block_xy, block_xy, record.pop("block_z")),
        max_grid=(record.pop("grid_x"), grid_yz, grid_yz),
        **record,
    )


def _unknown(name: str) -> str:
    import difflib

    spelling = re.sub(r"^(\d+)\.(\d)$", r"sm_\1\2", name.lower())
    spelling = re.sub(r"nvidia|geforce|tesla|[\s-]", "", spelling)
    near = difflib.get_close_matches(spelling, _core.device_names(), n=4, cutoff=0.5)
    choices = f"the nearest are {', '.join(near)}" if near else f"there are {', '.join(devices)}"
    return f"no device is called {name!r}; {choices} (`smemlab devices` lists them all)"


class _Devices(Mapping[str, Device]):
    """Lists the cards. A compute capability, such as "sm_86" or "8.6", finds a Device too."""

    def __getitem__(self, name: str) -> Device:
        return find_device(name if isinstance(name, str) else repr(name))

    def __iter__(self) -> Iterator[str]:
        return (name for name in _core.device_names() if not name.startswith("sm_"))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<devices: {', '.join(self)}>"


devices: Mapping[str, Device] = _Devices()
