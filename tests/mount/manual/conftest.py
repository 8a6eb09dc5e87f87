import pytest

from tests.mount.manual.support import GOD_HAND, WIND_WAKER


@pytest.fixture
def god_hand_disc(shell):
    """Write the demo, and return the bytes of this disc."""
    return (shell.write_demo() / GOD_HAND).read_bytes()


@pytest.fixture
def wind_waker_disc(shell):
    return (shell.write_demo() / WIND_WAKER).read_bytes()
