"""The __device__ and __constant__ variables of a module, as NumPy arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from smemlab.arguments.dtypes import dtype_of, holds_pointers
from smemlab.arguments.packet import Array
from smemlab.compiler import user_name
from smemlab.errors import ArgumentError, UnknownNameError
from smemlab.names import find_symbol, unknown

if TYPE_CHECKING:
    from smemlab import _core
    from smemlab.compiler.debuginfo import Type
    from smemlab.image import Image

_PTX_LETTERS = {"f": "f", "s": "i"}


@dataclass(frozen=True)
class Variable:
    """One variable in global or constant memory."""

    image: Image
    build: str
    record: _core.Record

    @property
    def symbol(self) -> str:
        return str(self.record["name"])

    @property
    def size(self) -> int:
        return int(self.record["size"])

    @property
    def declared_type(self) -> Type | None:
        declared = self.image.unit.debug_info().variables.get(self.symbol)
        return declared.type if declared else None

    @property
    def is_portable(self) -> bool:
        """Whether its bytes mean the same in another process or on a GPU: addresses do not."""
        ctype = self.declared_type
        return not (self.record["holds_addresses"] or (ctype and holds_pointers(ctype)))

    @property
    def kernels_can_write(self) -> bool:
        return bool(self.record["space"] == "global")

    def bytes(self) -> Array:
        with self.image.wording_refusals():
            return self.image.globals.variable(self.image.ptx[self.build], self.symbol)[1]

    def array(self) -> Array:
        memory, ctype = self.bytes(), self.declared_type
        if ctype is None or ctype.size != memory.size:
            return self._as_ptx_declares(memory)
        shape = tuple(count or 0 for count in ctype.shape)
        array: Array = np.ndarray(shape, dtype_of(ctype.element), memory)
        # The compiler copies a const variable's value into the code, where no store reaches it.
        array.flags.writeable = not (ctype.const or ctype.element.const)
        return array

    def _as_ptx_declares(self, memory: Array) -> Array:
        ptx_type = self.record["type"].lstrip(".")
        if ptx_type[1:] not in ("8", "16", "32", "64"):
            return memory
        array = memory.view(f"{_PTX_LETTERS.get(ptx_type[0], 'u')}{int(ptx_type[1:]) // 8}")
        return array if self.record["is_array"] or array.size != 1 else array.reshape(())


def variables_of(image: Image, build: str) -> list[Variable]:
    """All but the compiler's own, such as string literals."""
    return [
        Variable(image, build, record)
        for record in image.description[build]["variables"]
        if record["space"] in ("global", "const")
        and not record["is_extern"]
        and not record["name"].startswith(("$", "__"))
    ]


class Symbols(Mapping[str, Array]):
    """Each array is a view: writing to it sets the variable, and it shows what kernels store."""

    def __init__(self, images: Callable[[], list[Image]]) -> None:
        self._images = images

    def __getitem__(self, name: str) -> Array:
        variables = self._variables()
        names = _names(variables)
        symbol = find_symbol(str(name), names, "variable")
        if symbol is None:
            raise self._unknown(str(name), list(names.values()))
        return variables[symbol].array()

    def __setitem__(self, name: str, value: Any) -> None:
        array = self[name]
        try:
            given = np.asarray(value, array.dtype if array.dtype.names else None)
            converted = np.broadcast_to(given, array.shape).astype(array.dtype)
            if array.dtype.kind in "biu" and not (converted == given).all():
                raise ValueError("a value does not fit")
            array[...] = converted
        except (OverflowError, TypeError, ValueError) as error:
            raise ArgumentError(
                f"cannot set {name!r}, which is {array.dtype} with shape {array.shape}: {error}"
            ) from None

    def __iter__(self) -> Iterator[str]:
        return iter(_names(self._variables()).values())

    def __len__(self) -> int:
        return len(self._variables())

    def __repr__(self) -> str:
        return f"<smemlab symbols: {', '.join(self) or 'none'}>"

    def _variables(self) -> dict[str, Variable]:
        # The debug build also has those that the optimiser removes.
        return {v.symbol: v for image in self._images() for v in variables_of(image, "debug")}

    def _unknown(self, name: str, names: list[str]) -> UnknownNameError:
        image = self._images()[0]
        for record in image.description["debug"]["variables"]:
            if record["space"] == "shared" and user_name(record["name"]) == name:
                return UnknownNameError(
                    f"{name!r} is __shared__: each block has its own, for as long as it runs, and "
                    "the host cannot reach it; launch.trace() shows what it holds"
                )
        what = "__device__ or __constant__ variable"
        return UnknownNameError(unknown(name, names, what, image.unit.name))


def _names(variables: Mapping[str, Variable]) -> dict[str, str]:
    return {symbol: _name(variable) for symbol, variable in variables.items()}


def _name(variable: Variable) -> str:
    """A function's static variable is named after the function, which tells two such apart."""
    declared = variable.image.unit.debug_info().variables.get(variable.symbol)
    name = user_name(variable.symbol)
    return f"{declared.function}::{name}" if declared and declared.function else name
