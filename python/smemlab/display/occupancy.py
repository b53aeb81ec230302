"""An SM filled with blocks, and how full it would be with other sizes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from smemlab.display.markup import (
    Markup,
    advice,
    box,
    drawing,
    heading,
    joined,
    label,
    legend,
    line,
    tag,
)
from smemlab.hardware.devices import WARP_SIZE, find_device
from smemlab.results.occupancy import Occupancy
from smemlab.results.report import counted

_NAMES = {
    "shared": "shared memory",
    "registers": "registers",
    "threads": "threads",
    "blocks": "block slots",
    "barriers": "barriers",
}
_WIDTH, _LEFT, _BAR, _ROW = 860, 136, 560, 40
_PLOT_WIDTH, _PLOT_HEIGHT, _PLOT_TOP = 350, 130, 28
_KB = 1024


def picture(occupancy: Occupancy) -> Markup:
    blocks, warps = counted(occupancy.blocks_per_sm, "block"), occupancy.warps_per_sm
    details = f"{warps} of {occupancy.max_warps_per_sm} warps: {occupancy.fraction:.0%} occupancy"
    remarks = {
        "No block fits": occupancy.refusal,
        "Advice": occupancy.remedy,
        "Note": occupancy.note,
    }
    return joined(
        heading(f"One SM of {occupancy.device} holds {blocks}", details),
        _multiprocessor(occupancy),
        legend(
            ("sm-blue", "one block's share"), ("sm-refused", "the next block, which does not fit")
        ),
        _curves(occupancy),
        (advice(kind, text) for kind, text in remarks.items() if text),
    )


def share(occupancy: Occupancy, resource: str) -> float:
    """The fraction of an SM's supply that a block takes, with what rounding up wastes."""
    needs, device = occupancy.needs, find_device(occupancy.device)
    threads = -(-needs["threads"] // WARP_SIZE) * WARP_SIZE
    taken = {
        "shared": needs["shared"] + device.reserved_bytes,
        "registers": needs["registers"] * threads,
        "threads": threads,
    }.get(resource, needs.get(resource, 1))
    fits = occupancy.limits[resource]
    exact = taken / occupancy.capacities[resource]
    return max(exact, 1 / (fits + 0.98)) if fits else min(exact, 1)


def _multiprocessor(occupancy: Occupancy) -> Markup:
    shown = [
        name for name in occupancy.limits if name != "barriers" or name in occupancy.limited_by
    ]
    height = len(shown) * _ROW + 14
    shapes = [box("sm-outline", 1, 1, _WIDTH - 2, height - 2)]
    for row, resource in enumerate(shown):
        shapes += _bar(occupancy, resource, 13 + row * _ROW)
    return drawing(_WIDTH, height, f"an SM that is limited by {occupancy.limited_by}", shapes)


def _bar(occupancy: Occupancy, resource: str, y: float) -> Iterator[Markup]:
    blocks, fits = occupancy.blocks_per_sm, occupancy.limits[resource]
    width = share(occupancy, resource) * _BAR
    supply = f"{occupancy.capacities[resource]:,}" + " bytes" * (resource == "shared")
    yield label("end.sm-strong", _LEFT - 12, y + 7, _NAMES[resource])
    yield label("end.sm-small", _LEFT - 12, y + 22, supply)
    yield box("sm-track", _LEFT, y, _BAR, 28)
    for block in range(blocks):
        yield box("sm-blue", _LEFT + block * width + 0.5, y, max(width - 1, 0.5), 28)
        if width > 15:
            yield label("sm-tiny", _LEFT + (block + 0.5) * width, y + 14, str(block + 1))
    if fits == blocks:
        start = _LEFT + blocks * width
        yield box("sm-refused", start + 0.5, y, min(width - 1, _LEFT + _BAR + 24 - start), 28)
    words = f"the limit: {fits}" if fits == blocks else f"room for {fits:,}"
    yield label(
        "start." + ("sm-alert" if fits == blocks else "sm-soft"), _LEFT + _BAR + 34, y + 14, words
    )


def _curves(occupancy: Occupancy) -> Markup:
    device, needs = find_device(occupancy.device), occupancy.needs
    is_large = occupancy._fraction_with(shared=device.shared_per_block + 1) > 0
    is_large |= needs["shared"] > device.shared_per_block
    most = device.shared_per_block_opt_in if is_large else device.shared_per_block
    step = 16 * _KB if most <= 100 * _KB else 64 * _KB
    shared_ticks = {size: f"{size // _KB} KB" if size else "0" for size in range(0, most + 1, step)}
    thread_ticks = {
        size: str(size) for size in (32, *range(256, device.threads_per_block + 1, 256))
    }
    sizes = range(WARP_SIZE, device.threads_per_block + 1, WARP_SIZE)
    shapes = [
        _plot(occupancy, "shared", range(0, most + 1, device.shared_unit), shared_ticks, 48),
        _plot(occupancy, "threads", sizes, thread_ticks, _WIDTH - _PLOT_WIDTH - 22),
    ]
    height = _PLOT_TOP + _PLOT_HEIGHT + 26
    return drawing(_WIDTH, height, "occupancy against shared memory and block size", shapes)


def _plot(
    occupancy: Occupancy, resource: str, amounts: Sequence[int], ticks: dict[int, str], left: float
) -> Iterator[Markup]:
    def x(amount: float) -> float:
        return left + _PLOT_WIDTH * min(amount / amounts[-1], 1)

    def y(fraction: float) -> float:
        return _PLOT_TOP + _PLOT_HEIGHT * (1 - fraction)

    title = "shared memory per block" if resource == "shared" else "threads per block"
    yield label("sm-strong", left + _PLOT_WIDTH / 2, 10, f"occupancy against {title}")
    for fraction in (0, 0.25, 0.5, 0.75, 1):
        yield line("sm-rule", left, y(fraction), left + _PLOT_WIDTH, y(fraction))
        yield label("end.sm-small", left - 6, y(fraction), f"{fraction:.0%}")
    for amount, text in ticks.items():
        yield label("sm-small", x(amount), y(0) + 14, text)

    # An amount is rounded up to the next that is sampled, so each step lies to its left.
    points = [(0, occupancy._fraction_with(**{resource: amounts[0]}))]
    points += [(amount, occupancy._fraction_with(**{resource: amount})) for amount in amounts]
    steps = f"M{left} {y(points[0][1]):.1f}" + "".join(
        f"H{x(before):.1f}V{y(now):.1f}"
        for (before, was), (_, now) in pairwise(points)
        if now != was
    )
    steps += f"H{left + _PLOT_WIDTH}"
    yield tag("path.sm-area", d=f"{steps}V{y(0)}H{left}z")
    yield tag("path.sm-curve", d=steps)
    here = x(occupancy.needs[resource]), y(occupancy.fraction)
    yield tag("circle.sm-here", cx=here[0], cy=here[1], r=5)
    # The first curve falls and the second rises, so this corner is clear of it.
    below = occupancy.fraction > 0.9 or (resource == "threads" and occupancy.fraction > 0.15)
    yield label(
        "sm-alert", min(here[0] + 18, left + _PLOT_WIDTH), here[1] + (14 if below else -14), "now"
    )
