"""What one warp's access to shared memory costs."""

from __future__ import annotations

from dataclasses import dataclass

from smemlab.results.base import Result
from smemlab.results.report import counted

BANKS = 32
BANK_BYTES = 4


@dataclass(frozen=True, kw_only=True, repr=False)
class BankConflicts(Result):
    """`offsets` has a byte offset for each of the 32 lanes, or None for one that is idle.

    Each run of `group_lanes` lanes is served by itself. `ideal` is the cost without conflicts.
    """

    offsets: tuple[int | None, ...]
    width: int
    op: str
    device: str
    wavefronts: int
    ideal: int
    group_lanes: int

    _derived = ("conflicts", "banks")

    @property
    def conflicts(self) -> int:
        return self.wavefronts - self.ideal

    @property
    def banks(self) -> tuple[int | None, ...]:
        """The bank of each lane's first byte."""
        return tuple(None if at is None else at // BANK_BYTES % BANKS for at in self.offsets)

    @property
    def busiest_bank(self) -> tuple[int, tuple[int, ...]] | None:
        """The bank that one group wants the most words of, and the lanes that want them."""
        lanes: dict[tuple[int, int], list[int]] = {}
        for lane, bank in enumerate(self.banks):
            if bank is not None:
                lanes.setdefault((lane // self.group_lanes, bank), []).append(lane)
        if not lanes:
            return None
        busiest = max(lanes, key=lambda key: (self._words(lanes[key]), len(lanes[key])))
        return busiest[1], tuple(lanes[busiest])

    def _words(self, lanes: list[int] | tuple[int, ...]) -> int:
        return len({(self.offsets[lane] or 0) // BANK_BYTES for lane in lanes})

    def __str__(self) -> str:
        cost = f"{self.width}-byte {self.op}: {counted(self.wavefronts, 'wavefront')}"
        if not self.conflicts or self.busiest_bank is None:
            return f"{cost}, no conflicts"
        bank, lanes = self.busiest_bank
        return (
            f"{cost} for an ideal of {self.ideal}; lanes {_listed(lanes)} "
            f"want {counted(self._words(lanes), 'word')} of bank {bank}"
        )


def _listed(lanes: tuple[int, ...]) -> str:
    evenly_spaced = len(lanes) > 4 and lanes == tuple(
        range(lanes[0], lanes[-1] + 1, lanes[1] - lanes[0])
    )
    return ", ".join(map(str, [*lanes[:2], "...", lanes[-1]] if evenly_spaced else lanes))
