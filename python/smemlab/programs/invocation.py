"""An nvcc command line, sorted into what is compiled, what is linked and what is made."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from smemlab.compiler import paired_options
from smemlab.errors import ArgumentError, UnsupportedError
from smemlab.programs.libraries import is_nvidias

SOURCE_SUFFIXES = (".cu", ".c", ".cc", ".cpp", ".cxx")
_LINKED_FILE = re.compile(r"\.(o|obj|a|dylib|so(\.\d+)*)$")

_GOALS = {
    spelling: goal
    for goal, spellings in {
        "object": "-c --compile -dw --device-w",
        "relocatable": "-dc --device-c",
        "device-link": "-dlink --device-link",
        "archive": "-lib --lib",
        "shared": "-shared --shared",
        "executable": "-link --link",
        "run": "-run --run",
        "ptx": "-ptx --ptx",
        "cubin": "-cubin --cubin",
        "dependencies": "-M -MM --generate-dependencies --generate-nonsystem-dependencies",
    }.items()
    for spelling in spellings.split()
}

# What is decided here whatever a Makefile says: the target, the debug information and the runtime.
_IGNORED = re.compile(
    r"--?(G|g|v|m64|MP|d?lto|(device-)?debug|lineinfo|generate-line-info|verbose|keep"
    r"|res(ource)?-usage|(src|source)-in-ptx|forward-unknown-to-host-compiler)"
)
_IGNORED_WITH_VALUE = re.compile(
    r"--?(arch|code|gencode|gpu-architecture|gpu-code|generate-code|dopt|cudart|cudadevrt"
    r"|default-stream|t|threads|m|machine|Xnvlink|nvlink-options|Xfatbin|keep-dir|ldir"
    r"|libdevice-directory|split-compile)"
)
_PASSED_WITH_VALUE = re.compile(r"--?(diag-(suppress|warn|error)|Xcudafe)")
_HANDED_ON = re.compile(r"-X(compiler|ptxas|linker)|--(compiler|ptxas|linker)-options")
_REFUSED = re.compile(r"--?(E|preprocess|fatbin|cuda|optix-ir|ltoir)")

# nvcc refuses these, but taking them lets `smemlab nvcc` stand in for the C++ compiler as well.
_HOST_FLAG = re.compile(r"-(Wall|Wextra|pedantic|pthread|fopenmp|fPIC|fpic|march=.*)$")


@dataclass
class Invocation:
    goal: str = "executable"
    output: Path | None = None
    output_directory: Path = Path()
    sources: list[Path] = field(default_factory=list)
    compile_options: list[str] = field(default_factory=list)
    link_inputs: list[str] = field(default_factory=list)  # files and -l, in their order
    link_options: list[str] = field(default_factory=list)
    library_directories: list[str] = field(default_factory=list)
    relocatable: bool = False
    all_cuda: bool = False  # -x cu
    writes_dependencies: bool = False  # beside the object
    dependency_file: Path | None = None
    dependency_target: str | None = None

    @classmethod
    def parse(cls, words: Iterable[str]) -> Invocation:
        invocation, previous = cls(), ""
        for option, value in paired_options(invocation._take_own(words)):
            if value is not None:
                invocation._take_pair(option, value)
            elif not option.startswith("-"):
                invocation._take_file(Path(option), previous)
            elif _HOST_FLAG.match(option):
                invocation._take_pair("-Xcompiler", option)
            else:
                invocation.compile_options.append(option)
            previous = option if value is None else ""
        if not invocation.sources and not any(map(_LINKED_FILE.search, invocation.link_inputs)):
            raise ArgumentError("no source file was given")
        return invocation

    def is_cuda(self, source: Path) -> bool:
        return self.all_cuda or source.suffix == ".cu"

    def _take_own(self, words: Iterable[str]) -> Iterator[str]:
        """Takes the options that `paired_options` does not know, and yields the rest."""
        remaining = iter(words)
        for word in remaining:
            name, equals, value = word.partition("=")
            if _HANDED_ON.fullmatch(word):
                yield f"{word}={next(remaining, '')}"  # the value may look like an option of ours
            elif _IGNORED_WITH_VALUE.fullmatch(name) or _PASSED_WITH_VALUE.fullmatch(name):
                value = value if equals else next(remaining, "")
                if _PASSED_WITH_VALUE.fullmatch(name):
                    self.compile_options.append(f"{name}={value}")
            elif word in _GOALS:
                self.relocatable |= _GOALS[word] == "relocatable"
                self.goal = _GOALS[word].replace("relocatable", "object")
            elif word in ("-MD", "-MMD"):
                self.writes_dependencies = True
            elif _REFUSED.fullmatch(word):
                raise UnsupportedError(f"the option {word} is not supported")
            elif word.startswith("-Wl,"):
                self.link_options.append(word)
            elif not _IGNORED.fullmatch(word):
                yield word

    def _take_pair(self, option: str, value: str) -> None:
        match option:
            case "-o":
                self.output = Path(value)
            case "-odir":
                self.output_directory = Path(value)
            case "-MF":
                self.dependency_file = Path(value)
            case "-MT":
                self.dependency_target = value
            case "-rdc":
                self.relocatable = value == "true"
            case "-x":
                self.all_cuda = value == "cu"
            case "-D" if value.startswith("CUDA_API_PER_THREAD_DEFAULT_STREAM"):
                pass  # it renames the calls, and streams run in order here anyway
            case "-l":
                names = value.split(",")
                self.link_inputs += [f"-l{name}" for name in names if not is_nvidias(name)]
            case "-L":
                self.library_directories += [
                    str(Path(path).absolute()) for path in value.split(",")
                ]
            case "-Xlinker":
                words = _split_list(value)
                self.link_options += [each for word in words for each in ("-Xlinker", word)]
            case "-Xcompiler":
                self.compile_options += [option, value]
                self.link_options += filter(_matters_to_linker, _split_list(value))
            case _:
                self.compile_options += [option, value]

    def _take_file(self, path: Path, previous: str) -> None:
        if not path.is_file():
            also = f", and {previous} is no option that takes a value" * previous.startswith("-")
            raise ArgumentError(f"there is no file {str(path)!r}{also}")
        if _LINKED_FILE.search(path.name):
            self.link_inputs.append(str(path.absolute()))
        elif path.suffix in SOURCE_SUFFIXES or self.all_cuda:
            self.sources.append(path)
        elif path.suffix not in (".h", ".cuh", ".hpp"):  # Makefiles often pass all of $^
            raise ArgumentError(
                f"cannot tell what to do with {str(path)!r}: a source ends in "
                f"{', '.join(SOURCE_SUFFIXES)}; a program's own arguments go after --"
            )


def _split_list(value: str) -> list[str]:
    return shlex.split(value.replace(",", " "))


def _matters_to_linker(flag: str) -> bool:
    return flag.startswith(("-f", "-pthread", "-pg", "--coverage", "-static-lib", "-rdynamic"))
