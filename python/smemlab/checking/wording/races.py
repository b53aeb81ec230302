"""Races: which pairs of accesses are one bug, and what would order them."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace

from smemlab.checking.consequences import is_mild
from smemlab.checking.sightings import WARP_SIZE, Loop, Scene, Sighting, Spot, Touch
from smemlab.checking.wording.phrases import (
    extern_arrays,
    finding,
    how_to_carve,
    listed,
    one_memory,
    one_per_line,
    row,
)
from smemlab.results.report import Finding, Interval, SourceLine

Advice = tuple[str, str]  # the explanation and the hint


@dataclass(frozen=True)
class Pair:
    """A race's two sides in the order of the code, which need not be the order they ran in."""

    sighting: Sighting
    early: Touch
    late: Touch

    @classmethod
    def of(cls, sighting: Sighting) -> Pair:
        sides = sorted((sighting.other, sighting.at), key=lambda t: (t.pc, t.block[::-1], t.thread))
        return cls(sighting, *sides)

    @property
    def one_line(self) -> bool:
        return self.early.chain == self.late.chain

    @property
    def both_write(self) -> bool:
        return self.early.writes and self.late.writes

    @property
    def loop(self) -> Loop | None:
        """The innermost that holds both."""
        return next((loop for loop in self.early.loops if self.late.pc in loop.span), None)

    def between(self, scene: Scene, action: str) -> list[Spot]:
        span = range(self.early.pc, self.late.pc)
        return [sync for sync in scene.syncs if sync.action == action and sync.pc in span]

    def interval(self, scene: Scene) -> Interval:
        if self.sighting.facts["across_blocks"]:
            return Interval()
        if self.loop and (between := self.between(scene, "barrier")):
            return Interval(between[-1].line, between[0].line, next_round=True)
        barriers = [sync for sync in scene.syncs if sync.action == "barrier"]
        before = (sync.line for sync in reversed(barriers) if sync.pc < self.early.pc)
        after = (sync.line for sync in barriers if sync.pc > self.late.pc)
        return Interval(next(before, None), next(after, None))

    def rank(self) -> tuple[object, ...]:
        """The pair that says most about the bug comes first."""
        clash = self.both_write and self.one_line
        return not clash, self.early.line.line, self.late.line.line, self.early.pc, self.late.pc


def keys(sighting: Sighting, scene: Scene) -> list[Hashable]:
    """Races are one bug if they have a line in common, or one barrier would end them both."""
    pair = Pair.of(sighting)
    places: list[Hashable] = [pair.early.line, pair.late.line]
    if not sighting.facts["across_blocks"] and not pair.one_line:
        if not pair.between(scene, "barrier"):
            places += range(pair.early.pc, pair.late.pc)
        elif pair.loop:
            places.append(pair.loop.span)
    return [(is_mild(sighting), place) for place in places]


def race(group: list[Sighting], scene: Scene) -> Finding:
    pairs = sorted(map(Pair.of, group), key=Pair.rank)
    main = pairs[0]
    touches = [touch for pair in pairs for touch in (pair.early, pair.late)]
    shown = touches[:2] + sorted(one_per_line(touches, touches[:2]), key=lambda touch: touch.pc)
    explanation, hint = _advice(pairs, scene)
    memories = listed(touch.target.description for touch in touches)
    found = finding(
        group,
        [row(touch, scene, name_block=main.sighting.facts["across_blocks"]) for touch in shown],
        title=f"race on {memories}",
        explanation=explanation,
        hint=hint,
        variable=main.early.memory,
        severity="warning" if is_mild(main.sighting) else "error",
    )
    return replace(found, _interval=main.interval(scene))


def _advice(pairs: list[Pair], scene: Scene) -> Advice:
    main = pairs[0]
    facts = main.sighting.facts
    for pair in pairs:
        if arrays := extern_arrays([pair.early, pair.late]):
            return one_memory(arrays), how_to_carve(arrays)
    if facts["lockstep"]:
        return _lockstep(main)
    if facts["same_value"]:
        return _same_value(main)
    if facts["in_flight"]:
        return (
            "The asynchronous copy may not have finished",
            "wait for it first (__pipeline_wait_prior, cg::wait or its barrier), and call "
            "__syncthreads() before reading what other threads have copied",
        )
    if facts["narrow_scope"]:
        return (
            "An atomic with block scope is not atomic for other blocks",
            "use the function without _block, such as atomicAdd for atomicAdd_block",
        )
    if main.both_write and main.one_line:
        return _clash(pairs)
    if "unfenced_signal" in facts:
        return _unfenced(main, scene)
    return _across_blocks(main) if facts["across_blocks"] else _no_barrier(main, scene)


def _noun(touch: Touch) -> str:
    return "atomic update" if touch.action == "atomic" else touch.action


def _lockstep(pair: Pair) -> Advice:
    name = pair.early.target.label
    return (
        "This counts on the lanes of a warp running in lockstep, which has been unsafe since "
        "Volta: volatile does not order one lane's store and another's load",
        "put __syncwarp() between each read and each write, or use __shfl_down_sync:\n"
        f"v = {name}[t] + {name}[t + step]; __syncwarp();\n"
        f"{name}[t] = v;{' ' * (len(name) + 12)} __syncwarp();",
    )


def _same_value(pair: Pair) -> Advice:
    vote = ", or use __syncthreads_or() for a flag" * (pair.sighting.kind == "race")
    return (
        "The threads all store the same value, so their order makes no difference as it stands",
        f"let one thread store it{vote}; if it is meant, end the line with "
        f"// smemlab: ignore {pair.sighting.kind}",
    )


def _clash(pairs: list[Pair]) -> Advice:
    """Several threads run one store on one place."""
    store = pairs[0].late
    across = pairs[0].sighting.facts["across_blocks"]
    who = "Threads of different blocks" if across else "Several threads"
    reads_first = any(
        not pair.early.writes and pair.late.pc == store.pc and pair.early.memory == store.memory
        for pair in pairs
    )
    if reads_first:
        return (
            f"{who} read and then write {store.element}, so one's update can undo another's",
            f"make the update one atomic step, as in atomicAdd(&{store.target.label}"
            f"{'[i]' * store.target.is_array}, value)",
        )
    if across:
        fix = "give each block its own elements: does the index take in blockIdx?"
    elif store.target.is_array:
        fix = "give each thread its own elements, or let only one thread store each"
    else:
        fix = "let one thread store it, or give each thread an element of an array"
    return f"{who} store different values to {store.element}, and any of them may win", fix


def _unfenced(pair: Pair, scene: Scene) -> Advice:
    facts = pair.sighting.facts
    signal = scene.spot(facts["unfenced_signal"]).line.line
    if "narrow_fence" in facts:
        fence = scene.spot(facts["narrow_fence"]).line.line
        return (
            f"The fence at line {fence} orders memory only within a block",
            f"use __threadfence() at line {fence}",
        )
    fence_name = "__threadfence()" if facts["across_blocks"] else "__threadfence_block()"
    return (
        f"No fence orders the {_noun(pair.sighting.other)} before the signal at line {signal}, so "
        "another thread can see the signal first",
        f"call {fence_name} before line {signal}, and again where the signal has been received",
    )


def _across_blocks(pair: Pair) -> Advice:
    if pair.both_write:
        fix = "give each block its own elements, or make both accesses atomic"
    elif pair.early.writes:
        fix = "end the kernel after the write, and read the result in a second launch"
    else:
        fix = f"write to a second array, so that {pair.early.target.label} is only read"
    return "Blocks run in any order, and __syncthreads() does not reach from one to another", fix


def _no_barrier(pair: Pair, scene: Scene) -> Advice:
    early, late, loop = pair.early, pair.late, pair.loop
    warps = sorted({early.thread // WARP_SIZE, late.thread // WARP_SIZE})
    barriers = pair.between(scene, "barrier")
    if (syncs := pair.between(scene, "__syncwarp")) and len(warps) > 1 and not barriers:
        return (
            f"__syncwarp() orders only the lanes of one warp, and these threads are in warps "
            f"{warps[0]} and {warps[1]}",
            f"use __syncthreads() at line {syncs[0].line.line}",
        )
    if loop and barriers:
        return (
            f"No barrier separates the {_noun(late)} from the next round's {_noun(early)}",
            f"add __syncthreads() {_after(late, early)}",
        )
    explanation = f"No barrier separates the {_noun(early)} from the {_noun(late)}"
    if early.action == late.action:
        explanation = f"No barrier separates the two {_noun(early)}s"
    if barriers:
        return (
            f"The barrier at line {barriers[0].line.line} does not come between these two threads",
            "make sure that both threads wait at it, whichever way they go",
        )
    unguarded = loop and not any(s.action == "barrier" and s.pc in loop.span for s in scene.syncs)
    if pair.one_line:
        split = "read into a variable, call __syncthreads(), and only then write"
        if not unguarded:
            return f"One thread reads {early.element} while another writes it", split
        return (
            "No barrier separates one round of the loop from the next",
            "end each round with a __syncthreads() that every thread reaches; if threads also "
            f"read what others write in the same round, {split}",
        )
    hint = f"add __syncthreads() {_after(early, late)}, before line {_parting(late, early).line}"
    if _indent(_parting(early, late)) != _indent(_parting(late, early)):
        hint += ", where every thread reaches it"
    return explanation, hint + ", and another at the end of the loop's body" * bool(unguarded)


def _indent(line: SourceLine) -> int:
    return len(line.text) - len(line.text.lstrip())


def _depth_of_parting(spot: Spot, other: Spot) -> int:
    common = zip(reversed(spot.chain), reversed(other.chain), strict=False)
    return next((depth for depth, (a, b) in enumerate(common, 1) if a != b), 1)


def _parting(spot: Spot, other: Spot) -> SourceLine:
    """The line that leads to `spot`, in the innermost function that also leads to `other`."""
    return spot.chain[-_depth_of_parting(spot, other)]


def _after(spot: Spot, other: Spot) -> str:
    depth = _depth_of_parting(spot, other)
    for loop in reversed(spot.loops):
        if other.pc not in loop.span and len(loop.chain) == depth:
            return f"after the loop at line {loop.chain[0].line}"
    return f"after {'the call at ' * (len(spot.chain) > depth)}line {spot.chain[-depth].line}"
