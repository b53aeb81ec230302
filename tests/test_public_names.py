"""Holds the package to the names and signatures in data/public_names.txt.

A line may be added there, by running this file. Changing or removing one breaks somebody's script.
"""

import dataclasses
import functools
import importlib
import inspect
from pathlib import Path

RECORD = Path(__file__).parent / "data" / "public_names.txt"
MODULES = ["smemlab", "smemlab.testing"]
PROTOCOLS = {"__call__", "__contains__", "__getitem__", "__iter__", "__len__"}


def signature(function):
    """Without annotations, whose text differs between Pythons."""
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([p.replace(annotation=p.empty) for p in parameters])


def describe(name, value):
    return f"{name}{signature(value)}" if callable(value) and inspect.isroutine(value) else name


def describe_class(name, cls):
    ancestors = cls.__mro__[1:-2] if issubclass(cls, BaseException) else ()
    bases = [base.__name__ for base in ancestors if not base.__name__.startswith("_")]
    yield f"{name}({', '.join(bases)})" if bases else name
    fields = (
        [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    )
    ours = (base for base in cls.__mro__ if base.__module__.startswith("smemlab"))
    members = {*fields, *(member for base in ours for member in vars(base))}
    for member in sorted(m for m in members if not m.startswith("_") or m in PROTOCOLS):
        yield describe(f"{name}.{member}", None if member in fields else getattr(cls, member))


@functools.cache
def public_names():
    lines = []
    for module in map(importlib.import_module, MODULES):
        for short in sorted(module.__all__):
            name, value = f"{module.__name__}.{short}", getattr(module, short)
            if inspect.isclass(value):
                lines += describe_class(name, value)
            else:
                lines.append(describe(name, value))
    return lines


def test_nothing_public_has_changed_or_gone():
    assert sorted({*RECORD.read_text().splitlines()} - {*public_names()}) == []


def test_nothing_has_become_public_unnoticed():
    new = sorted({*public_names()} - {*RECORD.read_text().splitlines()})
    assert new == [], "if these are meant to be kept for ever, run this file to record them"


if __name__ == "__main__":
    RECORD.write_text("\n".join(public_names()) + "\n")
