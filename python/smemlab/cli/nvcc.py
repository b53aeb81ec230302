"""`smemlab nvcc`: stand in for nvcc in a Makefile."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

from smemlab.compiler import find_compiler
from smemlab.errors import ArgumentError, CompileError
from smemlab.programs.building import Builder, Compiled
from smemlab.programs.command import run_in_foreground
from smemlab.programs.invocation import Invocation
from smemlab.programs.packages import MARKER_HEADER
from smemlab.programs.settings import Settings

_HELP = """\
usage: smemlab nvcc ARGS

Takes nvcc's arguments and makes the same files, but the executable runs on the emulator:

    make NVCC="smemlab nvcc"
    SMEMLAB_OPTIONS="--check-blocks 8" ./lab

SMEMLAB_OPTIONS takes the options of `smemlab run`. Its --device, not -arch, sets the target."""

_QUESTIONS = ("--version", "-V", "--list-gpu-arch", "--list-gpu-code", "-arch-ls", "-code-ls")
_SUFFIXES = {"object": ".o", "ptx": ".ptx", "cubin": ".cubin"}
_DEFAULT_NAMES = {"archive": "a.a", "device-link": "a_dlink.o"}


def main(argv: list[str]) -> int:
    if not argv or "--help" in argv or "-h" in argv:
        print(_HELP)
        return 0
    if question := next((word for word in argv if word in _QUESTIONS), None):
        print(find_compiler().ask(question), end="")
        return 0
    settings = Settings.from_environment()
    invocation = Invocation.parse(argv)
    goal = invocation.goal
    if goal in _SUFFIXES and invocation.output and len(invocation.sources) > 1:
        raise ArgumentError("-o names one file, but there are several sources to compile")
    builder = Builder(
        invocation, device=settings.device, checkable=goal not in ("ptx", "cubin", "dependencies")
    )
    for warning in builder.warnings:
        print(warning, file=sys.stderr)

    output = invocation.output or invocation.output_directory / _DEFAULT_NAMES.get(goal, "a.out")
    if goal in _SUFFIXES:
        for compiled in builder.compiled:
            _write_one(builder, compiled)
    elif goal == "dependencies":
        _list_dependencies(builder)
    elif goal == "device-link":
        builder.write_empty_object(output)  # device code is linked as the program starts
    elif goal == "archive":
        _write_archive(builder, output)
    elif goal == "shared":
        builder.write_library(output)
    else:
        builder.write_executable(output)
    if goal == "run":
        return run_in_foreground(output.absolute(), [str(output)], settings)
    return 0


def _write_one(builder: Builder, compiled: Compiled) -> None:
    invocation = builder.invocation
    name = compiled.source.with_suffix(_SUFFIXES[invocation.goal]).name
    output = invocation.output or invocation.output_directory / name
    if invocation.goal == "object":
        builder.write_object(compiled, output)
    else:
        unit = compiled.unit
        output.write_bytes(unit.build().ptx if invocation.goal == "ptx" else unit.cubin())
    if invocation.writes_dependencies:
        rule = _rule(compiled, invocation.dependency_target or str(output))
        (invocation.dependency_file or output.with_suffix(".d")).write_text(rule, encoding="utf-8")


def _list_dependencies(builder: Builder) -> None:
    invocation = builder.invocation
    rules = "".join(
        _rule(each, invocation.dependency_target or each.source.with_suffix(".o").name)
        for each in builder.compiled
    )
    if file := invocation.dependency_file or invocation.output:
        file.write_text(rules, encoding="utf-8")
    else:
        print(rules, end="")


def _rule(compiled: Compiled, target: str) -> str:
    """For make: the target needs the source and the user's own headers."""
    paths = (path for path in compiled.unit.build().sources if path != str(MARKER_HEADER))
    quoted = (path.replace("$", "$$").replace("#", "\\#").replace(" ", "\\ ") for path in paths)
    return f"{target}: {' '.join(quoted)}\n"


def _write_archive(builder: Builder, output: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="smemlab-") as folder:
        members = [word for word in builder.invocation.link_inputs if not word.startswith("-")]
        for number, compiled in enumerate(builder.compiled):
            members.append(f"{folder}/{number}-{compiled.source.stem}.o")
            builder.write_object(compiled, Path(members[-1]))
        output.unlink(missing_ok=True)
        if subprocess.run(["ar", "rcs", output.absolute(), *members], check=False).returncode:
            raise CompileError(f"ar could not write {output}")
