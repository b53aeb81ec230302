"""Columns of plain text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def table(alignments: str, rows: Iterable[Sequence[object]], indent: str = "  ") -> str:
    """`alignments` has a "<" or ">" for each column. Whole numbers get thousands separators."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    layout = "  ".join(
        f"{{:{side}{width}}}" for side, width in zip(alignments, widths, strict=True)
    )
    return "\n".join(indent + layout.format(*row).rstrip() for row in cells)
