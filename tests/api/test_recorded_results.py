"""Every correct kernel of the hazard corpus gives the bytes that an H100 gave."""

import cases
import pytest


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("build", ["optimized", "debug"])
@pytest.mark.parametrize("case", cases.CORRECT, ids=repr)
def test_recorded_bytes(case, build, workers):
    arguments = case.arguments()
    case.launch().run(*arguments, build=build, workers=workers, timeout=60)
    assert cases.hashes(arguments) == case.sha256


@pytest.mark.parametrize("level", cases.OTHER_LEVELS)
def test_the_other_simd_levels(level):
    cases.rerun_at(level, f"{__file__}::test_recorded_bytes")
