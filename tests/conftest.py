import shutil
import signal
import sys

import pytest

from tests.forking import forked_commands  # noqa: F401
from tests.small_games import files as small_files
from tests.support import PROJECT, SHARED, write_files

collect_ignore_glob = [] if SHARED.is_dir() else ["*_samples.py"]
collect_ignore = [] if sys.platform == "win32" else ["windows"]


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test touches the user's log, data or settings."""
    home = tmp_path_factory.mktemp("home")
    for variable in "HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME":
        monkeypatch.setenv(variable, str(home))
    for variable in "WIN_PD_OVERRIDE_LOCAL_APPDATA", "WIN_PD_OVERRIDE_APPDATA":
        monkeypatch.setenv(variable, str(home))
    monkeypatch.setenv("PYTHONPATH", str(PROJECT))
    monkeypatch.delenv("GDFS_BINDING", raising=False)
    return home


@pytest.fixture(scope="session")
def small_games_master(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("small_games"), small_files())


@pytest.fixture
def small_games(small_games_master, tmp_path):
    return shutil.copytree(small_games_master, tmp_path / "small_games")


@pytest.fixture
def god_hand(small_games, small_games_master):
    yield small_games / "GodHand.iso"
    assert (small_games / "GodHand.iso").read_bytes() == (small_games_master / "GodHand.iso").read_bytes()


@pytest.fixture
def wind_waker(small_games, small_games_master):
    yield small_games / "WindWaker.iso"
    assert (small_games / "WindWaker.iso").read_bytes() == (small_games_master / "WindWaker.iso").read_bytes()


@pytest.fixture(scope="session", autouse=True)
def ctrl_c():
    """A shell starts a background job with Ctrl-C ignored, and our children would inherit that."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
