"""The engine's short cuts against NumPy, where they apply in some blocks and not in others."""

import numpy as np
import pytest
import smemlab

INDICES = [
    "i / n", "i % n", "i & 31", "i >> 5", "i ^ 1", "b << 10 | t", "(b & 7) * 16 + (t & 15)",
    "i / n * n + (i + 1) % n", "min(i, n)", "(i * i) >> 3", "t * b", "(i * 40503) ^ (i >> 4)",
]  # fmt: skip
SOURCE = """
#include <initializer_list>

template <class T> __global__ void indices(T *out, T n) {
    T t = threadIdx.x, b = blockIdx.x, i = b * blockDim.x + t, all = gridDim.x * blockDim.x;
    if (t / 32 % 3 == b % 4) return;
    for (T index : {INDICES}) out[i] = index, out += all;
}

__global__ void swap_ends(const int4 *in, int4 *out, int stride, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int4 v = in[i * stride % n];
    out[n - 1 - i] = make_int4(v.w, v.y, v.z, v.x);
}

__global__ void tickets(unsigned *counter, float *sum, unsigned *taken) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i % 3) taken[i] = atomicAdd(counter, taken[i]);
    atomicAdd(sum, 1.0f);
}
""".replace("INDICES", ", ".join(INDICES))

each_block_size = pytest.mark.parametrize("threads", [32, 100, 256, 356, 1024])


@pytest.fixture(scope="module")
def module():
    return smemlab.compile(SOURCE)


@each_block_size
@pytest.mark.parametrize("build", ["optimized", "debug"])
@pytest.mark.parametrize(("name", "dtype"), [("unsigned", "u4"), ("unsigned long long", "u8")])
def test_indices_that_differ_from_block_to_block(module, name, dtype, build, threads):
    i = np.arange(40 * threads, dtype=dtype)
    b, t = np.divmod(i, threads)
    for n in (1000, 64, 7):
        out = np.zeros((len(INDICES), i.size), dtype)
        module[f"indices<{name}>"][40, threads].run(out, n, build=build)
        names = {"i": i, "b": b, "t": t, "n": n, "min": np.minimum}
        stays = t // 32 % 3 != b % 4
        expected = [eval(index.replace("/", "//"), names) * stays for index in INDICES]
        np.testing.assert_array_equal(out, expected)


@each_block_size
@pytest.mark.parametrize("stride", [0, 1, 7])
def test_vectors_of_four_words(module, stride, threads):
    n = 3 * threads - 5
    given = np.arange(4 * n, dtype=np.int32).reshape(n, 4)
    out = np.zeros_like(given)
    module["swap_ends"][3, threads].run(given, out, stride, n)
    np.testing.assert_array_equal(out[::-1], given[np.arange(n) * stride % n][:, [3, 1, 2, 0]])


@each_block_size
def test_atomics_on_one_word(module, threads):
    counter, total = np.zeros(1, np.uint32), np.zeros(1, np.float32)
    taken = np.full(300 * threads, 2, np.uint32)
    module["tickets"][300, threads].run(counter, total, taken, workers=4)
    takers = np.arange(taken.size) % 3 != 0
    assert (counter[0], total[0]) == (2 * takers.sum(), taken.size)
    np.testing.assert_array_equal(np.sort(taken[takers]), 2 * np.arange(takers.sum()))
