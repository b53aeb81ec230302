"""What smemlab costs before a kernel does any work."""

import subprocess
import sys
import timeit

import numpy as np
import smemlab

SOURCE = "__global__ void add(float *x, float a) { x[threadIdx.x] += a; }"
LAUNCHES = 10_000


def small_launch(mode: str) -> float:
    method = getattr(smemlab.compile(SOURCE)["add"][1, 32], mode)
    x = np.zeros(32, np.float32)
    batches = timeit.repeat(lambda: method(x, 1.0), number=LAUNCHES, repeat=5)
    np.testing.assert_array_equal(x, LAUNCHES * len(batches))
    return min(batches) / LAUNCHES


def in_new_python(setup: str, statement: str) -> float:
    """The best of seven, each the first call in its process."""
    script = f"import timeit; print(timeit.timeit({statement!r}, {setup!r}, number=1))"
    return min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(7))


def overheads() -> dict[str, float]:
    imports, compile_it = "import numpy, smemlab", f"smemlab.compile({SOURCE!r})"
    return {
        "a small repeated `run`": small_launch("run"),
        "a small repeated `check`": small_launch("check"),
        "a cached `compile`, first in its process": in_new_python(imports, compile_it),
        "a cached `compile`, again": in_new_python(f"{imports}; {compile_it}", compile_it),
        "`import smemlab`, after NumPy": in_new_python("import numpy", "import smemlab"),
    }
