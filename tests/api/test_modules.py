"""Finding kernels and variables by name, and carrying them to other processes."""

import multiprocessing
import operator
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
import smemlab

SOURCE = """
struct Pair { int count; float weight; };
__constant__ float table[2][3] = {{1, 2, 3}, {4, 5, 6}};
__device__ int total;
__device__ Pair pair = {7, 0.5f};
__device__ const int fixed[2] = {1, 2};
__device__ int *where = &total;
namespace left { __device__ short depth; __global__ void twin(int *a) { *a = 1; } }
namespace right { __global__ void twin(int *a) { *a = 2; } }
namespace right { __global__ void only(int *a) { *a = 3; } }
namespace { __global__ void anonymous(int *a) { *a = 4; } }
extern "C" __global__ void plain(int *a) { int unused; *a = 5; }
__global__ void overloaded(int *a) { *a = 6; }
__global__ void overloaded(int *a, float) { *a = 7; }
template <class T, int N> __global__ void fill(T *a) { *a = N + total; }
template <class T> __device__ T helper(T x) { return x; }
__global__ void gather(int *a) {
    __shared__ int tile[2];
    static int calls;
    tile[*a & 1] = ++calls;
    *where += table[1][2] + pair.count + fixed[*a & 1] + left::depth + tile[*a & 1];
    *a = total;
}
int main() { fill<unsigned, 9><<<1, 1>>>(nullptr); }
"""


@pytest.fixture
def module():
    return smemlab.compile(SOURCE)


def result(kernel, *extra, **options):
    a = np.zeros(1, np.int32)
    kernel[1, 1].run(a, *extra, **options)
    return a[0]


class TestKernels:
    def test_are_listed_as_users_write_them(self, module):
        assert sorted(module.kernels) == [
            "anonymous",
            "fill<unsigned int, 9>",
            "gather",
            "left::twin",
            "overloaded(int*)",
            "overloaded(int*, float)",
            "plain",
            "right::only",
            "right::twin",
        ]

    @pytest.mark.parametrize(
        ("name", "value"),
        [
            ("left::twin", 1),
            ("::right::twin", 2),
            ("only", 3),
            ("anonymous", 4),
            ("plain", 5),
            ("overloaded(int *)", 6),
            ("_Z10overloadedPi", 6),
            ("fill", 9),
            ("fill<unsigned int,9>", 9),
        ],
    )
    def test_are_found_by_any_clear_name(self, module, name, value):
        assert result(module[name]) == result(module[name], build="debug") == value

    def test_a_template_is_instantiated_once_and_shares_the_variables(self, module):
        module.symbols["total"] = 100
        kernel = module["fill<int, 20>"]
        kernel.max_dynamic_shared_bytes = 64
        assert result(kernel) == 120
        assert module["fill<int,20>"].max_dynamic_shared_bytes == 64
        assert module.kernels.count("fill<int, 20>") == 1
        assert "_Z4fillIiLi20EEvPT_" in module.ptx()

    @pytest.mark.parametrize(
        ("name", "words"),
        [
            ("twin", "could be any of these kernels: 'left::twin', 'right::twin'"),
            ("overloaded", "'overloaded(int*)', 'overloaded(int*, float)'"),
            ("gahter", "no kernel named 'gahter' (did you mean 'gather'?); it has "),
            ("reduce", "as in 'reduce<float, 256>'"),
            ("nothing<int>", "no kernel named 'nothing<int>'"),
            ("helper<int>", "not a __global__ function"),
        ],
    )
    def test_an_unclear_name_lists_the_candidates(self, module, name, words):
        with pytest.raises(smemlab.UnknownNameError) as raised:
            module[name]
        assert words in str(raised.value)
        assert name not in module

    def test_the_compilers_warnings_are_kept(self, module):
        assert any("unused" in warning for warning in module.warnings)

    def test_each_build_has_its_ptx(self, module):
        assert ".debug_info" in module.ptx("debug")
        assert ".debug_info" not in module.ptx()
        with pytest.raises(smemlab.ArgumentError, match="'optimized' or 'debug'"):
            module.ptx("fast")


class TestSymbols:
    def test_have_their_declared_types_and_initial_values(self, module):
        symbols = module.symbols
        assert symbols["table"].tolist() == [[1, 2, 3], [4, 5, 6]]
        assert (symbols["total"].shape, symbols["depth"].dtype) == ((), np.int16)
        assert (symbols["pair"]["count"], symbols["pair"]["weight"]) == (7, 0.5)
        assert {"table", "left::depth", "gather::calls"} <= set(symbols)

    def test_are_the_same_memory_in_both_builds(self, module):
        total = module.symbols["total"]
        module.symbols["table"][1, 2] = 100
        assert result(module["gather"]) == total == 100 + 7 + 1 + 1
        assert result(module["gather"], build="debug") == total == 109 + 100 + 7 + 1 + 2

    def test_belong_to_one_module(self, module):
        module.symbols["total"][...] = 5
        assert smemlab.compile(SOURCE).symbols["total"] == 0

    @pytest.mark.parametrize(
        ("name", "value"), [("total", 2.5), ("total", 2**40), ("table", [1, 2]), ("fixed", 3)]
    )
    def test_refuse_what_does_not_fit(self, module, name, value):
        before = module.symbols[name].copy()
        with pytest.raises(smemlab.ArgumentError, match=f"cannot set '{name}'"):
            module.symbols[name] = value
        assert (module.symbols[name] == before).all()

    @pytest.mark.parametrize(("name", "words"), [("tabel", "'table'"), ("tile", "is __shared__")])
    def test_an_unknown_name(self, module, name, words):
        with pytest.raises(KeyError, match=words):
            module.symbols[name]


class TestPickling:
    def test_a_launch_takes_its_variables_and_opt_in_along(self, module):
        module.symbols["total"] = 30
        kernel = module["fill<int, 20>"]
        kernel.max_dynamic_shared_bytes = 60_000
        copy = pickle.loads(pickle.dumps(kernel[(2, 1), 3, 60_000]))
        assert (copy.grid, copy.block, copy.shared_bytes) == ((2, 1, 1), (3, 1, 1), 60_000)
        a = np.zeros(1, np.int32)
        copy.run(a)
        assert a[0] == 50
        assert result(copy.kernel.module["gather"]) == 30 + 15
        assert module.symbols["total"] == 30

    def test_a_worker_needs_neither_the_file_nor_the_cache(self, tmp_path, monkeypatch):
        path = tmp_path / "sum.cu"
        path.write_text("__global__ void sum(int *a) { atomicAdd(a, 1); }")
        launch = smemlab.load(path)["sum"][2, 32]
        check = operator.methodcaller("time", np.zeros(0, np.int32), repeats=1)
        with pytest.raises(smemlab.HazardError) as here:
            check(launch)
        path.unlink()
        monkeypatch.setenv("SMEMLAB_CACHE_DIR", str(tmp_path / "empty"))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            there = pool.submit(check, launch).exception()
        assert isinstance(there, smemlab.HazardError)
        assert str(there) == str(here.value)

    @pytest.mark.parametrize("kind", [smemlab.LaunchError, smemlab.BackendError])
    def test_errors_keep_their_codes(self, kind):
        copy = pickle.loads(pickle.dumps(kind("message", "cudaErrorInvalidValue")))
        assert (type(copy), str(copy), copy.code) == (kind, "message", "cudaErrorInvalidValue")


class TestBadSources:
    def test_a_compile_error_is_at_the_users_line(self):
        with pytest.raises(smemlab.CompileError, match=r"source\.cu\W2\W.*missing"):
            smemlab.compile("\n__global__ void k() { missing(); }")

    def test_a_path_and_a_text_mixed_up(self, tmp_path):
        for path in ("kernels.cu", tmp_path / "kernels.cu"):
            with pytest.raises(smemlab.ArgumentError, match="call load"):
                smemlab.compile(path)
        with pytest.raises(smemlab.ArgumentError, match="call compile"):
            smemlab.load(SOURCE)

    def test_malformed_ptx_names_its_line(self, tmp_path):
        (tmp_path / "bad.ptx").write_text(".version 8.0\n.target sm_90\n.address_size 64\n.entry }")
        with pytest.raises(smemlab.CompileError, match=r"^bad\.ptx:4: "):
            smemlab.load(tmp_path / "bad.ptx")

    def test_an_unknown_device(self):
        with pytest.raises(smemlab.UnknownNameError, match="h100"):
            smemlab.compile(SOURCE, device="h10")
