"""What every compiler offers, and what it is asked."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from . import cache
from .inputs import stamp
from .options import Options

if TYPE_CHECKING:
    from .workspace import Workspace

INCLUDE_DIR = Path(__file__).absolute().parent.parent / "include"

Capability = tuple[int, int]
AMPERE, HOPPER = 80, 90  # as targets

# What a compiler finds in its workspace, and what it leaves there.
PTX_FILE = "unit.ptx"
OBJECT_FILE = "unit.o"

# Host code keeps its lines and its frames, so that a finding can name the call that caused it.
HOST_FLAGS = ("-g1", "-fPIC", "-fno-optimize-sibling-calls")


@dataclass(frozen=True)
class Request:
    """One source, and all that decides what becomes of it but the choice of build."""

    path: str  # absolute; for text, just a name
    content: bytes
    options: Options
    capability: Capability
    directory: str | None  # where its quoted includes are looked for first
    host: bool = False  # whether to compile the host code too, with the optimised build
    templates: tuple[str, ...] = ()

    @property
    def is_file(self) -> bool:
        return Path(self.path).is_absolute()

    @property
    def language(self) -> str:
        """The extension under which a compiler is shown it."""
        host_only = {".c": "c", ".cc": "cpp", ".cpp": "cpp", ".cxx": "cpp"}
        return host_only.get(Path(self.path).suffix, "cu") if self.host else "cu"

    @property
    def main_file(self) -> str:
        return f"unit.{self.language}"


@dataclass(frozen=True)
class Job:
    """One run of a compiler on `request.main_file` in a workspace."""

    request: Request
    debug: bool
    preprocessor: list[str]  # macros and search paths, in gcc's spelling; no shell may see them

    @property
    def wants_object(self) -> bool:
        return self.request.host and not self.debug


class Compiler(ABC):
    kind: ClassVar[str]

    def __init__(self, path: Path, origin: str) -> None:
        self.path = path
        self.origin = origin  # how it was found

    def __str__(self) -> str:
        return f"{self.kind} {self.version}"

    @property
    def command(self) -> list[str]:
        return [str(self.path)]

    @cached_property
    def version(self) -> str:
        found = re.search(r"(?:, V|clang version )(\d[\d.]*)", self.ask("--version"))
        return found[1] if found else "of unknown version"

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.version)))

    def ask(self, *arguments: str) -> str:
        """What it prints when run with `arguments`, which must depend on nothing else."""
        key = cache.key_of("answer", self.fingerprint(), arguments)
        answer: str | None = cache.load(key)
        if answer is None:
            from .workspace import run

            succeeded, answer = run([*self.command, *arguments])
            if succeeded:
                cache.store(key, answer)
        return answer

    def target(self, capability: Capability) -> int:
        """The newest architecture on offer that the device could run, or else the oldest."""
        offered = self.architectures()
        wanted = 10 * capability[0] + capability[1]
        return max((each for each in offered if each <= wanted), default=min(offered))

    def target_of(self, request: Request) -> int:
        return min(self.target(request.capability), request.options.newest_target)

    def target_name(self, request: Request) -> str:
        """The target as it follows "sm_"."""
        target = self.target_of(request)
        return f"{target}a" if request.options.card_only and target >= HOPPER else str(target)

    def fingerprint(self) -> object:
        """Changes when the compiler does."""
        return str(self.path), stamp(self.path)

    @property
    def assembler(self) -> Path | None:
        """ptxas, where there is one."""
        return None

    def refusal(self, failure: str) -> Exception | None:
        """A better error, where a failure comes from something that is not installed or offered."""
        return None

    @property
    @abstractmethod
    def linker(self) -> list[str]:
        """The command that links its objects into a program."""

    @abstractmethod
    def architectures(self) -> list[int]: ...

    @abstractmethod
    def header_directories(self, request: Request, included: Iterable[str] = ()) -> list[str]:
        """Where the headers that are not the user's lie."""

    @abstractmethod
    def compile(self, job: Job, workspace: "Workspace") -> list[str]:
        """Leaves PTX_FILE, and OBJECT_FILE if asked. Returns the files that were included."""


def system_headers(command: list[str], language: str) -> list[str]:
    from .workspace import run

    return search_list(run([*command, "-E", "-v", "-x", language, os.devnull])[1])


def search_list(verbose_output: str) -> list[str]:
    """The include directories that `cc -E -v` prints."""
    listing = verbose_output.partition("<...>")[2]
    return re.findall(r"^ (/.*?)(?: \(framework directory\))?$", listing, re.MULTILINE)
