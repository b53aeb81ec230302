"""The bank-conflict calculator."""

from __future__ import annotations

import itertools
from collections.abc import Iterable

import numpy as np

from smemlab import _core
from smemlab.errors import ArgumentError, UnsupportedError
from smemlab.hardware.arguments import amount
from smemlab.hardware.devices import WARP_SIZE, Device, find_device
from smemlab.results.banks import BankConflicts

IDLE = -1
_WIDTHS = (1, 2, 4, 8, 16)
_MANNERS = {"load": 0, "store": 1, "atomic": 2}  # as BankManner in csrc/device/banks.h


def bank_conflicts(
    offsets: Iterable[int | None],
    *,
    width: int = 4,
    op: str = "load",
    device: str | Device = "h100",
) -> BankConflicts:
    """What it costs a warp to access `width` bytes at these byte offsets, one for each lane.

    None marks an idle lane, as does the lack of an offset. `op` is "load", "store" or "atomic".
    """
    gpu = find_device(device)
    width = amount("width", width)
    if width not in _WIDTHS:
        raise ArgumentError(f"width must be 1, 2, 4, 8 or 16 bytes, not {width}")
    if not isinstance(op, str) or op not in _MANNERS:
        raise ArgumentError(f"op must be 'load', 'store' or 'atomic', not {op!r}")
    lanes = _lanes(offsets, width)
    row = np.array([IDLE if offset is None else offset for offset in lanes], np.int32)
    costs = _core.bank_costs(gpu.name, row, width, _MANNERS[op])
    if costs is None:
        raise unmodelled(gpu, width, op)
    [[wavefronts, ideal, group_lanes]] = costs.tolist()
    return BankConflicts(
        offsets=lanes,
        width=width,
        op=op,
        device=gpu.name,
        wavefronts=wavefronts,
        ideal=ideal,
        group_lanes=group_lanes,
    )


def unmodelled(device: Device, width: int, op: str, where: str = "") -> UnsupportedError:
    major, minor = device.compute_capability
    return UnsupportedError(
        f"{where}the bank rule for {width}-byte {op}s is not modelled on {device.name} "
        f"({device.generation}, compute capability {major}.{minor}), for lack of an exact source; "
        "every access is modelled from 7.0 on, as on device='v100'"
    )


def _lanes(offsets: Iterable[int | None], width: int) -> tuple[int | None, ...]:
    try:
        given = list(itertools.islice(offsets, WARP_SIZE + 1))
    except TypeError:
        raise ArgumentError(f"offsets must have one item for each lane, not {offsets!r}") from None
    if len(given) > WARP_SIZE:
        raise ArgumentError(f"a warp has {WARP_SIZE} lanes, but there are more offsets than that")
    given += [None] * (WARP_SIZE - len(given))
    return tuple(_offset(lane, offset, width) for lane, offset in enumerate(given))


def _offset(lane: int, given: object, width: int) -> int | None:
    if given is None:
        return None
    offset = amount(f"the offset of lane {lane}", given)
    if offset % width:
        raise ArgumentError(
            f"the offset of lane {lane} is {offset}, which is misaligned for {width} bytes; "
            "offsets count bytes, not elements"
        )
    return offset
