"""No optimisation changes a result, a finding or a count, at any SIMD level."""

import functools

import cases
import pytest
from smemlab import _core

KERNELS = cases.HAZARDS + cases.WORKLOADS


def observed(case, launch):
    seen = {"findings": cases.outline(launch.check(*case.arguments(), timeout=60))}
    if case.expect is None:  # what a buggy kernel computes may follow the order of its warps
        for build in ("optimized", "debug"):
            arguments = case.arguments()
            launch.run(*arguments, build=build, timeout=60)
            seen[build] = cases.hashes(arguments)
        if "spin" not in case.name:  # and so does the number of tries for a lock
            seen["counts"] = launch.profile(*case.arguments(), workers=1).to_dict()["lines"]
    return seen


@functools.cache
def as_usual(name):
    return observed(cases.BY_NAME[name], cases.BY_NAME[name].launch())


@pytest.mark.parametrize("case", KERNELS, ids=repr)
def test_switching_off_changes_nothing(case):
    for disabled in [*zip(_core.OPTIMISATIONS), _core.OPTIMISATIONS]:
        launch = cases.without(case.launch(), *disabled)
        assert observed(case, launch) == as_usual(case.name), disabled


@pytest.mark.parametrize("level", cases.OTHER_LEVELS)
def test_the_other_simd_levels(level):
    cases.rerun_at(level, f"{__file__}::test_switching_off_changes_nothing")
