"""Starting is mostly importing, so these count modules. The benchmark has the times."""

import sys

import pytest

from tests.support import run, write_files

SCRIPT = "import sys; from gdfs.cli import main; assert not main(); print(*sys.modules, file=sys.stderr)"
SLOW = {"numpy", "PIL", "dataclasses", "hashlib", "json", "logging", "importlib.metadata", "subprocess"}


def imported_by(*arguments):
    return set(run(sys.executable, "-c", SCRIPT, *arguments).stderr.split())


@pytest.mark.parametrize(
    ("disc", "most", "unused"),
    [("GodHand.iso", 64, ("gamecube", "windwaker")), ("WindWaker.iso", 46, ("ps2", "godhand"))],
)
def test_listing_a_disc_imports_little(small_games_master, disc, most, unused):
    modules = imported_by("ls", small_games_master / disc)
    ours = sorted(name for name in modules if name.startswith("gdfs"))
    assert len(ours) <= most, ours
    assert not {f"gdfs.formats.{name}" for name in unused} & modules
    assert not SLOW & modules


def test_files_of_no_format_import_none(tmp_path):
    write_files(tmp_path, {"notes.txt": b"nothing that a game holds\n" * 4000, "zeros": bytes(100_000)})
    packages = {f"gdfs.formats.{name}" for name in ("gamecube", "windwaker", "ps2", "godhand")}
    assert not packages & imported_by("ls", "-l", tmp_path)
