"""Bringing a GPU's printf to sys.stdout, which in a notebook is not where the driver writes."""

from __future__ import annotations

import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from smemlab.plan import write_to_stdout

_STDOUT = 1
_redirecting = threading.Lock()


@contextmanager
def captured_output(*, show: bool) -> Iterator[None]:
    with _redirecting, tempfile.TemporaryFile() as file:
        if sys.stdout is not None:
            sys.stdout.flush()
        original = os.dup(_STDOUT)
        os.dup2(file.fileno(), _STDOUT)
        try:
            yield
        finally:
            os.dup2(original, _STDOUT)
            os.close(original)
            if show:
                file.seek(0)
                write_to_stdout(file.read().decode(errors="surrogateescape"))
