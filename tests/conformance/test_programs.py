"""Whole kernels give what they gave on an H100, in both builds."""

import functools

import numpy as np
import pytest
import smemlab
from conformance import programs, recording
from smemlab import _core

# A few steps of the narrowest format in the kernel, or the error of __powf() and __sinf().
TOLERANCES = {
    "half_precision": 2**-10,
    "bfloat16_precision": 2**-7,
    "single_precision": 2**-19,
    "hyperbolic_tangent": 2**-11,
}


def kernels_of(program):
    keys = (name.split() for name in recording.names())
    return sorted({key[1] for key in keys if key[0] == f"{program.name}.cu"})


CASES = [
    pytest.param(program, kernel, id=f"{program.name}-{kernel}")
    for program in programs.PROGRAMS
    for kernel in kernels_of(program)
]


@functools.cache
def module(program):
    return smemlab.compile(program.source, include_dirs=[programs.KERNELS], options=program.options)


def assert_as_recorded(program, kernel, build, results):
    key = program.key(kernel, build)
    if program.exact:
        assert recording.digest(results) == recording.digests()[key]
        return
    tolerance = TOLERANCES.get(kernel, 2**-23)
    ours, recorded = results.view(np.float32), recording.values()[key].view(np.float32)
    np.testing.assert_allclose(ours, recorded, rtol=tolerance, atol=2**-20)


def run(program, kernel, build, **options):
    words, results = programs.arguments()
    module(program)[kernel][program.shape(kernel)].run(words, results, build=build, **options)
    return results


@pytest.mark.parametrize("program", programs.PROGRAMS, ids=lambda program: program.name)
def test_every_kernel_is_recorded(program):
    assert kernels_of(program) == sorted(k for k in module(program).kernels if "::" not in k)


@pytest.mark.parametrize("build", programs.BUILDS)
@pytest.mark.parametrize(("program", "kernel"), CASES)
def test_matches_the_h100(program, kernel, build):
    assert_as_recorded(program, kernel, build, run(program, kernel, build, timeout=60))


@pytest.mark.parametrize(("program", "kernel"), CASES)
def test_the_order_of_warps_does_not_matter(program, kernel):
    results = run(program, kernel, "optimized", schedule=1, timeout=60)
    assert_as_recorded(program, kernel, "optimized", results)


@pytest.mark.parametrize(("program", "kernel"), CASES)
def test_a_checked_run_finds_nothing(program, kernel):
    words, results = programs.arguments()
    report = module(program)[kernel][program.shape(kernel)].check(words, results, timeout=60)
    assert not report.findings, report
    assert_as_recorded(program, kernel, "debug", results)


@pytest.mark.parametrize("build", programs.BUILDS)
@pytest.mark.parametrize("disabled", [*zip(_core.OPTIMISATIONS), _core.OPTIMISATIONS], ids="+".join)
def test_no_optimisation_changes_a_result(disabled, build, monkeypatch):
    program = programs.GENERATED
    for kernel in kernels_of(program):
        entry = module(program)[kernel]._entry
        monkeypatch.setitem(entry.programs, build, entry.lower(build, disabled))
        assert_as_recorded(program, kernel, build, run(program, kernel, build, timeout=60))
