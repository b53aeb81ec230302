"""How many blocks an SM holds, and what keeps it from holding more."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from smemlab.results.base import Result
from smemlab.results.report import counted
from smemlab.results.table import table

_AMOUNTS = {
    "shared": ("byte", " of shared memory"),
    "registers": ("register", " a thread"),
    "threads": ("thread", ""),
    "barriers": ("barrier", ""),
}


def _amount(resource: str, number: int) -> str:
    noun, rest = _AMOUNTS[resource]
    return counted(number, noun) + rest


@dataclass(frozen=True, kw_only=True, repr=False)
class Occupancy(Result):
    """`limits` has the blocks that each resource alone would allow, where it sets a limit.

    The resources are "shared", "registers", "threads", "blocks" and "barriers". `one_more` has the
    most of each limiting one with which another block would fit; it is empty if none can.
    `needs` has what a block takes of each now, and `capacities` what an SM has.
    """

    device: str
    blocks_per_sm: int
    warps_per_sm: int
    max_warps_per_sm: int
    limits: dict[str, int]
    needs: dict[str, int]
    capacities: dict[str, int]
    one_more: dict[str, int]
    refusal: str | None = None  # why no block fits
    note: str | None = None
    _fraction_with: Callable[..., float] = field(compare=False)  # were some of `needs` other

    _derived = ("fraction", "limited_by")

    @property
    def fraction(self) -> float:
        return self.warps_per_sm / self.max_warps_per_sm

    @property
    def limited_by(self) -> str:
        """The resource that allows the fewest blocks; several are joined by "and"."""
        return " and ".join(
            name for name, most in self.limits.items() if most == self.blocks_per_sm
        )

    def __str__(self) -> str:
        headline = (
            f"{self.device}: {counted(self.blocks_per_sm, 'block')} per SM, {self.warps_per_sm} of "
            f"{self.max_warps_per_sm} warps ({self.fraction:.0%}), limited by {self.limited_by}"
        )
        rows = [
            (name, self._need(name), self.capacities[name], blocks)
            for name, blocks in self.limits.items()
        ]
        resources = table("<<>>", [("resource", "a block takes", "an SM has", "blocks"), *rows])
        remarks = [f"  {text}" for text in (self.refusal, self.remedy, self.note) if text]
        return "\n".join([headline, resources, *remarks])

    def _need(self, name: str) -> str:
        return _amount(name, self.needs[name]) if name in self.needs else ""

    @property
    def remedy(self) -> str | None:
        if not self.one_more:
            return None
        cuts = " and ".join(
            f"{_amount(name, most)} ({self.needs[name] - most:,} fewer)"
            for name, most in self.one_more.items()
        )
        return f"{'One more' if self.blocks_per_sm else 'A'} block would fit with {cuts}."
