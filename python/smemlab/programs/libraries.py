"""NVIDIA's libraries, which a program may name and link to, but not call."""

import re

# By how their functions' names begin. A capital letter follows.
_LIBRARIES = {
    "cublas(Lt)?": "cuBLAS",
    "cudnn": "cuDNN",
    "cufft": "cuFFT",
    "cupti": "CUPTI",
    "curand": "cuRAND",
    "cusolver": "cuSOLVER",
    "cusparse": "cuSPARSE",
    "cutensor": "cuTENSOR",
    "nccl": "NCCL",
    "npp[is]?": "NPP",
    "nvJitLink": "nvJitLink",
    "nvjpeg": "nvJPEG",
    "nvml": "NVML",
    "nvrtc": "NVRTC",
    "cu": "the driver API",
}

# As GNU ld, lld or Apple's linker complains of one.
_MISSING_FUNCTION = re.compile(
    r"(?:undefined reference to [`']|undefined symbol: _?|^ +\"_)"
    rf"(?P<name>(?:__cuda|cuda|nvtx|{'|'.join(_LIBRARIES)})[A-Z]\w*)",
    re.MULTILINE,
)

_FILE = re.compile(
    r"cu(da|dart|dadevrt|libos|blas|blasLt|rand|fft|fftw|sparse|solver|dnn|tensor|pti)(_static)?$"
    r"|(nccl|nvrtc|nvjpeg|nvJitLink|nvToolsExt|nvidia-ml|npp)"
)


def is_nvidias(library: str) -> bool:
    """For the name that follows -l."""
    return _FILE.match(library) is not None


def missing_functions(complaint: str) -> set[str]:
    return {found["name"] for found in _MISSING_FUNCTION.finditer(complaint)}


def stand_in_code(function: str) -> str:
    """C for a body that says what is lacking when it is called."""
    if function.startswith("nvtx"):  # these only label a profiler's timeline
        return f"long {function}(void) {{ return 0; }}\n"
    return (
        "void smemlabUnsupported(const char *);\n"
        f'void {function}(void) {{ smemlabUnsupported("{function}"); }}\n'
    )


def unsupported(feature: str) -> str:
    """Words the lack of a feature or a function, and of the library that this belongs to."""
    for prefix, library in _LIBRARIES.items():
        if re.match(f"{prefix}[A-Z]", feature):
            function = re.sub(r"_v\d+$", "", feature)  # which a macro added
            return f"{function} is unsupported: smemlab does not emulate {library}"
    return f"{feature} is unsupported"
