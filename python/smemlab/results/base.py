"""What every result can do."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar


class Result:
    """The base of the frozen dataclasses that users get back. Each defines `__str__`."""

    derived: ClassVar[tuple[str, ...]] = ()
    """The properties that `to_dict` gives beside the fields."""

    def to_dict(self) -> dict[str, Any]:
        """The same content in types that `json.dumps` takes."""
        return _members(self)


def _members(record: Any) -> dict[str, Any]:
    names = [*getattr(record, "derived", ()), *(f.name for f in dataclasses.fields(record))]
    return {name: _plain(getattr(record, name)) for name in names if not name.startswith("_")}


def _plain(value: Any) -> Any:
    if isinstance(value, Result):
        return value.to_dict()
    if dataclasses.is_dataclass(value):
        return _members(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return _plain(value.tolist())
    return value
