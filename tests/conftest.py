"""What every test shares. Having it here also lets any test `import cases`."""

import signal

import pytest
import smemlab

# A shell's background job ignores Ctrl-C, as would its children. The tests of Ctrl-C would hang.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def gpu():
    """Skips the test, with the reason, unless a real GPU can be used."""
    cuda = smemlab.backends()["cuda"]
    if not cuda.usable:
        pytest.skip(cuda.reason)
