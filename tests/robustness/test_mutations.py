"""Damaged PTX ends in a result or in one of smemlab's errors, and in nothing else.

This goes through the public interface, and so reaches the wording of reports. fuzz/ digs deeper.
"""

import contextlib
import random
import re
from pathlib import Path

import numpy as np
import pytest
import smemlab

DATA = Path(__file__).parents[1] / "data"
FINDS = sorted(DATA.glob("fuzz/*.ptx"))
SEEDS = ["scan_in_place", "block_sum_guarded", "last_block_done", "local_array_overrun"]
MUTANTS = 60
EDGES = ["0", "1", "-1", "31", "33", "1024", "65536", "2147483647", "4294967296"]


def mutate(ptx, rng):
    lines = ptx.split("\n")
    at = rng.randrange(len(lines))
    change = rng.choice(["copy", "drop", r"%[a-z]+\d+", r"\$L__BB\w+", r"\.\w+", r"\b\d+\b"])
    if change == "copy":
        lines.insert(at, rng.choice(lines))
    elif change == "drop":
        del lines[at]
    elif words := list(re.finditer(change, ptx)):
        old = rng.choice(words)
        new = rng.choice(EDGES) if old[0].isdigit() else rng.choice(words)[0]
        return ptx[: old.start()] + new + ptx[old.end() :]
    return "\n".join(lines)


def launch_in_every_way(path):
    """Returns how many of the ways ran to their end."""
    finished = 0
    with contextlib.suppress(smemlab.Error):
        module = smemlab.load(path)
        for name in module.kernels[:1]:
            parameters = module[name].parameters
            for mode in ("check", "profile", "run"):
                args = [np.ones(4096, np.int32) if "64" in p.type else 48 for p in parameters]
                with contextlib.suppress(smemlab.Error):
                    str(getattr(module[name][2, 64, 1024], mode)(*args, timeout=0.05, workers=1))
                    finished += 1
    return finished


@pytest.mark.parametrize("build", ["optimized", "debug"])
@pytest.mark.parametrize("seed", SEEDS)
def test_mutants(seed, build, tmp_path):
    original = smemlab.load(DATA / "hazards" / f"{seed}.cu").ptx(build).partition(".section")[0]
    rng = random.Random(seed + build)
    finished = 0
    for number in range(MUTANTS):
        path = tmp_path / f"{number}.ptx"
        path.write_text(mutate(mutate(original, rng), rng))
        finished += bool(launch_in_every_way(path))
    assert finished > MUTANTS / 10, "so few mutants run that the engine is hardly tried"


@pytest.mark.parametrize("path", FINDS, ids=lambda path: path.stem)
def test_what_the_fuzzer_has_found(path):
    """A find's first line says how it must end: `// runs`, or `// refused`."""
    expected = path.read_bytes().split()[1]
    assert (b"runs" if launch_in_every_way(path) else b"refused") == expected.rstrip(b":")
