"""Wording what the CUDA driver refused, each with the next step."""

from __future__ import annotations

from smemlab import _core
from smemlab.errors import BackendError, Error, LaunchError, Timeout

_FAULTS = frozenset(
    f"CUDA_ERROR_{name}"
    for name in (
        "ASSERT",
        "HARDWARE_STACK_ERROR",
        "ILLEGAL_ADDRESS",
        "ILLEGAL_INSTRUCTION",
        "INVALID_ADDRESS_SPACE",
        "INVALID_PC",
        "LAUNCH_FAILED",
        "LAUNCH_TIMEOUT",
        "MISALIGNED_ADDRESS",
    )
)
_LOST = "CUDA cannot recover from that: restart Python to use the GPU again"
_CHECK = "To find the line, run launch.check(...), which needs no GPU"
_EMULATE = "or leave out backend='cuda' to run on the CPU"
_UPDATE = "Update the NVIDIA driver, or choose an older nvcc with compiler="
_SPAWN = (
    "CUDA cannot be used in a process that was forked after its parent used it. Start workers "
    "with multiprocessing.get_context('spawn')"
)

_NEXT_STEPS = {
    "CUDA_ERROR_NO_DEVICE": "The driver finds no GPU. Look at nvidia-smi and CUDA_VISIBLE_DEVICES, "
    + _EMULATE,
    "CUDA_ERROR_STUB_LIBRARY": "The libcuda that was found is the toolkit's stub, not the driver. "
    "Take its 'stubs' folder out of LD_LIBRARY_PATH",
    "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH": "The driver was updated while running. Reboot",
    "CUDA_ERROR_NOT_INITIALIZED": _SPAWN,
    "CUDA_ERROR_OUT_OF_MEMORY": "The GPU has too little free memory. Use smaller arrays, or free "
    "some: nvidia-smi shows who holds it, and PyTorch and CuPy keep what they have freed",
    "CUDA_ERROR_NO_BINARY_FOR_GPU": "The compiler cannot build for this GPU. Choose an nvcc of its "
    "time with compiler=",
    "CUDA_ERROR_INVALID_IMAGE": _UPDATE,
    "CUDA_ERROR_INVALID_PTX": _UPDATE,
    "CUDA_ERROR_UNSUPPORTED_PTX_VERSION": _UPDATE,
}

# The runtime's names for these, which LaunchError gives on either backend.
_REFUSED_LAUNCHES = {
    "CUDA_ERROR_INVALID_VALUE": "cudaErrorInvalidValue",
    "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES": "cudaErrorLaunchOutOfResources",
}


def error_for(failure: _core.GpuFailure, kernel: str = "a kernel") -> Error:
    step, code, text = failure.args
    if step == "open":
        message = f"no usable NVIDIA driver was found ({code}: {text}). Install one, {_EMULATE}"
        return BackendError(message, code)
    if step == "timeout":
        return Timeout(
            f"{kernel} had not ended on the GPU when its timeout passed. A GPU cannot be told to "
            "stop: if the kernel is stuck, restart Python. With a timeout on the CPU, the error "
            "says where its threads are"
        )
    if code in _FAULTS:
        culprit = (
            kernel if step in ("cuStreamQuery", "cuStreamSynchronize") else "an earlier kernel"
        )
        return BackendError(
            f"{culprit} faulted on the GPU ({code}: {text}). {_CHECK}. {_LOST}", code
        )
    if step in ("cuLaunchKernel", "cuFuncSetAttribute") and code in _REFUSED_LAUNCHES:
        return LaunchError(
            f"the GPU refused to launch {kernel} ({code}: {text}). Its limits are not those of the "
            "module's device: compile with the device= that smemlab.backends() names, and the "
            "error will give the limit",
            _REFUSED_LAUNCHES[code],
        )
    next_step = _NEXT_STEPS.get(code, f"Look at nvidia-smi, {_EMULATE}")
    return BackendError(f"{step} failed ({code}: {text}). {next_step}", code)
