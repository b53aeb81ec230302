"""Launches that the emulator had to stop."""

from __future__ import annotations

from smemlab.checking.sightings import Scene, Sighting
from smemlab.checking.wording.barriers import waiting_row
from smemlab.checking.wording.phrases import position_row, row
from smemlab.results.report import table


def stopped(scene: Scene, what: str) -> str:
    [record] = scene.records["sightings"]
    block = tuple(record["block"])
    positions = sorted(map(scene.position, record["positions"]), key=lambda p: (p.blocked, p.pc))
    rows = [
        waiting_row(p, block, scene) if p.blocked else position_row(p, block, scene, "run")
        for p in positions
        if p.threads
    ]
    lines = [f"{scene.kernel} {what}" + f". In block {block}:" * bool(rows), *table(rows)]
    if scene.records["waited_for_unstarted"]:
        lines.append(
            "The block seems to be waiting for one that has not started. That is not supported: "
            "blocks start in order, a few at a time, as they may on a GPU. Split the kernel into "
            "two launches at the wait."
        )
    return "\n  ".join(lines)


def stack_overflow(sighting: Sighting, scene: Scene) -> str:
    lines = [
        f"{scene.kernel} ran out of stack (64 KiB for each thread) in block {sighting.at.block}:",
        *table([row(sighting.at, scene, "recurses too deeply")]),
        "Does the recursion reach its base case?",
    ]
    return "\n  ".join(lines)


def unsupported(sighting: Sighting, scene: Scene) -> str:
    lines = [
        f"{scene.kernel} cannot be run: {sighting.facts['text']}",
        *table([row(sighting.at, scene, "gets here")]),
    ]
    return "\n  ".join(lines)
