"""Reading a DLPack capsule.

np.from_dlpack() will not do: it refuses bfloat16 and the GPU's memory, and makes read-only
whatever comes from a library older than DLPack 1.0.
"""

from __future__ import annotations

import ctypes
import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from smemlab.arguments.dtypes import DType, dtype_named
from smemlab.arguments.foreign import GpuArray, default_stream, not_contiguous
from smemlab.arguments.packet import Array

_HOST_DEVICES = (1, 3)  # kDLCPU, kDLCUDAHost
_GPU_DEVICES = (2, 13)  # kDLCUDA, kDLCUDAManaged
_DEFAULT_STREAM = 1  # the protocol's number for it
_READ_ONLY = 1
_TYPE_CODES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def from_dlpack(value: Any) -> Array | GpuArray:
    device_type, ordinal = value.__dlpack_device__()
    on_gpu = device_type in _GPU_DEVICES
    if not on_gpu and device_type not in _HOST_DEVICES:
        raise ValueError("it is in the memory of neither the CPU nor an NVIDIA GPU")
    # The capsule is kept, not consumed: it owns the memory, and releases it when it dies.
    capsule = _export(value, _DEFAULT_STREAM if on_gpu else None)
    tensor, writable = _open(capsule)
    dtype = _dtype(tensor)
    shape = tuple(tensor.shape[: tensor.ndim])
    steps = tuple(tensor.strides[: tensor.ndim]) if tensor.strides else None
    address = tensor.data + tensor.byte_offset
    if on_gpu:
        if steps is not None and not _in_c_order(shape, steps):
            raise not_contiguous("copy it first")
        size = math.prod(shape) * dtype.itemsize
        return GpuArray(address, size, dtype, ordinal, default_stream, capsule, writable)
    if 0 in shape:
        return np.empty(shape, dtype)
    interface = {
        "version": 3,
        "data": (address, not writable),
        "typestr": f"|V{dtype.itemsize}",
        "shape": shape,
        "strides": steps and tuple(step * dtype.itemsize for step in steps),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=capsule)).view(dtype)


def _export(value: Any, stream: int | None) -> object:
    try:
        return value.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # how the protocol has an older library say so
        return value.__dlpack__() if stream is None else value.__dlpack__(stream=stream)


def _open(capsule: object) -> tuple[_Tensor, bool]:
    """The tensor, and whether it may be written."""
    if _capsule_name(capsule) == b"dltensor_versioned":
        versioned = _VersionedTensor.from_address(_capsule_pointer(capsule, b"dltensor_versioned"))
        return versioned.tensor, not versioned.flags & _READ_ONLY
    return _Tensor.from_address(_capsule_pointer(capsule, b"dltensor")), True


def _dtype(tensor: _Tensor) -> DType:
    kind = _TYPE_CODES.get(tensor.code)
    if kind is None or tensor.lanes != 1:
        raise ValueError("its element type has no NumPy dtype; pass a view of it as bytes")
    return dtype_named(kind if kind == "bool" else f"{kind}{tensor.bits}")


def _in_c_order(shape: tuple[int, ...], steps: tuple[int, ...]) -> bool:
    return 0 in shape or all(
        count == 1 or step == math.prod(shape[axis + 1 :])
        for axis, (count, step) in enumerate(zip(shape, steps, strict=True))
    )
