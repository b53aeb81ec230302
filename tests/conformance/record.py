"""Records the conformance suite on an H100: `cd tests && python -m conformance.record`.

It goes through nvcc and CuPy, so that no fault of the package can reach both sides of a test.
"""

import argparse
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from conformance import instructions, programs, recording
from conformance.forms import THREADS
from conformance.operands import CASES

STACK_BYTES = 8192  # for recursion in the debug build


def assemble(name, text, options=()):
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, name), Path(folder, "out.cubin")
        source.write_text(text)
        command = ["nvcc", "-cubin", "-arch=sm_90", "-w", f"-I{programs.KERNELS}", *options]
        subprocess.run([*command, source, "-o", cubin], check=True)
        return cubin.read_bytes()


def launch(cubin, kernel, shape, arguments):
    """Returns the second argument as the kernel leaves it."""
    import cupy

    cupy.cuda.runtime.deviceSetLimit(cupy.cuda.runtime.cudaLimitStackSize, STACK_BYTES)
    module = cupy.cuda.function.Module()
    module.load(cubin)
    arrays = tuple(map(cupy.asarray, arguments))
    module.get_function(kernel)((shape[0],), (shape[1],), arrays)
    return arrays[1].get()


def run_batch(batch, cubin):
    array = launch(cubin, "forms", (CASES // THREADS, THREADS), batch.arguments())
    return {form.name: row for form, row in batch.results(array)}


def run_program(program, build, cubin):
    kernels = sorted({name.decode() for name in re.findall(rb"\0\.text\.([a-z]\w*)", cubin)})
    return {
        program.key(kernel, build): launch(
            cubin, kernel, program.shape(kernel), programs.arguments()
        )
        for kernel in kernels
        if f".nv.constant0.{kernel}\0".encode() in cubin  # only kernels have parameters
    }


def measure():
    """Yields dictionaries from a name to its results."""
    builds = [(program, build) for program in programs.PROGRAMS for build in programs.BUILDS]
    with ThreadPoolExecutor() as pool:
        sources = pool.map(
            lambda job: assemble("k.cu", job[0].source, [*job[0].options, programs.BUILDS[job[1]]]),
            builds,
        )
        batches = pool.map(lambda batch: assemble("k.ptx", batch.ptx()), instructions.batches())
        for batch, cubin in zip(instructions.batches(), batches, strict=True):
            yield run_batch(batch, cubin)
        for (program, build), cubin in zip(builds, sources, strict=True):
            yield run_program(program, build, cubin)


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all-values", metavar="FILE.npz", help="also keep what was digested")
    options = parser.parse_args()
    results = {name: row for some in measure() for name, row in some.items()}
    card = output_of(
        "nvidia-smi", "--id=0", "--query-gpu=name,driver_version", "--format=csv,noheader"
    )
    nvcc = re.search(r"V([\d.]+)", output_of("nvcc", "--version"))[1]
    recording.save(results, f"{card}, nvcc {nvcc}")
    if options.all_values:
        np.savez_compressed(options.all_values, **results)
    print(f"recorded {len(results)} results on {card}")


if __name__ == "__main__":
    main()
