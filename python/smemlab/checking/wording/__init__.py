"""One finding for each bug. A module here knows which sightings are the same bug, and its words."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace

from smemlab.checking.sightings import Scene, Sighting
from smemlab.checking.wording import addresses, barriers, races, singles, undefined
from smemlab.results.report import Finding

Keys = Callable[[Sighting, Scene], Iterable[Hashable]]
Words = Callable[[list[Sighting], Scene], Finding]


def _same_line(sighting: Sighting, _: Scene) -> list[Hashable]:
    return [sighting.at.line]


# Sightings with one way of wording are one bug if they have a key in common.
_KINDS: dict[str, tuple[Keys, Words]] = {
    "race": (races.keys, races.race),
    "global-race": (races.keys, races.race),
    "out-of-bounds": (addresses.keys, addresses.out_of_bounds),
    "arena-too-small": (lambda *_: ["arena"], addresses.arena_too_small),
    "use-after-free": (_same_line, addresses.use_after_free),
    "bad-free": (_same_line, singles.bad_free),
    "misaligned": (addresses.keys, addresses.misaligned),
    "read-only": (addresses.keys, addresses.read_only),
    "uninitialized": (undefined.keys, undefined.uninitialized),
    "shuffled-from-outside": (undefined.keys, undefined.shuffled),
    "barrier-skipped": (barriers.keys, barriers.divergent),
    "barrier-skipped-in-loop": (barriers.keys, barriers.divergent),
    "different-barriers": (barriers.keys, barriers.divergent),
    "deadlock": (barriers.keys, barriers.deadlock),
    "bad-barrier": (_same_line, barriers.bad_barrier),
    "caller-outside-mask": (singles.mask_keys, singles.caller_outside_mask),
    "masks-differ": (singles.mask_keys, singles.masks_differ),
    "assert": (_same_line, singles.failed_assert),
    "trap": (_same_line, singles.trap),
    "bad-call": (_same_line, singles.bad_call),
    "aliasing": (lambda *_: ["dynamic"], singles.aliasing),
    "bank-conflict": (_same_line, singles.bank_conflict),
}


def findings_of(sightings: list[Sighting], scene: Scene) -> list[Finding]:
    alike = defaultdict(list)
    for sighting in sightings:
        alike[(sighting.category, *_KINDS[sighting.kind])].append(sighting)
    return [
        replace(words(group, scene), kernel=scene.kernel)
        for (_, keys, words), members in alike.items()
        for group in _connected(members, keys, scene)
    ]


def _connected(sightings: list[Sighting], keys: Keys, scene: Scene) -> list[list[Sighting]]:
    """By union-find: each sighting's leader is the first of its group."""
    leaders = list(range(len(sightings)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    owners: dict[Hashable, int] = {}
    for index, sighting in enumerate(sightings):
        for owner in {owners.setdefault(key, index) for key in keys(sighting, scene)}:
            first, second = sorted((leader(owner), leader(index)))
            leaders[second] = first
    groups = defaultdict(list)
    for index, sighting in enumerate(sightings):
        groups[leader(index)].append(sighting)
    return list(groups.values())
