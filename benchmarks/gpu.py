"""The CUDA backend on a real GPU, beside CuPy and plain nvcc. It needs CuPy.

python benchmarks/gpu.py
"""

import importlib.util
import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import numpy as np
import smemlab
from smemlab.compiler import find_compiler
from workloads import KERNELS, SUITES, WORKLOADS, Workload

CLASSIC = KERNELS / "classic.cu"
SMALL = """
extern "C" __global__ void add(const float *a, float *b, int n) {
    if (threadIdx.x < n) b[threadIdx.x] += a[threadIdx.x];
}"""
LAUNCHES = 5000
REPEATS = 100
RULE = "\n|---|---|---|---|"


def per_launch(launch: Callable[[], object]) -> float:
    launch()
    return min(timeit.repeat(launch, number=LAUNCHES, repeat=5)) / LAUNCHES


def launch_overheads() -> None:
    ours, theirs = smemlab.compile(SMALL)["add"][1, 32], cupy.RawKernel(SMALL, "add")
    a, b, n = cupy.ones(32, np.float32), cupy.zeros(32, np.float32), np.int32(32)
    stream = cupy.cuda.get_current_stream()
    baselines = {
        True: per_launch(lambda: (theirs((1,), (32,), (a, b, n)), stream.synchronize())),
        False: per_launch(lambda: theirs((1,), (32,), (a, b, n))),
    }
    libraries = {"CuPy": (a, b)}
    if importlib.util.find_spec("torch"):
        torch = importlib.import_module("torch")
        libraries["PyTorch"] = (torch.ones(32).cuda(), torch.zeros(32).cuda())
    print("| a warm launch | smemlab, µs | RawKernel, µs | ratio |" + RULE)
    for library, arrays in libraries.items():
        for wait, baseline in baselines.items():
            seconds = per_launch(partial(ours.run, *arrays, 32, backend="cuda", wait=wait))
            name = f"{library} arrays, {'waited for' if wait else 'only queued'}"
            print(row(name, seconds, baseline))


def built_by_smemlab(module: smemlab.Module, name: str) -> Any:
    entry = module[name]._entry
    loaded = cupy.cuda.Module()
    loaded.load(entry.unit.cubin())
    return loaded.get_function(entry.symbol)


def built_by_nvcc() -> Any:
    architecture = f"-arch=sm_{cupy.cuda.Device().compute_capability}"
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "kernels.cu"), Path(folder, "kernels.cubin")
        source.write_text(f'extern "C" {{\n{CLASSIC.read_text()}\n}}')
        nvcc = find_compiler("nvcc").path
        subprocess.run([nvcc, architecture, "-cubin", source, "-o", cubin], check=True)
        module = cupy.RawModule(path=str(cubin))
        module.compile()
    return module


def timed_by_cupy(kernel: Any, workload: Workload, arguments: tuple[Any, ...]) -> float:
    """A long fill goes first, so that the GPU never waits for Python between two events."""
    watches = [(cupy.cuda.Event(), cupy.cuda.Event()) for _ in range(REPEATS)]
    kernel(workload.grid, workload.block, arguments)
    filler = cupy.empty(1 << 30, np.uint8)
    for _ in range(10):
        filler.fill(0)
    for before, after in watches:
        before.record()
        kernel(workload.grid, workload.block, arguments)
        after.record()
    cupy.cuda.Device().synchronize()
    return float(statistics.median(cupy.cuda.get_elapsed_time(*pair) for pair in watches)) / 1000


def timed_by_smemlab(module: smemlab.Module, workload: Workload) -> float:
    inputs, output = workload.inputs(), np.zeros(workload.output_size, workload.dtype)
    launch = module[workload.name][workload.grid, workload.block]
    seconds = launch.time(*inputs, output, workload.n, backend="cuda", repeats=REPEATS)
    workload.verify(inputs, output)
    return seconds


def kernel_times() -> None:
    """Both builds are timed in one way. `launch.time` also restores the output between runs."""
    ours, theirs = smemlab.load(CLASSIC), built_by_nvcc()
    print("\n| kernel | our build, µs | nvcc's, µs | ratio | `launch.time`, µs |" + RULE + "---|")
    for workload in SUITES["classic"]:
        output = cupy.zeros(workload.output_size, workload.dtype)
        arguments = (*map(cupy.asarray, workload.inputs()), output, np.int32(workload.n))
        baseline = timed_by_cupy(theirs.get_function(workload.name), workload, arguments)
        seconds = timed_by_cupy(built_by_smemlab(ours, workload.name), workload, arguments)
        micros = timed_by_smemlab(ours, workload) * 1e6
        print(row(workload.name, seconds, baseline), f"{micros:.1f} |")


def bank_conflicts() -> None:
    workload, padded = WORKLOADS["transpose"], CLASSIC.read_text()
    print("\n| transpose | shared wavefronts | conflicts | µs |" + RULE)
    for tile in ("[TILE][TILE + 1]", "[TILE][TILE]"):
        module = smemlab.compile(padded.replace("[TILE][TILE + 1]", tile))
        [data] = workload.inputs()
        launch = module["transpose"][workload.grid, workload.block]
        profile = launch.profile(data, np.zeros_like(data), workload.n)
        wavefronts = profile.shared_loads.wavefronts + profile.shared_stores.wavefronts
        micros = timed_by_smemlab(module, workload) * 1e6
        print(f"| `tile{tile}` | {wavefronts:,} | {profile.conflicts:,} | {micros:.1f} |")


def row(name: str, ours: float, theirs: float) -> str:
    return f"| {name} | {ours * 1e6:.1f} | {theirs * 1e6:.1f} | {ours / theirs:.2f} |"


if __name__ == "__main__":
    print(f"{smemlab.backends()['cuda']}; {find_compiler('nvcc')}; CuPy {cupy.__version__}\n")
    launch_overheads()
    kernel_times()
    bank_conflicts()
