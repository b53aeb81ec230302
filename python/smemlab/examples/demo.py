"""A short tour: run a kernel, find the bug in another, and run a whole program."""

from pathlib import Path

import numpy as np

import smemlab

HERE = Path(__file__).parent


def multiply_matrices(n: int = 256) -> None:
    print("1. A tiled matrix product, run on NumPy arrays (matmul.cu)\n")
    a, b = np.random.default_rng(0).random((2, n, n), np.float32)
    c = np.zeros_like(a)
    launch = smemlab.load(HERE / "matmul.cu")["matmul"][(n // 16, n // 16), (16, 16)]
    seconds = launch.time(a, b, c, n)
    np.testing.assert_allclose(c, a @ b, rtol=1e-5)
    print(f"{n * n:,} threads took {seconds * 1000:.1f} ms, and the result matches NumPy.\n")


def find_a_bug(n: int = 64) -> None:
    print("2. A kernel with a barrier missing (reverse.cu)\n")
    data = np.arange(n, dtype=np.int32)
    buggy = smemlab.load(HERE / "reverse.cu")["reverse"]
    print(buggy[1, n, data.nbytes].check(data.copy(), n))

    print("\n3. The same kernel with the barrier\n")
    fixed = smemlab.load(HERE / "reverse.cu", defines={"FIXED": 1})["reverse"]
    print(fixed[1, n, data.nbytes].check(data, n))
    np.testing.assert_array_equal(data, np.arange(n)[::-1])
    print("The array is reversed.\n")


def run_a_program() -> None:
    print("4. A whole program, as `smemlab run histogram.cu` runs it\n")
    result = smemlab.run_program(HERE / "histogram.cu")
    print(result.stdout, result.report, sep="")
    if result.status != "ok":
        raise SystemExit(f"the program's status is {result.status!r}\n{result.stderr}")


if __name__ == "__main__":
    multiply_matrices()
    find_a_bug()
    run_a_program()
