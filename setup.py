"""Builds the C core. Everything else about the package is in pyproject.toml."""

import os
import platform
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CSRC = Path("csrc")

# Results must not depend on the CPU, so the compiler may not fuse a multiply and an add.
FLAGS = [
    "-std=c11", "-D_GNU_SOURCE", "-O2", "-g0", "-ffp-contract=off", "-fno-math-errno",
    "-fno-trapping-math", "-fno-strict-aliasing", "-fvisibility=hidden", "-fopenmp",
    "-Wall", "-Wextra", "-Wshadow", "-Wno-psabi",
]  # fmt: skip

# csrc/support/simd.c tests for the same features.
AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, *(f"-mavx512{part}" for part in ("f", "bw", "dq", "vl", "cd"))]
SIMD_LEVELS: dict[str, list[str]] = {"baseline": []}
if platform.machine() in ("x86_64", "AMD64"):
    SIMD_LEVELS |= {"avx2": AVX2, "avx512": [*AVX512, "-mprefer-vector-width=512"]}


class BuildCore(build_ext):
    """Compiles in parallel, and each *.simd.c once for every SIMD level."""

    def build_extension(self, ext: Extension) -> None:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(lambda job: self.compile(*job), self.jobs(ext)))
        self.compiler.link_shared_object(
            objects, self.get_ext_fullpath(ext.name), libraries=["m"], extra_postargs=["-fopenmp"]
        )

    def jobs(self, ext: Extension) -> list[tuple[str, str, list[str]]]:
        jobs = []
        for source in map(str, ext.sources):
            if source.endswith(".simd.c"):
                for level, flags in SIMD_LEVELS.items():
                    jobs.append((source, level, ["-O3", f"-DSIMD_LEVEL={level}", *flags]))
            elif source.endswith("binding/module.c"):
                jobs.append((source, "", [f"-DBINDINGS(X)={bindings()}"]))
            else:
                jobs.append((source, "", []))
        return jobs

    def compile(self, source: str, folder: str, flags: list[str]) -> str:
        [built] = self.compiler.compile(
            [source],
            output_dir=str(Path(self.build_temp, folder)),
            include_dirs=[str(CSRC)],
            extra_postargs=[*FLAGS, "-isystem", numpy.get_include(), *flags],
        )
        return str(built)


def bindings() -> str:
    files = sorted(CSRC.glob("binding/*.c"))
    return " ".join(f"X({f.stem})" for f in files if f"int bind_{f.stem}(" in f.read_text())


sources = sorted(str(path) for path in CSRC.rglob("*.c") if path.parts[1] != "runtime")
setup(ext_modules=[Extension("smemlab._core", sources)], cmdclass={"build_ext": BuildCore})
