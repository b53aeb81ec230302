"""Every correct kernel of the hazard corpus gives the bytes that an H100 gave."""

import os
import subprocess
import sys
from pathlib import Path

import cases
import pytest
from smemlab import _core


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("build", ["optimized", "debug"])
@pytest.mark.parametrize("case", cases.CORRECT, ids=repr)
def test_recorded_bytes(case, build, workers):
    arguments = case.arguments()
    case.launch().run(*arguments, build=build, workers=workers, timeout=60)
    assert cases.hashes(arguments) == case.sha256


@pytest.mark.parametrize("level", sorted(set(_core.SIMD_LEVELS) - {_core.SIMD_LEVEL}))
def test_the_other_simd_levels(level):
    """The level is chosen at import, so each needs a process of its own."""
    command = [sys.executable, "-m", "pytest", "-q", f"{__file__}::test_recorded_bytes"]
    environment = os.environ | {"SMEMLAB_SIMD": level}
    root = Path(__file__).parents[2]
    result = subprocess.run(command, env=environment, cwd=root, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
