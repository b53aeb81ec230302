"""Structs passed by value, and the arrays inside them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from smemlab.arguments.packet import Packet, Place, Slot, describe
from smemlab.arguments.pointers import Pointer


class Aggregate(Slot):
    """Takes one value for each of its parts, in order, or all its bytes at once."""

    def __init__(self, place: Place, size: int, parts: Sequence[Slot]) -> None:
        super().__init__(place, size)
        self.parts = parts

    def pointers(self) -> list[Pointer]:
        return [pointer for part in self.parts for pointer in part.pointers()]

    def put(self, value: Any, packet: Packet) -> None:
        if isinstance(value, bytes | bytearray):
            if len(value) != self.size:
                raise self.refuse(f"got {len(value)} bytes, and it has {self.size}")
            packet.bytes[self.span] = value
            return
        for part, item in self.match(value):
            part.put(item, packet)

    def match(self, value: Any) -> list[tuple[Slot, Any]]:
        if not (isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim)):
            raise self.refuse(f"got {describe(value)}", f"pass {self.wanted()}")
        if len(value) != len(self.parts):
            raise self.refuse(f"got {len(value)} values", f"pass {self.wanted()}")
        return list(zip(self.parts, value, strict=True))

    def wanted(self) -> str:
        return f"a sequence of {len(self.parts)} values"


class Struct(Aggregate):
    """Takes its fields by name too."""

    def __init__(self, place: Place, size: int, fields: Sequence[tuple[str, Slot]]) -> None:
        super().__init__(place, size, [slot for _, slot in fields])
        self.fields = dict(fields)

    def match(self, value: Any) -> list[tuple[Slot, Any]]:
        if isinstance(value, np.void | np.ndarray) and value.dtype.names and value.size == 1:
            value = self._fields_of(np.asarray(value).reshape(()))
        elif isinstance(value, complex | np.complexfloating):
            value = (value.real, value.imag)
        elif isinstance(value, tuple) and set(getattr(value, "_fields", ())) == self.fields.keys():
            value = dict(zip(getattr(value, "_fields", ()), value, strict=True))
        if not isinstance(value, Mapping):
            return super().match(value)
        for name in value:
            if name not in self.fields:
                raise self.refuse(f"it has no field {name!r}", f"pass {self.wanted()}")
        self.check_complete(value)
        return [(self.fields[name], item) for name, item in value.items()]

    def check_complete(self, given: Mapping[str, Any]) -> None:
        for name in self.fields:
            if name not in given:
                raise self.refuse(f"got no value for {name!r}", f"pass {self.wanted()}")

    def wanted(self) -> str:
        return f"a dict, tuple or NumPy record of its fields: ({', '.join(self.fields)})"

    def _fields_of(self, record: Any) -> dict[str, Any] | list[Any]:
        """A record that shares no name with the struct, such as f0 and f1, is taken in order."""
        values = {name: record[name] for name in record.dtype.names}
        return values if values.keys() & self.fields.keys() else list(values.values())


class Union(Struct):
    def check_complete(self, given: Mapping[str, Any]) -> None:
        if not given:
            raise self.refuse("got no value", f"pass {self.wanted()}")

    def wanted(self) -> str:
        return f"a dict with one of its fields: {', '.join(self.fields)}"
