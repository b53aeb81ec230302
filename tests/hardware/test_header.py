"""smemlab.h, in the emulator and as an ordinary header."""

import re
import subprocess

import numpy as np
import pytest
import smemlab
from smemlab.compiler import find_compiler

SOURCE = """#include <smemlab.h>
struct __align__(128) Line { char bytes[128]; };

extern "C" __global__ void offsets(unsigned *out, int n) {
    smem_arena arena = smem_dynamic();
    char *flags = SMEM_ALLOC(&arena, char, n);
    double *sums = SMEM_ALLOC(&arena, double, 3);
    short *pairs = SMEM_ALLOC(&arena, short, 1);
    float4 *vectors = SMEM_ALLOC(&arena, float4, 1);
    __shared__ int fixed;
    Line *line = SMEM_ALLOC(&arena, Line, 1);
    void *all[] = {&fixed, flags, sums, pairs, vectors, line};
    for (int i = 0; i < 6; i++) out[i] = __cvta_generic_to_shared(all[i]);
}

extern "C" __global__ void neighbours(int *out, int last) {
    smem_arena arena = smem_dynamic();
    int *keys = SMEM_ALLOC(&arena, int, 32), *values = SMEM_ALLOC(&arena, int, 32);
    int t = threadIdx.x;
    keys[t] = t, values[t] = -t;
    __syncthreads();
    out[t] = keys[last - t] + values[t];
}

extern "C" __global__ void strided(float *out, int stride) {
    __shared__ float cells[1024];
    SMEM_BANK_CHECK(cells, threadIdx.x * stride) = threadIdx.x;
    out[threadIdx.x] = cells[threadIdx.x * stride];
}

static_assert(SMEM_EXTEND(SMEM_EXTEND(0, char, 13), double, 32) == 16 + 256, "");
"""


@pytest.fixture(scope="module")
def module():
    return smemlab.compile(SOURCE)


@pytest.mark.parametrize("build", ["optimized", "debug"])
def test_pieces_are_aligned_for_their_types(module, build):
    out = np.zeros(6, np.uint32)
    module["offsets"][1, 1, 512].run(out, 13, build=build)
    assert (out - 1024).tolist() == [0, 16, 32, 56, 64, 128]


def test_pieces_that_fit_are_clean(module):
    out = np.zeros(32, np.int32)
    assert not module["neighbours"][1, 32, 256].check(out, 31).findings
    assert out.tolist() == [31 - 2 * t for t in range(32)]


def test_an_overrun_into_the_next_piece_is_named(module):
    [finding] = module["neighbours"][1, 32, 256].check(np.zeros(32, np.int32), 32).findings
    assert (finding.kind, finding.variable) == ("out-of-bounds", "keys")
    assert 22 in finding.lines


def test_an_arena_that_is_too_small(module):
    report = module["neighbours"][1, 32, 200].check(np.zeros(32, np.int32), 31)
    assert {(finding.kind, finding.variable) for finding in report.findings} == {
        ("out-of-bounds", "values")
    }
    assert "256" in str(report)


def test_a_watched_access_warns_of_its_conflicts(module):
    launch, out = module["strided"][1, 32], np.zeros(32, np.float32)
    assert not launch.check(out, 3).findings
    assert out.tolist() == list(range(32))
    [finding] = launch.check(out, 8).findings
    assert (finding.kind, finding.severity, list(finding.lines)) == (
        "bank-conflict",
        "warning",
        [27],
    )


def test_it_costs_nothing_on_a_gpu(tmp_path):
    """Plain nvcc gives the instructions that it gives for the same pointers worked out by hand."""
    compiler = find_compiler()
    if compiler.kind != "nvcc":
        pytest.skip("needs nvcc")
    (tmp_path / "both.cu").write_text("""#include <smemlab.h>
    extern "C" __global__ void carved(double *out) {
        smem_arena arena = smem_dynamic();
        char *flags = SMEM_ALLOC(&arena, char, 13);
        double *sums = SMEM_ALLOC(&arena, double, 32);
        *out = SMEM_BANK_CHECK(sums, threadIdx.x) + flags[1];
    }
    extern "C" __global__ void by_hand(double *out) {
        extern __shared__ __align__(16) char flags[];
        *out = ((double *)(flags + 16))[threadIdx.x] + flags[1];
    }""")
    subprocess.run(
        [compiler.path, "-ptx", "-I", smemlab.get_include(), "both.cu"], cwd=tmp_path, check=True
    )
    _, carved, by_hand = (tmp_path / "both.ptx").read_text().split(".entry")
    opcodes = re.compile(r"^\t([a-z][\w.]*)", re.MULTILINE)
    assert opcodes.findall(carved) == opcodes.findall(by_hand) != []
