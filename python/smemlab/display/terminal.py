"""Results as coloured text: the words of `str(result)`, and under them a sketch in characters."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TextIO

from rich.console import Console
from rich.text import Text

from smemlab.display.banks import passes
from smemlab.display.cells import MOST_CELLS, drawn_arrays, touches_of
from smemlab.display.markup import printable
from smemlab.display.occupancy import share
from smemlab.results.banks import BANKS, BankConflicts
from smemlab.results.layout import Layout
from smemlab.results.occupancy import Occupancy
from smemlab.results.profile import Profile
from smemlab.results.trace import Phase

# The terminal's own blue and yellow, which its theme has made legible.
_GOOD, _BAD = "blue", "yellow"
_HIGHLIGHTS = {
    r"\A(?!error|warning).*": "bold",
    r"(?m)^(error|warning):.*": "bold",
    r"(?m)^error:": "magenta",
    r"(?m)^warning:": _BAD,
    r"(?m)(?<=^  )\S+:\d+(?=[ :])": "cyan",
    r"(?<=\) )(writes|atomically updates) +\S+": _BAD,
    r"(?<=\) )reads +\S+": _GOOD,
    r"(?m)(?<=^  )(hint|advice):": "bold cyan",
    r"\b[1-9][\d,]* bank conflicts?|limited by .*": _BAD,
    r"no findings|no conflicts|\b0 bank conflicts": _GOOD,
    r"\((reserved by the system|padding|optimised away)\)": "dim",
}
_WIDTH = 64
_MOST_PASSES = 8


def show(result: object, stream: TextIO | None = None) -> None:
    """A stream that is no terminal gets just `str(result)`."""
    console = Console(file=stream, soft_wrap=True)
    if console.is_terminal:
        console.print(coloured(result))
    else:
        print(result, file=stream)


def escaped(result: object) -> str:
    """With the escape sequences that standard output takes."""
    console = Console(soft_wrap=True)
    with console.capture() as capture:
        console.print(coloured(result), end="")
    return capture.get()


def coloured(result: object) -> Text:
    text = Text(printable(str(result)))
    for pattern, style in _HIGHLIGHTS.items():
        text.highlight_regex(pattern, style)
    sketch = next((draw for kind, draw in _SKETCHES.items() if isinstance(result, kind)), None)
    rows = list(sketch(result)) if sketch else []
    return Text("\n").join([text, Text(), *rows]) if rows else text


def _layout(layout: Layout) -> Iterator[Text]:
    total = layout.static_bytes + layout.dynamic_bytes
    for variable in layout.variables:
        if variable.offset is not None and total:
            start = min((variable.offset - layout.reserved_bytes) * _WIDTH // total, _WIDTH - 1)
            length = max(variable.size * _WIDTH // total, 1)
            bar = ("█" * length, _BAD if variable.dynamic else _GOOD)
            rest = ("·" * (_WIDTH - start - length), "dim")
            yield Text.assemble(
                "  ", ("·" * start, "dim"), bar, rest, f" {printable(variable.name)}"
            )


def _occupancy(occupancy: Occupancy) -> Iterator[Text]:
    for resource, fits in occupancy.limits.items():
        each = share(occupancy, resource) * _WIDTH
        taken = "".join(
            "█▒"[int(at / each) % 2] for at in range(round(each * occupancy.blocks_per_sm))
        )
        limits = fits == occupancy.blocks_per_sm
        bar = (taken, _BAD if limits else _GOOD)
        yield Text.assemble(
            f"  {resource:10}", bar, ("·" * (_WIDTH - len(taken)), "dim"), " the limit" * limits
        )


def _banks(access: BankConflicts) -> Iterator[Text]:
    rows = passes(access)
    yield Text(f"  {'bank':>12}" + "".join(f"{bank:3}" for bank in range(BANKS)), "dim")
    for number, row in enumerate(rows[:_MOST_PASSES], 1):
        text = Text(f"  wavefront {number:2}")
        for bank in range(BANKS):
            _, lanes = row.served.get(bank, (0, []))
            words = "·" if not lanes else str(lanes[0]) if len(lanes) == 1 else f"×{len(lanes)}"
            text.append(f"{words:>3}", "dim" if not lanes else _BAD if row.is_extra else _GOOD)
        yield text
    if len(rows) > _MOST_PASSES:
        yield Text(f"  and {len(rows) - _MOST_PASSES} more", "dim")


def _profile(profile: Profile) -> Iterator[Text]:
    conflicting = [(line.worst, line) for line in profile.lines if line.worst and line.conflicts]
    if conflicting:
        worst, line = max(conflicting, key=lambda pair: pair[0].conflicts)
        yield Text(f"  The lanes of the worst access, at {printable(line.position)}:")
        yield from _banks(worst)


def _phase(phase: Phase) -> Iterator[Text]:
    """A letter for each cell: written, read, both, or contested."""
    events = phase._log.events(phase._span)
    for array in drawn_arrays(phase._log.arrays):
        touched = touches_of(array, events)
        width = array.shape[-1] if len(array.shape) > 1 and array.shape[-1] <= _WIDTH else _WIDTH
        yield Text(f"  {printable(array.name)}: w written, r read, b both, ! by several threads")
        for start in range(0, min(array.cells, MOST_CELLS - width), width):
            text = Text("    ")
            for cell in range(start, min(start + width, array.cells)):
                if (touches := touched.get(cell)) is None:
                    text.append("·", "dim")
                elif touches.contested:
                    text.append("!", "bold magenta")
                elif touches.by("write", "atomic"):
                    text.append("b" if touches.by("read") else "w", _BAD)
                else:
                    text.append("r", _GOOD)
            yield text


_SKETCHES: dict[type, Callable[[Any], Iterator[Text]]] = {
    Layout: _layout,
    Occupancy: _occupancy,
    BankConflicts: _banks,
    Profile: _profile,
    Phase: _phase,
}
