import pytest

from tests.fs.calls import Program


@pytest.fixture
def mod(tmp_path):
    return tmp_path / "mod"


@pytest.fixture
def disc(god_hand, mod):
    with Program(god_hand, mod) as program:
        yield program
