"""The occupancy calculator, for figures or for a kernel."""

from __future__ import annotations

import bisect
import dataclasses
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from smemlab import _core
from smemlab.errors import ArgumentError
from smemlab.hardware.arguments import amount
from smemlab.hardware.devices import WARP_SIZE, Device, find_device
from smemlab.results.occupancy import Occupancy

if TYPE_CHECKING:
    from smemlab.plan import Plan

_LEAST = {"shared": 0, "registers": 1, "threads": 1, "barriers": 1}


def occupancy(
    device: str | Device,
    *,
    threads: int | Sequence[int],
    shared_bytes: int = 0,
    registers: int = 32,
    opt_in: bool = False,
) -> Occupancy:
    """How many such blocks fit on one SM. `shared_bytes` is static plus dynamic.

    `opt_in` lifts the limit of 48 KB a block, as cudaFuncSetAttribute does.
    """
    gpu = find_device(device)
    sizes = threads if isinstance(threads, tuple | list) and threads else [threads]
    needs = {
        "threads": amount("threads", math.prod(amount("threads", size, 1) for size in sizes)),
        "shared": amount("shared_bytes", shared_bytes),
        "registers": amount("registers", registers),
        "barriers": 1,
    }
    limit = gpu.shared_per_block_opt_in if opt_in else gpu.shared_per_block
    return _Block(gpu, needs, limit).occupancy()


def occupancy_of(plan: Plan, registers: int | None = None) -> Occupancy:
    """With the register count that ptxas gives the kernel, unless `registers` replaces it."""
    entry, device = plan.entry, plan.device
    static_bytes, opt_in = entry.static_bytes, entry.max_dynamic_shared_bytes
    assembles = static_bytes <= device.shared_per_block
    resources = entry.unit.resources(entry.symbol) if assembles else None
    note = None
    if registers is None:
        registers = min(resources.registers, device.registers_per_thread) if resources else 0
        note = _doubt_about_registers(plan) if resources else _NO_REGISTERS
    if min(plan.block) < 1:
        raise ArgumentError(f"a block of {plan.block} has no threads")
    needs = {
        "threads": amount("the number of threads", math.prod(plan.block)),
        "shared": static_bytes + amount("the size of dynamic shared memory", plan.shared_bytes),
        "registers": amount("registers", registers),
        "barriers": resources.barriers if resources else 1,
    }
    limit = device.shared_per_block if opt_in is None else static_bytes + opt_in
    return dataclasses.replace(_Block(device, needs, limit).occupancy(), note=note)


_NO_REGISTERS = (
    "Registers are left out, since ptxas gave no count; pass registers= to include them."
)


def _doubt_about_registers(plan: Plan) -> str | None:
    major, minor = plan.device.compute_capability
    target = plan.entry.unit.build().target.removeprefix("compute_")
    if target == f"{major}{minor}":
        return None
    return (
        f"The registers are those of a build for sm_{target}; pass registers= if you know better."
    )


@dataclasses.dataclass(frozen=True)
class _Block:
    device: Device
    needs: dict[str, int]
    shared_limit: int

    def limits(self, **changes: int) -> dict[str, int]:
        needs = self.needs | changes
        return _core.occupancy_limits(
            self.device.name,
            needs["threads"],
            needs["shared"],
            self.shared_limit,
            needs["registers"],
            needs["barriers"],
        )

    def occupancy(self) -> Occupancy:
        device, limits = self.device, self.limits()
        blocks = min(limits.values())
        capacities = {
            "shared": device.shared_per_sm,
            "registers": device.registers_per_sm,
            "threads": device.threads_per_sm,
            "blocks": device.blocks_per_sm,
            "barriers": device.barriers_per_sm or 0,
        }
        return Occupancy(
            device=device.name,
            blocks_per_sm=blocks,
            warps_per_sm=blocks * math.ceil(self.needs["threads"] / WARP_SIZE),
            max_warps_per_sm=device.warps_per_sm,
            limits=limits,
            needs=self.needs,
            capacities={name: capacities[name] for name in limits},
            one_more=self.cuts_for(blocks + 1),
            refusal=None if blocks else self.refusal(limits),
            _fraction_with=self.fraction_with,
        )

    def fraction_with(self, **changes: int) -> float:
        warps = math.ceil((self.needs | changes)["threads"] / WARP_SIZE)
        return min(self.limits(**changes).values()) * warps / self.device.warps_per_sm

    def cuts_for(self, blocks: int) -> dict[str, int]:
        """Threads come first, since a smaller block may need no other cut."""
        cuts: dict[str, int] = {}
        for name in ("threads", "shared", "registers", "barriers"):
            if self.limits(**cuts).get(name, blocks) < blocks:
                cuts[name] = self.most(name, blocks, cuts)
        return cuts if min(self.limits(**cuts).values()) >= blocks else {}

    def most(self, name: str, blocks: int, cuts: dict[str, int]) -> int:
        amounts = range(_LEAST[name], self.needs[name] + 1)

        def is_too_much(each: int) -> bool:
            return self.limits(**cuts, **{name: each}).get(name, blocks) < blocks

        return amounts[max(bisect.bisect_left(amounts, True, key=is_too_much) - 1, 0)]

    def refusal(self, limits: dict[str, int]) -> str:
        device = self.device
        threads, shared, registers = (self.needs[n] for n in ("threads", "shared", "registers"))
        if limits["threads"] == 0:
            return (
                f"{threads:,} threads are past the limit of {device.threads_per_block:,} a block."
            )
        if limits.get("shared") == 0:
            most = device.shared_per_block_opt_in
            limit = most if shared > most else self.shared_limit
            fix = "" if shared > most else f"; the opt-in raises it to as much as {most:,}"
            return (
                f"{shared:,} bytes of shared memory are past the limit of {limit:,} a block{fix}."
            )
        if registers > device.registers_per_thread:
            most = device.registers_per_thread
            return f"{registers} registers are past the limit of {most} a thread."
        return (
            f"{threads:,} threads of {registers} registers, rounded up warp by warp, are past the "
            f"limit of {device.registers_per_block:,} registers a block."
        )
