"""Checks on what the calculators are given."""

from __future__ import annotations

import numbers

from smemlab.errors import ArgumentError

LARGEST = 2**31 - 1


def amount(name: str, value: object, lowest: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise ArgumentError(f"{name} must be a whole number, not {value!r}")
    if not lowest <= int(value) <= LARGEST:
        bound = f"at least {lowest}" if int(value) < lowest else "below 2**31"
        raise ArgumentError(f"{name} is {value}, but must be {bound}")
    return int(value)
