import pytest


@pytest.fixture
def mod(tmp_path):
    return tmp_path / "mod"
