"""The kernels that many tests share: the hazard corpus, and the benchmarks' workloads."""

import functools
import hashlib
import json
import os
import pickle
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import smemlab
from smemlab import _core
from smemlab.image import Memo

DATA = Path(__file__).parent / "data"
ROOT = Path(__file__).parents[1]
WORKLOAD_FILE = ROOT / "benchmarks" / "kernels" / "classic.cu"
OTHER_LEVELS = sorted(set(_core.SIMD_LEVELS) - {_core.SIMD_LEVEL})


@functools.cache
def module_at(path):
    return smemlab.load(path)


def without(launch, *optimisations):
    """The same launch with some of _core.OPTIMISATIONS off. The one given is left as it is."""
    copy = pickle.loads(pickle.dumps(launch))
    entry = copy.kernel._entry
    entry.programs = Memo(lambda build: entry.lower(build, optimisations))
    return copy


def rerun_at(level, *tests):
    """The SIMD level is chosen at import, so each needs a process of its own."""
    command = [sys.executable, "-m", "pytest", "-q", *tests]
    environment = os.environ | {"SMEMLAB_SIMD": level}
    result = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def outline(report):
    return [(f.kind, f.severity, f.variable, f.lines) for f in report.findings]


def make_argument(index, spec):
    if "scalar" in spec:
        return np.dtype(spec["scalar"]).type(spec["value"])
    fills = {
        "zeros": np.zeros,
        "arange": np.arange,
        "random": lambda size: np.random.RandomState(index).randint(0, 100, size),
    }
    return fills[spec["fill"]](spec["size"]).astype(spec["array"])


def hashes(arguments):
    """One for each array, as `Case.sha256` has them."""
    return [hashlib.sha256(a.tobytes()).hexdigest() for a in arguments if isinstance(a, np.ndarray)]


@dataclass(frozen=True, repr=False)
class Case:
    """One launch. tests/data/hazards/README.md describes the fields."""

    name: str
    path: Path
    kernel: str
    grid: tuple
    block: tuple
    args: list
    shared: int = 0
    expect: dict | None = None
    allow: list = field(default_factory=list)
    sha256: list | None = None

    def __repr__(self):
        return self.name

    def arguments(self):
        return [make_argument(index, spec) for index, spec in enumerate(self.args)]

    def launch(self, module=None):
        module = module_at(self.path) if module is None else module
        return module[self.kernel][self.grid, self.block, self.shared]


def hazard(record):
    return Case(
        path=DATA / "hazards" / record["file"],
        grid=tuple(record["grid"]),
        block=tuple(record["block"]),
        sha256=record.get("sha256"),
        **{key: record[key] for key in ("name", "kernel", "args", "shared", "expect", "allow")},
    )


def workload(kernel, n, grid, block, inputs, output, dtype):
    return Case(
        name=kernel,
        path=WORKLOAD_FILE,
        kernel=kernel,
        grid=grid,
        block=block,
        args=[
            *({"array": dtype, "size": size, "fill": "random"} for size in inputs),
            {"array": dtype, "size": output, "fill": "zeros"},
            {"scalar": "int32", "value": n},
        ],
    )


HAZARDS = [hazard(record) for record in json.loads((DATA / "hazards/cases.json").read_text())]
CORRECT = [case for case in HAZARDS if case.expect is None]
BUGGY = [case for case in HAZARDS if case.expect is not None]

# The benchmarks' kernels, on a few blocks each.
WORKLOADS = [
    workload("transpose", 64, (2, 2), (32, 8), [4096], 4096, "float32"),
    workload("matmul", 32, (2, 2), (16, 16), [1024, 1024], 1024, "float32"),
    workload("reduce", 1024, 4, 256, [1024], 4, "float32"),
    workload("scan", 1024, 4, 256, [1024], 1024, "int32"),
    workload("stencil", 1024, 4, 256, [1024], 1024, "float32"),
    workload("histogram", 4096, 4, 256, [4096], 256, "int32"),
    workload("bitonic", 1024, 4, 256, [1024], 1024, "int32"),
    workload("nbody", 512, 2, 256, [512], 512, "float32"),
]

BY_NAME = {case.name: case for case in HAZARDS + WORKLOADS}
