"""CUDA shared memory, runnable and visible on any computer."""

from smemlab.errors import (
    ArgumentError,
    BackendError,
    CompileError,
    CompileWarning,
    Error,
    HazardError,
    HazardWarning,
    LaunchError,
    LimitError,
    Timeout,
    UnknownNameError,
    UnsupportedError,
)

__all__ = [
    "ArgumentError",
    "BackendError",
    "CompileError",
    "CompileWarning",
    "Error",
    "HazardError",
    "HazardWarning",
    "LaunchError",
    "LimitError",
    "Timeout",
    "UnknownNameError",
    "UnsupportedError",
]
