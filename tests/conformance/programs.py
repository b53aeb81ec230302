"""The CUDA sources that the conformance suite runs. Every kernel takes `(in, out)`."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from conformance import formulas, generated
from conformance.operands import noise

KERNELS = Path(__file__).parent / "kernels"
BUILDS = {"optimized": "-lineinfo", "debug": "-G"}
WORDS = 1 << 14
SEEDS = range(28)


@dataclass(frozen=True)
class Program:
    name: str
    source: str
    options: tuple[str, ...] = ()
    exact: bool = True  # or its results are floats that depend on .approx instructions

    def key(self, kernel, build):
        return f"{self.name}.cu {kernel} {build}"

    def shape(self, kernel):
        """The grid and the block."""
        seed = re.fullmatch(r"seed(\d+)", kernel)
        return (3, generated.block_size(int(seed[1]))) if seed else (2, 128)


def arguments():
    return noise("words", WORDS, "<u4"), np.zeros(WORDS, np.uint32)


def from_file(name, **details):
    return Program(name, (KERNELS / f"{name}.cu").read_text(), **details)


GENERATED = Program("generated", generated.source(SEEDS))
MATHS = from_file("maths", exact=False)
PROGRAMS = [
    GENERATED,
    Program("formulas", formulas.source(range(24))),
    MATHS,
    Program("fast_maths", MATHS.source, ("--use_fast_math",), exact=False),
    *map(
        from_file,
        [
            "control",
            "intrinsics",
            "contraction",
            "halves",
            "asynchronous",
            "matrices",
            "heap",
            "cub",
        ],
    ),
]
