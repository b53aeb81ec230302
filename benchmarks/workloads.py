"""The launches that are timed, and what NumPy says that each should give.

Every kernel takes its input arrays, one zeroed output array and `n`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

KERNELS = Path(__file__).parent / "kernels"
K, M = 1 << 10, 1 << 20


@dataclass(frozen=True)
class Workload:
    name: str
    n: int
    grid: tuple[int, ...]
    block: tuple[int, ...]
    dtype: type
    input_sizes: tuple[int, ...]
    output_size: int
    reference: Callable[..., np.ndarray]  # of n and the inputs
    tolerance: float = 0  # as a share of the largest value

    @property
    def suite(self) -> str:
        return next(name for name, suite in SUITES.items() if self.name in {w.name for w in suite})

    def inputs(self) -> list[np.ndarray]:
        return [
            np.random.RandomState(seed)
            .randint(0, 100, size, np.int32)
            .astype(self.dtype, copy=False)
            for seed, size in enumerate(self.input_sizes)
        ]

    def verify(self, inputs: list[np.ndarray], output: np.ndarray) -> None:
        expected = self.reference(self.n, *inputs).ravel()
        slack = self.tolerance * np.abs(expected).max()
        np.testing.assert_allclose(output, expected, rtol=0, atol=slack, err_msg=self.name)

    def scaled(self, factor: float) -> "Workload":
        """With `factor` times the blocks. Only for those in SCALABLE."""
        if factor == 1:
            return self
        n, blocks, outputs = (round(x * factor) for x in (self.n, self.grid[0], self.output_size))
        return replace(self, n=n, grid=(blocks,), input_sizes=(n,), output_size=outputs)


def transposed(n, a):
    return a.reshape(n, n).T


def product(n, a, b):
    return a.reshape(n, n).astype(float) @ b.reshape(n, n)


def block_sums(n, a):
    return a.reshape(-1, 256).sum(axis=1)


def block_scans(n, a):
    return a.reshape(-1, 256).cumsum(axis=1)


def window_sums(n, a):
    return np.convolve(a, np.ones(7), "same")


def counts(n, a):
    return np.bincount(a, minlength=256)


def sorted_blocks(n, a):
    return np.sort(a.reshape(-1, 256), axis=1)


def forces(n, x):
    places, which, bodies = np.unique(x.astype(float), return_inverse=True, return_counts=True)
    d = places - places[:, None]
    return (d / (d * d + 1) ** 1.5 @ bodies)[which]


def box_means(n, a):
    return sliding_window_view(np.pad(a.reshape(n, n), 2), (5, 5)).mean(axis=(2, 3))


def centered(n, a):
    rows = a.reshape(-1, 1024)
    return rows - rows.mean(axis=1, keepdims=True)


def row_products(n, a, x):
    return a.reshape(-1, n) @ x


def collatz_gaps(n, a):
    x = a.reshape(-1, 256).astype(np.int64) * 256 + np.arange(1, 257)
    steps = np.zeros_like(x)
    while (going := x != 1).any():
        x = np.where(going, np.where(x & 1, 3 * x + 1, x >> 1), x)
        steps += going
    return steps.max(axis=1, keepdims=True) - steps


f32, i32 = np.float32, np.int32
SUITES = {
    "classic": [
        Workload("transpose", 2048, (64, 64), (32, 8), f32, (4 * M,), 4 * M, transposed),
        Workload("matmul", 512, (32, 32), (16, 16), f32, (256 * K,) * 2, 256 * K, product),
        Workload("reduce", 4 * M, (16 * K,), (256,), f32, (4 * M,), 16 * K, block_sums),
        Workload("scan", 2 * M, (8 * K,), (256,), i32, (2 * M,), 2 * M, block_scans),
        Workload("stencil", 4 * M, (16 * K,), (256,), f32, (4 * M,), 4 * M, window_sums),
        Workload("histogram", 4 * M, (64,), (256,), i32, (4 * M,), 256, counts),
        Workload("bitonic", 512 * K, (2 * K,), (256,), i32, (512 * K,), 512 * K, sorted_blocks),
        Workload("nbody", 8 * K, (32,), (256,), f32, (8 * K,), 8 * K, forces, 1e-4),
    ],
    "varied": [
        Workload("halo", 1024, (64, 64), (16, 16), f32, (M,), M, box_means, 1e-6),
        Workload("center", 4 * M, (4 * K,), (1024,), f32, (4 * M,), 4 * M, centered, 1e-6),
        Workload("matvec", 256, (16 * K,), (64,), f32, (4 * M, 256), 16 * K, row_products),
        Workload("warpsum", 4 * M, (16 * K,), (256,), f32, (4 * M,), 16 * K, block_sums),
        Workload("collatz", 128 * K, (512,), (256,), i32, (128 * K,), 128 * K, collatz_gaps),
        Workload("sgemm", 512, (8, 8), (256, 1), f32, (256 * K,) * 2, 256 * K, product),
    ],
}
WORKLOADS = {workload.name: workload for suite in SUITES.values() for workload in suite}
SCALABLE = ["reduce", "scan", "stencil", "bitonic"]  # whose work is in proportion to n
