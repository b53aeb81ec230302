"""The way from a launch's records to its report, or to the error that stopped it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from smemlab.checking.rules import Rules
from smemlab.errors import Error, HazardError, LimitError, Timeout, UnsupportedError
from smemlab.results.report import Report

if TYPE_CHECKING:
    from smemlab.checking.sightings import Sighting
    from smemlab.compiler import Unit


def report_of(records: dict[str, Any], unit: Unit, rules: Rules | None = None) -> Report:
    """For the checker's records or a fault's. Raises where the fault is the emulator's limit."""
    counts = {key: records.get(key, 0) for key in ("blocks_checked", "blocks_total", "left_out")}
    if not records["sightings"]:
        return Report(**counts)

    from smemlab.checking.consequences import without_consequences
    from smemlab.checking.sightings import Scene
    from smemlab.checking.wording import findings_of, stops

    rules = rules or Rules()
    scene = Scene(records, unit)
    sightings = without_consequences(scene.sightings())
    for sighting in sightings:
        if sighting.kind == "stack-overflow":
            raise LimitError(stops.stack_overflow(sighting, scene))
        if sighting.kind == "unsupported":
            raise UnsupportedError(stops.unsupported(sighting, scene))
    # A comment silences what happens on its line, not other lines of the same finding.
    quiet: list[Sighting] = []
    loud: list[Sighting] = []
    for s in sightings:
        (quiet if rules.is_commented(s.category, s.source_lines) else loud).append(s)
    report = rules.judge(findings_of(loud, scene), silenced=findings_of(quiet, scene))
    return replace(report, kernel=scene.kernel, **counts)


def error_for(
    status: str, fault: dict[str, Any], unit: Unit, so_far: Report | None = None
) -> Error:
    """What to raise for a launch that ended with this status."""
    if status == "faulted":
        try:
            return HazardError(report_of(fault, unit, Rules(strict=True)))
        except (LimitError, UnsupportedError) as error:
            return error
    if status == "too-much-output":
        what = "printed more than the emulator keeps (64 MiB); print from fewer threads"
        return LimitError(whereabouts(fault, unit, what, so_far))
    return Timeout(whereabouts(fault, unit, "was still running at its timeout", so_far))


def whereabouts(fault: dict[str, Any], unit: Unit, what: str, so_far: Report | None) -> str:
    """Says what happened to the kernel, where its threads were, and what had been found."""
    from smemlab.checking.sightings import Scene
    from smemlab.checking.wording import stops

    text = stops.stopped(Scene(fault, unit), what)
    if so_far and so_far.findings:
        text += "\n\nFound until then:\n\n" + "\n\n".join(map(str, so_far.findings))
    return text
