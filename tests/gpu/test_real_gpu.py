"""The CUDA backend on a real GPU. Only one kernel here faults, in a process of its own."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cases
import numpy as np
import pytest
import smemlab
from smemlab.gpu import card

pytestmark = pytest.mark.usefixtures("gpu")

SOURCE = r"""
__constant__ float scale = 2;
__device__ int launches;
static __device__ int hidden[2] = {3, 4};
struct Span { float *data; int n; };

__global__ void scaled(float *a) { a[threadIdx.x] *= scale; launches = hidden[1]++; }
__global__ void through(float *a, const float *b) { a[1] = 5; a[2] = *(volatile float *)b; }
__global__ void fill(Span s, char pad, double value) { s.data[s.n - 1] = value + pad; }
__global__ void dawdle(int *out, int milliseconds) {
    for (int i = 0; i < milliseconds; i++) __nanosleep(1000000);
    *out = milliseconds;
}
__global__ void big(int *out, int n) {
    extern __shared__ int s[];
    s[n - 1 - threadIdx.x] = threadIdx.x;
    __syncthreads();
    *out = s[n - 8];
}
"""
PLAIN = """
template <class T> __global__ void twice(T *a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) a[i] += a[i];
}
"""
PRINTING = '#include <cstdio>\n__global__ void hello(int n) { printf("hello %d\\n", n); }'


@pytest.fixture(scope="module")
def module():
    return smemlab.compile(SOURCE)


@pytest.fixture(scope="module")
def twice():
    return smemlab.compile(PLAIN)["twice<float>"]


@pytest.mark.parametrize("build", ["optimized", "debug"])
@pytest.mark.parametrize("case", cases.CORRECT, ids=repr)
def test_correct_kernels_give_the_recorded_bytes(case, build):
    arguments = case.arguments()
    case.launch().run(*arguments, backend="cuda", build=build, timeout=10)
    assert cases.hashes(arguments) == case.sha256


@pytest.mark.parametrize("case", cases.WORKLOADS, ids=repr)
def test_workloads_agree_with_the_emulator(case):
    on_gpu, on_cpu = case.arguments(), case.arguments()
    case.launch().run(*on_gpu, backend="cuda")
    case.launch().run(*on_cpu)
    tolerance = 1e-4 if case.name == "nbody" else 0  # rsqrtf is approximate
    np.testing.assert_allclose(on_gpu[-2], on_cpu[-2], rtol=0, atol=tolerance)


def test_symbols_are_shared_with_the_emulator(module):
    a = np.ones(1, np.float32)
    module.symbols["scale"] = 3
    for backend in ("cuda", "cpu", "cuda"):
        module["scaled"][1, 1].run(a, backend=backend)
    assert (a[0], module.symbols["launches"], module.symbols["hidden"][1]) == (27, 6, 7)


def test_overlapping_views_stay_overlapping(module):
    a = np.zeros(4, np.float32)
    module["through"][1, 1].run(a, a[1:], backend="cuda")
    assert a.tolist() == [0, 5, 5, 0]


def test_a_struct_with_a_pointer(module):
    a = np.zeros(6, np.float32)
    module["fill"][1, 1].run({"data": a[::2], "n": 3}, 1, 0.5, backend="cuda")
    assert a.tolist() == [0, 0, 0, 0, 1.5, 0]


def test_the_opt_in(module):
    out = np.zeros(1, np.int32)
    module["big"].max_dynamic_shared_bytes = 60_000
    module["big"][1, 32, 60_000].run(out, 15_000, backend="cuda")
    assert out[0] == 7


def test_printf_goes_to_sys_stdout(capsys):
    smemlab.compile(PRINTING)["hello"][1, 2].run(5, backend="cuda")
    assert capsys.readouterr().out == "hello 5\n" * 2


def test_a_module_for_another_device_is_built_for_the_card():
    a = np.ones(4, np.float32)
    smemlab.compile(PLAIN, device="t4")["twice<float>"][1, 4].run(a, 4, backend="cuda")
    assert a.tolist() == [2] * 4


def test_the_driver_accepts_ptx_relabelled_for_an_older_one(twice):
    ptx = card.relabelled(twice.module.ptx().encode(), (12, 8))
    gpu = card.cards[0]
    twice[1, 1].run(None, 0, backend="cuda")
    assert gpu.gpu.function(gpu.gpu.load(ptx), twice._entry.symbol, -1)


def test_time_leaves_one_run(twice):
    a = np.ones(1 << 20, np.float32)
    assert 1e-6 < twice[4096, 256].time(a, a.size, backend="cuda") < 1e-2
    assert (a == 2).all()


def test_the_launch_after_a_timeout_works(module):
    out = np.zeros(1, np.int32)
    with pytest.raises(smemlab.Timeout):
        module["dawdle"][1, 1].run(out, 300, backend="cuda", timeout=0.01)
    assert out[0] == 0
    module["dawdle"][1, 1].run(out, 1, backend="cuda")
    assert out[0] == 1


def test_the_launch_after_running_out_of_memory_works(twice, tmp_path):
    sparse = np.memmap(tmp_path / "sparse", np.float32, "w+", shape=1 << 37)
    with pytest.raises(smemlab.BackendError, match="too little free memory"):
        twice[1, 1].run(sparse, 1, backend="cuda")
    (tmp_path / "sparse").unlink()
    a = np.ones(1, np.float32)
    twice[1, 1].run(a, 1, backend="cuda")
    assert a[0] == 2


def test_a_hidden_card_is_the_reason_given():
    command = [sys.executable, "-c", "import smemlab; print(smemlab.backends()['cuda'].reason)"]
    reason = subprocess.check_output(command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert b"CUDA_ERROR_NO_DEVICE" in reason


def test_threads_launch_at_once(twice):
    def doubled(n):
        a = np.full(256, n, np.float32)
        twice[1, 256].run(a, 256, backend="cuda")
        return a.sum()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(doubled, range(64))) == [512 * n for n in range(64)]


@pytest.mark.parametrize("wait", [True, False])
def test_cupy_arrays_follow_the_current_stream(twice, wait):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        a = cupy.zeros(1 << 26, cupy.float32)
        for _ in range(20):
            a += 1
        twice[a.size // 256, 256].run(a, a.size, backend="cuda", wait=wait)
        assert bool((a == 40).all())


@pytest.mark.parametrize("wait", [True, False])
def test_pytorch_tensors_follow_the_current_stream(twice, wait):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        a = torch.zeros(1 << 26, device="cuda")
        for _ in range(20):
            a += 1
        twice[a.numel() // 256, 256].run(a, a.numel(), backend="cuda", wait=wait)
        twice[a.numel() // 256, 256].time(a, a.numel(), backend="cuda", repeats=3)
        assert bool((a == 80).all())


def test_pytorch_tensors_on_the_host_are_used_in_place(twice):
    torch = pytest.importorskip("torch")
    a = torch.ones(2, 2, requires_grad=True)
    for backend in ("cpu", "cuda"):
        twice[1, 4].run(a.T, 2, backend=backend)
    assert a.tolist() == [[4, 1], [4, 1]]


def test_any_dlpack_array_on_the_gpu(twice):
    cupy = pytest.importorskip("cupy")
    a = cupy.ones((2, 2), cupy.float32)

    class Foreign:
        __dlpack__, __dlpack_device__ = a.__dlpack__, a.__dlpack_device__

    twice[1, 4].run(Foreign(), 3, backend="cuda")
    assert a.tolist() == [[2, 2], [2, 1]]


@pytest.mark.skipif(
    not os.environ.get("SMEMLAB_TEST_GPU_FAULT"),
    reason="a fault can disturb a shared GPU; set SMEMLAB_TEST_GPU_FAULT=1 and run this alone",
)
def test_a_fault_is_a_backend_error():
    script = f"""
import smemlab
launch = smemlab.compile({PLAIN!r})["twice<float>"][1, 1]
for n in (1, 0):
    try:
        launch.run(None, n, backend="cuda")
    except smemlab.BackendError as error:
        print(error.code, error)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    first, second = result.stdout.decode().splitlines()
    assert first.startswith("CUDA_ERROR_ILLEGAL_ADDRESS twice<float> faulted")
    assert second.startswith("CUDA_ERROR_ILLEGAL_ADDRESS an earlier kernel faulted")
    assert (result.returncode, result.stderr) == (0, b"")
