"""`smemlab info`: what this installation can do, and how to get what it lacks."""

from __future__ import annotations

import argparse
import platform
import textwrap

import numpy as np

import smemlab
from smemlab import _core
from smemlab.compiler import cache_bytes, cache_directory, find_compiler

_LABEL_WIDTH = 10


def main(argv: list[str]) -> int:
    argparse.ArgumentParser(
        prog="smemlab info",
        description="Shows what this installation can do, and how to get what it lacks.",
    ).parse_args(argv)
    rows = {
        "smemlab": _versions(),
        "compiler": _compiler(),
        "SIMD": f"{_core.SIMD_LEVEL} (SMEMLAB_SIMD chooses among {', '.join(_core.SIMD_LEVELS)})",
        "workers": _workers(),
        "GPU": str(smemlab.backends()["cuda"]),
        "cache": f"{cache_directory()} ({cache_bytes() / 1e6:.1f} MB; SMEMLAB_CACHE_DIR moves it)",
    }
    for label, text in rows.items():
        print(label.ljust(_LABEL_WIDTH) + textwrap.indent(text, " " * _LABEL_WIDTH).lstrip())
    return 0


def _versions() -> str:
    return (
        f"{smemlab.__version__} (Python {platform.python_version()}, NumPy {np.__version__}, "
        f"{platform.system()} {platform.machine()})"
    )


def _compiler() -> str:
    try:
        compiler = find_compiler()
    except smemlab.CompileError as error:
        return str(error)
    return f"{compiler} ({compiler.origin}: {compiler.path})"


def _workers() -> str:
    if _core.OPENMP:
        return f"{_core.default_workers()} (workers= or OMP_NUM_THREADS sets it)"
    return "1: built without OpenMP. Reinstall with a C compiler that has it to use every core"
