"""Sorts nvcc's command-line options by who must get them, and how safely."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import CompileError

StrPath = str | os.PathLike[str]
Defines = Mapping[str, object] | Iterable[str] | None

TOOLKIT_LANDMARK = "/crt/host_config.h"

# An option that takes a value, under each of its spellings.
_SPELLINGS = {
    "-D": "--define-macro",
    "-U": "--undefine-macro",
    "-I": "--include-path",
    "-isystem": "--system-include",
    "-include": "--pre-include",
    "-Xcompiler": "--compiler-options",
    "-Xptxas": "--ptxas-options",
    "-Xlinker": "--linker-options",
    "-l": "--library",
    "-L": "--library-path",
    "-O": "--optimize",
    "-std": "--std",
    "-ccbin": "--compiler-bindir",
    "-maxrregcount": "--maxrregcount",
    "-rdc": "--relocatable-device-code",
    "-ftz": "--ftz",
    "-fmad": "--fmad",
    "-prec-div": "--prec-div",
    "-prec-sqrt": "--prec-sqrt",
    "-Werror": "--Werror",
    "-arch": "--gpu-architecture",
    "-code": "--gpu-code",
    "-gencode": "--generate-code",
    "-dopt": "--dopt",
    "-o": "--output-file",
    "-odir": "--output-directory",
    "-optf": "--options-file",
    "-x": "--x",
    "-MF": "--dependency-output",
    "-MT": "--dependency-target-name",
}
_SHORT = {spelling: short for short, long in _SPELLINGS.items() for spelling in (short, long)}

_DROPPED = {
    option: reason
    for reason, options in {
        "smemlab makes a debug and an optimised build itself": (
            "-G --device-debug -lineinfo --generate-line-info -dopt -dlto"
        ),
        "the device decides the target": "-arch -code -gencode",
        "smemlab decides what the compiler reads and writes": (
            "-o -odir -optf -x -c --compile -ptx --ptx -cubin --cubin -fatbin --fatbin -E -M -MM "
            "-MD -MMD -MF -MT -MP -run --run -keep --keep -dryrun --dryrun -v --verbose"
        ),
    }.items()
    for option in options.split()
}

# Macros that configure the headers which every source gets, and so must come before them.
_EARLY_MACRO = r"_|CUDA_|NDEBUG\b"


def is_shell_safe(word: str) -> bool:
    return re.fullmatch(r"[\w@%+=:,./-]+", word, re.ASCII) is not None


@dataclass
class Options:
    macros: list[str] = field(default_factory=list)  # as -D and -U words
    late_macros: list[str] = field(default_factory=list)  # as #define lines
    include_dirs: list[str] = field(default_factory=list)
    system_dirs: list[str] = field(default_factory=list)
    toolkit_dirs: list[str] = field(default_factory=list)  # of some CUDA toolkit's headers
    pre_includes: list[str] = field(default_factory=list)
    host: list[str] = field(default_factory=list)
    assembler: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)  # the rest, which a shell leaves as they are
    card_only: bool = False  # whether to allow what only one generation has, as sm_90a does
    newest_target: int = 999  # as it follows "sm_"
    dropped: list[str] = field(default_factory=list, repr=False)  # a warning for each

    def flag_value(self, name: str) -> str | None:
        values = [flag.partition("=")[2] for flag in self.flags if flag.startswith(f"{name}=")]
        return values[-1] if values else None


def sort_options(
    defines: Defines, include_dirs: Iterable[StrPath] | StrPath, words: Iterable[str]
) -> Options:
    options = Options()
    for name, value in _definitions(defines):
        if re.match(_EARLY_MACRO, name):
            options.macros.append(f"-D{name}={value}")
        else:  # CUDA's headers name their own parameters T, N and so on
            options.late_macros.append(f"#define {name} {value}")
    if isinstance(include_dirs, str | os.PathLike):
        include_dirs = [include_dirs]
    options.include_dirs += map(_absolute, include_dirs)
    for option, argument in paired_options(shlex.split(words) if isinstance(words, str) else words):
        _place(options, option, argument)
    for variable in ("CPATH", "CPLUS_INCLUDE_PATH"):
        options.include_dirs += map(_absolute, filter(None, os.getenv(variable, "").split(":")))
    # Ahead of the compiler's own headers, another release's would break the build.
    for directories in (options.include_dirs, options.system_dirs):
        options.toolkit_dirs += filter(_is_toolkits, directories)
        directories[:] = [each for each in directories if each not in options.toolkit_dirs]
    return options


def _is_toolkits(directory: str) -> bool:
    return Path(directory.removesuffix("/cccl") + TOOLKIT_LANDMARK).is_file()


def _absolute(path: StrPath) -> str:
    return str(Path(path).absolute())


def _definitions(defines: Defines) -> Iterator[tuple[str, str]]:
    if isinstance(defines, Mapping):
        for name, value in defines.items():
            text = "1" if value is None else str(int(value) if isinstance(value, bool) else value)
            yield _checked_macro(str(name), text)
    else:
        yield from map(_split_macro, [defines] if isinstance(defines, str) else defines or ())


def _split_macro(definition: str) -> tuple[str, str]:
    name, equals, value = definition.partition("=")
    return _checked_macro(name, value if equals else "1")


def _checked_macro(name: str, value: str) -> tuple[str, str]:
    if not re.fullmatch(r"[^\W\d]\w*(\([\w ,.]*\))?", name):
        raise CompileError(f"{name!r} is not the name of a macro")
    if re.search(r"[\0\r\n]|\\\s*$", value):
        raise CompileError(f"the value of macro {name} must be one whole line, not {value!r}")
    return name, value


def paired_options(words: Iterable[str]) -> Iterator[tuple[str, str | None]]:
    """Each option under its short name, with its value however that was attached."""
    remaining = map(str, words)
    for word in remaining:
        name, equals, value = word.partition("=")
        if name in _SHORT:
            argument = value if equals else next(remaining, None)
            if argument is None:
                raise CompileError(f"the option {word} needs a value")
            yield _SHORT[name], argument
        elif word[:2] in ("-D", "-U", "-I", "-L", "-l") and word not in _DROPPED:
            yield word[:2], word[2:]
        else:
            yield word, None


def _place(options: Options, option: str, value: str | None) -> None:
    whole = option if value is None else f"{option}={value}"
    argument = value or ""
    if option in _DROPPED:
        options.dropped.append(f"the option {whole} is ignored: {_DROPPED[option]}")
        options.card_only |= re.search(r"(?:sm|compute)_\d+a\b", argument) is not None
    elif option == "-D":
        options.macros.append("-D" + "=".join(_split_macro(argument)))
    elif option == "-U":
        options.macros.append("-U" + _split_macro(argument)[0])
    elif option == "-I":
        options.include_dirs.append(_absolute(argument))
    elif option == "-isystem":
        options.system_dirs.append(_absolute(argument))
    elif option == "-include":
        options.pre_includes.append(_absolute(argument) if Path(argument).exists() else argument)
    elif option == "-Xcompiler":
        _place_host(options, shlex.split(argument.replace(",", " ")))
    elif option == "-Xptxas":
        options.assembler += argument.replace(",", " ").split()
    elif option in ("-l", "-L", "-Xlinker"):
        pass  # nothing is linked here
    elif not is_shell_safe(whole):
        raise CompileError(
            f"the option {whole!r} has a space or a character that nvcc would hand to a shell; "
            "give each option as an item of its own, in letters, digits and plain punctuation"
        )
    else:
        options.flags.append(f"-O{value}" if option == "-O" else whole)


def _place_host(options: Options, words: list[str]) -> None:
    for word in words:
        if word.startswith("-I") and word != "-I":
            options.include_dirs.append(_absolute(word[2:]))
        else:
            options.host.append(word)
