"""What every test shares. Having it here also lets any test `import cases`."""

import pytest
import smemlab


@pytest.fixture(scope="session")
def gpu():
    """Skips the test, with the reason, unless a real GPU can be used."""
    cuda = smemlab.backends()["cuda"]
    if not cuda.usable:
        pytest.skip(cuda.reason)
