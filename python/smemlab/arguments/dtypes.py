"""How C types and NumPy dtypes correspond."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from smemlab.compiler.debuginfo import Type

DType = np.dtype[Any]

_DTYPE_LETTERS = {"bool": "b", "int": "i", "enum": "i", "uint": "u", "pointer": "u", "float": "f"}
_BYTE_TYPES = ("void", "char", "byte", "std::byte")
_FP8_TYPES = {"float8_e4m3fn": "__nv_fp8_e4m3", "float8_e5m2": "__nv_fp8_e5m2"}


class _Leaf(NamedTuple):
    """One number inside a record. Integers of either signedness are one category."""

    offset: int
    size: int
    category: str


def dtype_named(name: str) -> DType:
    if name == "bfloat16" or name.startswith("float8"):
        importlib.import_module("ml_dtypes")  # which teaches NumPy these names
    return np.dtype(name)


def dtype_of(ctype: Type) -> DType:
    """The dtype with the same layout. Bit-fields, and what else NumPy lacks, are bare bytes."""
    if ctype.kind == "array":
        return np.dtype((dtype_of(ctype.element), tuple(n or 0 for n in ctype.shape)))
    fields = [field for field in ctype.fields if field.name and not field.bits]
    if fields:
        return np.dtype(
            {
                "names": [field.name for field in fields],
                "formats": [dtype_of(field.type) for field in fields],
                "offsets": [field.offset for field in fields],
                "itemsize": ctype.size,
            }
        )
    if ctype.base == "__nv_bfloat16":
        return dtype_named("bfloat16")
    if ctype.kind in _DTYPE_LETTERS and ctype.size <= 8:
        return np.dtype(f"{_DTYPE_LETTERS[ctype.kind]}{ctype.size}")
    return np.dtype(f"V{ctype.size}")


def plain_dtype_of(ctype: Type) -> DType | None:
    """The one dtype that every number in `ctype` has, if there is one: float32 for a float4."""
    ctype = ctype.element
    if not ctype.fields:
        return dtype_of(ctype)
    dtypes = [plain_dtype_of(field.type) for field in ctype.fields]
    first = dtypes[0]
    if first is None or any(dtype is None or not _alike(dtype, first) for dtype in dtypes):
        return None
    return first


def holds_pointers(ctype: Type) -> bool:
    ctype = ctype.element
    return ctype.kind == "pointer" or any(holds_pointers(field.type) for field in ctype.fields)


def can_hold(dtype: DType, ctype: Type) -> bool:
    """Whether an array of `dtype` is memory that a pointer to `ctype` reads as was meant."""
    ctype = ctype.element
    if ctype.base in _BYTE_TYPES:
        return True
    if dtype.name in _FP8_TYPES:
        return re.sub(r"x\d", "", ctype.base) == _FP8_TYPES[dtype.name]
    if ctype.kind not in ("struct", "union"):
        is_mask = dtype.kind == "b" and ctype.size == 1
        return is_mask or _alike(dtype, dtype_of(ctype))
    if not ctype.fields:  # only declared, or empty
        return True
    if dtype.names:
        return same_layout(dtype, ctype)
    if (dtype.kind in "iu" and dtype.itemsize == 1) or dtype == np.dtype(f"V{ctype.size}"):
        return True
    if ctype.kind == "union":
        return any(f.type.size == ctype.size and can_hold(dtype, f.type) for f in ctype.fields)
    plain = plain_dtype_of(ctype)
    return plain is not None and _alike(_component(dtype), plain)


def same_layout(dtype: DType, ctype: Type) -> bool:
    """Whether a structured dtype has the struct's numbers, and its names, where the struct does."""
    offsets = {name: field[1] for name, field in (dtype.fields or {}).items()}
    return (
        dtype.itemsize == ctype.size
        and all(offsets.get(field.name, field.offset) == field.offset for field in ctype.fields)
        and set(_declared_leaves(ctype, 0)) <= set(_dtype_leaves(dtype, 0))
    )


def spelling(dtype: DType) -> str:
    """Python source for `dtype`."""
    if dtype.names or (dtype.kind == "V" and dtype.type is np.void):
        return f"np.{dtype!r}"
    library = "np" if dtype.type.__module__ == "numpy" else dtype.type.__module__
    return f"{library}.{'bool_' if dtype.kind == 'b' else dtype.name}"


def _category(dtype: DType) -> str:
    return "integer" if dtype.kind in "iuS" else dtype.name


def _alike(a: DType, b: DType) -> bool:
    return not a.names and a.itemsize == b.itemsize and _category(a) == _category(b)


def _component(dtype: DType) -> DType:
    """What a complex number is a pair of, or a string a row of. Any other dtype is its own."""
    if dtype.kind == "c":
        return np.dtype(f"f{dtype.itemsize // 2}")
    return np.dtype("u1") if dtype.kind == "S" else dtype


def _declared_leaves(ctype: Type, offset: int) -> Iterator[_Leaf]:
    """A union's bytes, and those of bit-fields, may be described in any way."""
    if ctype.kind == "array" and ctype.element.size:
        for start in range(offset, offset + ctype.size, ctype.element.size):
            yield from _declared_leaves(ctype.element, start)
    elif ctype.kind == "struct":
        for field in ctype.fields:
            if not field.bits:
                yield from _declared_leaves(field.type, offset + field.offset)
    elif ctype.kind in _DTYPE_LETTERS:
        yield _Leaf(offset, ctype.size, _category(dtype_of(ctype)))


def _dtype_leaves(dtype: DType, offset: int) -> Iterator[_Leaf]:
    part = _component(dtype.base)
    if dtype.fields:
        for field, start, *_title in dtype.fields.values():
            yield from _dtype_leaves(field, offset + start)
    elif part == dtype:
        yield _Leaf(offset, dtype.itemsize, _category(dtype))
    elif part.itemsize:
        for start in range(offset, offset + dtype.itemsize, part.itemsize):
            yield from _dtype_leaves(part, start)
