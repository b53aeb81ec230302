"""A profile: the source with its counts in the margin, and the worst access lane by lane."""

from __future__ import annotations

from smemlab.display import banks
from smemlab.display.markup import Markup, advice, caption, figures, heading, joined, tag
from smemlab.display.source import Mark, listing
from smemlab.results.profile import LineProfile, Profile

_COLUMNS = {
    "wavefronts": "wavefronts",
    "conflicts": "conflicts",
    "global_sectors": "sectors",
    "barriers": "barriers",
}
_BAR_WIDTH = 56


def picture(profile: Profile) -> Markup:
    launches = f", {profile.launches:,} launches" if profile.launches != 1 else ""
    columns = [name for name in _COLUMNS if getattr(profile, name)]
    counted = [line for line in profile.lines if any(getattr(line, name) for name in columns)]
    most = max((line.wavefronts for line in counted), default=0)
    return joined(
        heading(f"Profile of {profile.kernel}", f"on {profile.device}{launches}"),
        figures(
            (f"{profile.shared.requests:,}", "shared requests", False),
            (f"{profile.wavefronts:,}", "wavefronts", False),
            (f"{profile.conflicts:,}", "bank conflicts", profile.conflicts > 0),
            (f"{profile.global_sectors:,}", "global sectors", False),
            (
                f"{profile.barriers:,}",
                "barrier passed" if profile.barriers == 1 else "barriers passed",
                False,
            ),
        ),
        listing((_mark(line, columns, most) for line in counted), [_COLUMNS[c] for c in columns]),
        caption(
            "A request is one warp's load or store, a wavefront one pass through the banks, and a "
            "sector 32 bytes of global memory."
        ),
        _worst(profile),
        (advice("Advice", each.message) for each in (profile.advice if profile.conflicts else ())),
    )


def _mark(line: LineProfile, columns: list[str], most: int) -> Mark:
    cells = {
        name: joined(f"{count:,}" if (count := getattr(line, name)) else "") for name in columns
    }
    if line.conflicts:
        cells["conflicts"] = tag("b.sm-bad", cells["conflicts"])
    if line.wavefronts:
        shares = {"sm-needed": line.shared.ideal, "sm-wasted": line.conflicts}
        parts = (
            tag(f"span.{look}", style=f"width:{max(_BAR_WIDTH * count / most, 2):.0f}px")
            for look, count in shares.items()
            if count
        )
        cells["wavefronts"] = joined(cells["wavefronts"], tag("span.sm-bar", parts))
    return Mark(line, "sm-write" if line.conflicts else "", list(cells.values()))


def _worst(profile: Profile) -> Markup | None:
    """It is folded away where there is nothing wrong with it."""
    accesses = [(line.worst, line) for line in profile.lines if line.worst]
    if not accesses:
        return None
    worst, line = max(accesses, key=lambda pair: (pair[0].conflicts, pair[1].wavefronts))
    way = "from" if worst.op == "load" else "to"
    what = f"{worst.op} {way} {worst.variable or 'shared memory'} at line {line.line}"
    title = heading(
        f"The {'worst' if worst.conflicts else 'busiest'} access: the {what}",
        f"{banks.cost(worst)} (warp {worst.warp} of block {worst.block})",
    )
    return tag(
        "details", tag("summary", title), banks.diagram(worst), open="" if worst.conflicts else None
    )
