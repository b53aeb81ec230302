"""What a build read from the disk, and so whether it still holds."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

Stamp = tuple[int, int, int] | None

_NAMED_HEADER = rb"""(?:#\s*include|__has_include\s*\()\s*["<]([^">\n\0]+)"""


def stamp(path: str | Path) -> Stamp:
    """Changes whenever the file does, or a directory's list of names."""
    try:
        status = os.stat(path)  # noqa: PTH116 (making a Path costs more than the call)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def content_of(path: str) -> bytes | None:
    try:
        return Path(path).read_bytes()
    except OSError:
        return None


@dataclass
class Snapshot:
    """The user's files as a unit first saw them. Its later builds must see the same."""

    files: dict[str, bytes] = field(default_factory=dict)
    absent: set[str] = field(default_factory=set)  # where a new file would be included instead

    def matches_disk(self) -> bool:
        same = all(content_of(path) == content for path, content in self.files.items())
        return same and not any(map(stamp, self.absent))

    def agrees_with(self, known: "Snapshot") -> bool:
        """Whether it holds, taking `known`'s word for the files it has and the disk's otherwise."""
        same = all(
            content == (known.files[path] if path in known.files else content_of(path))
            for path, content in self.files.items()
        )
        newcomers = any(
            str(place) in known.absent
            for path in self.files.keys() - known.files.keys()
            for place in (path, *Path(path).parents)
        )
        return same and not newcomers and not any(map(stamp, self.absent - known.absent))

    def absorb(self, other: "Snapshot") -> None:
        self.files = other.files | self.files
        self.absent |= other.absent


@dataclass(frozen=True)
class Inputs:
    user: Snapshot
    installed: dict[str, Stamp]  # CUDA's, the system's and our headers, and their directories

    def hold(self, known: Snapshot) -> bool:
        unchanged = all(stamp(path) == seen for path, seen in self.installed.items())
        return unchanged and self.user.agrees_with(known)


def is_under(path: str, directories: Iterable[str]) -> bool:
    return os.path.normpath(path).startswith(tuple(f"{os.path.normpath(d)}/" for d in directories))


def places_of_rivals(
    included: Iterable[str], texts: Iterable[bytes], own: Iterable[str], installed: Sequence[str]
) -> set[str]:
    """The empty places in the user's `own` directories where a new header could be picked up."""
    directories = set(own)
    names = {os.fsdecode(name) for text in texts for name in re.findall(_NAMED_HEADER, text)}
    prefixes = [f"{os.path.normpath(directory)}/" for directory in (*directories, *installed)]
    for path in map(os.path.normpath, included):
        names.update(path.removeprefix(prefix) for prefix in prefixes if path.startswith(prefix))
    return {
        gap for directory in directories for name in names if (gap := _first_gap(directory, name))
    }


def _first_gap(directory: str, name: str) -> str | None:
    """The shortest part of directory/name that does not exist: one test then covers many names."""
    path = "" if name.startswith("/") else directory
    for part in filter(None, name.split("/")):
        path = f"{path}/{part}"
        if stamp(path) is None:
            return path
    return None
