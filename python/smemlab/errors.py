"""The exceptions and the warning that smemlab raises."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from smemlab.results.report import Report


class Error(Exception):
    """The base of every error that smemlab raises."""


class CompileError(Error):
    """The source did not compile, or there is no compiler to compile it."""


class ArgumentError(Error):
    """A call was given something that it cannot use. Nothing has run."""


class UnknownNameError(ArgumentError, KeyError):
    """A kernel, symbol or device was asked for by a name that finds none, or finds several."""

    __str__ = ArgumentError.__str__  # KeyError's would put the message in quotes


class _CodedError(Error):
    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.code), self.__dict__


class LaunchError(_CodedError):
    """The device would refuse this launch. `code` is CUDA's name for the refusal."""


class BackendError(_CodedError):
    """The GPU could not be used, or the kernel failed on it. `code` is CUDA's name for why."""


class HazardError(Error):
    """The kernel has a bug, which `report` explains."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report


class UnsupportedError(Error):
    """The kernel is valid CUDA, but uses something that the emulator cannot run."""


class LimitError(Error):
    """The kernel went past one of the emulator's own limits, such as the depth of recursion."""


class Timeout(Error):
    """The kernel was still running when its `timeout` passed."""


class HazardWarning(UserWarning):
    """A checked launch found something that is likely, but not certain, to be a bug."""


class CompileWarning(UserWarning):
    """A compiler option was dropped or changed."""
