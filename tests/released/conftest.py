import pytest

from tests.mount.conftest import binding, log, mount  # noqa: F401
from tests.released import DISCS, unpack_mod


@pytest.fixture(params=DISCS)
def modded(request, tmp_path):
    """Each released disc, with its version 1 mod."""
    return unpack_mod(request.param, tmp_path)


@pytest.fixture
def disc(tmp_path):
    return unpack_mod("GodHand.iso", tmp_path)[0]


@pytest.fixture
def old_mod(disc):
    return disc.with_name("GodHand-mod")
