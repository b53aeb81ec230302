"""Threads as lanes that run from left to right, to show what orders them and what does not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from smemlab.display.markup import Markup, arrowhead, box, drawing, label, line, tag, text_width
from smemlab.results.report import Access, Finding, SourceLine

_TOP, _LANE_SPACING, _PILL_HEIGHT = 62, 64, 38
_MOST_LANES = 6


def picture(finding: Finding) -> Markup | None:
    if finding.kind in ("race", "global-race") and len(finding.accesses) > 1:
        return _race(finding)
    if finding.kind in ("divergent-barrier", "deadlock"):
        return _standstill(finding.accesses[:_MOST_LANES])
    return None


def _words(access: Access) -> str:
    return " ".join(access.what.split())


def _lane(access: Access, left: float, right: float, y: float) -> Iterator[Markup]:
    yield label("end", left - 14, y, access.who)
    yield line("sm-lane", left, y, right - 6, y)
    yield arrowhead("sm-lane-end", right, y)


def _pill(access: Access, x: float, y: float, width: float) -> Iterator[Markup]:
    look = {"read": "sm-blue", "write": "sm-orange", None: "sm-grey"}[access.op]
    yield box(look, x, y - _PILL_HEIGHT / 2, width, _PILL_HEIGHT)
    yield label("sm-strong", x + width / 2, y - 7, _words(access))
    yield label("sm-small", x + width / 2, y + 9, f"line {access.line}")


def _post(barrier: SourceLine | None, otherwise: str, x: float, bottom: float) -> Iterator[Markup]:
    yield line("sm-barrier" if barrier else "sm-edge", x, _TOP - 26, x, bottom + 26)
    yield label(
        "sm-strong" if barrier else "sm-soft",
        x,
        10 if barrier else 22,
        "barrier" if barrier else otherwise,
    )
    if barrier:
        yield label("sm-small", x, 24, f"line {barrier.line}")


def _race(finding: Finding) -> Markup:
    interval = finding._interval
    first, second = finding.accesses[1::-1] if interval.next_round else finding.accesses[:2]
    left = text_width(first.who, second.who) + 26
    pill = max(text_width(_words(first), _words(second)) + 28, 120)
    gap, margin = 150, 30
    right = left + 2 * margin + 2 * pill + gap
    top, bottom = _TOP, _TOP + _LANE_SPACING
    start, end = left + margin + pill, left + margin + pill + gap
    middle = (top + bottom) / 2
    high, low = top + 9, bottom - 9
    curve = f"M{start + 8:g} {high}C{start + 70:g} {high} {end - 70:g} {low} {end - 8:g} {low}"
    parts = [
        _lane(first, left, start - pill, top),
        _lane(second, left, end, bottom),
        line("sm-lane", start, top, right, top),
        line("sm-lane", end + pill, bottom, right, bottom),
        _post(interval.opened_by, "kernel starts", left, bottom),
        _post(interval.closed_by, "kernel ends", right, bottom),
        _pill(first, start - pill, top, pill),
        _pill(second, end, bottom, pill),
        tag("path.sm-clash", d=curve),
        arrowhead("sm-clash-end", start + 2, top + 9, -1),
        arrowhead("sm-clash-end", end - 2, bottom - 9),
        label("start.sm-alert", (start + end) / 2 + 22, middle - 4, "either can come first"),
    ]
    if interval.next_round:
        parts.append(label("sm-small", start - pill / 2, top - 29, "one round of the loop"))
        parts.append(label("sm-small", end + pill / 2, bottom + 30, "the next round"))
    return drawing(right + 50, bottom + 40, "two threads with no barrier between them", parts)


def _standstill(accesses: Sequence[Access]) -> Markup:
    left = text_width(*(access.who for access in accesses)) + 26
    pill = text_width(*map(_words, accesses)) + 28
    wall = left + 60 + pill
    parts: list[Markup] = []
    for row, access in enumerate(accesses):
        y = 28 + row * (_PILL_HEIGHT + 16)
        waits = access.what.startswith("wait")
        x = wall - pill - 6 if waits else wall + 40
        parts += [*_lane(access, left, x, y), *_pill(access, x, y, pill)]
        if waits:
            parts.append(line("sm-barrier", wall, y - 24, wall, y + 24))
    height = 4 + len(accesses) * (_PILL_HEIGHT + 16)
    return drawing(wall + pill + 50, height, "where the block's threads stand", parts)
