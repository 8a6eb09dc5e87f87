"""The README's commands, run as they stand."""

import re
import shutil
import zipfile

import numpy as np
import pytest

from tests.formats.godhand.modelling import Glb
from tests.mount.manual.support import GOD_HAND, YARD
from tests.mount.shell import examples
from tests.released import unpack_mod
from tests.support import PLAYER, PROJECT, files_in, gdfs, pixels_of, read, write_files

PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted((PROJECT / "docs").glob("*.md")))]


def test_use(shell):
    assert list(examples("README.md")) == ["gdfs", "Use"]
    said = shell.follow("README.md", "Use")
    assert "warning" not in said and "001.md.d" in said
    assert shell.mounted() == []
    with zipfile.ZipFile(shell.demo / "my-mod.zip") as archive:
        assert sum(not name.startswith(".gdfs") for name in archive.namelist()) >= 3
    disc = shell.built(GOD_HAND, "my-mod.zip")
    wood, wall = (read(disc, f"{YARD}/003.scp/000.tm3.d/{name}.png") for name in ("001_wood", "003_bricks"))
    assert np.array_equal(pixels_of(wall), pixels_of(wood))
    assert b"The gate is shut!" in read(disc, f"{YARD}/012.msd.csv")
    player = Glb(read(disc, f"{PLAYER}/001.md.d/model.glb"))
    assert [name[4:] for name in player.names() if player.triangles(name)] == ["head", "body", "limbs"]


@pytest.fixture
def run_demo(shell, tmp_path):
    """Run scripts/demo, but for its installing, and return what it prints."""
    scripts = write_files(
        tmp_path / "scripts", {"setup.sh": b'set -euo pipefail; cd "$CLONE"; install_gdfs() { :; }'}
    )
    shutil.copy(PROJECT / "scripts/demo", scripts)
    return lambda: shell.run(f"CLONE='{PROJECT}' scripts/demo top", tmp_path)


def test_the_demo_script_leaves_an_older_demo_alone_and_comes_back_to_its_own(run_demo, mount, tmp_path):
    top = tmp_path / "top"
    disc, mod = unpack_mod(GOD_HAND, tmp_path / "released", version=2)
    game = write_files(top / "game", {GOD_HAND: disc.read_bytes(), "notes.txt": b"mine"})
    mod = mod.rename(top / "mod")
    before = files_in(game), files_in(mod)
    gdfs("mount", game, top / "mount")
    mount.used.add(top / "mount")

    said = run_demo()
    for shown in (
        "003.mot.glb",
        "room.glb",
        "theme.adx.wav",
        "walk.bck.glb",
        "Ahoy, {player}!",
        str(top / "game"),
    ):
        assert shown in said
    (note := top / "mount/WindWaker.iso/files/readme.txt").write_bytes(b"edited")
    run_demo()
    assert note.read_bytes() == b"edited"
    assert (files_in(game), files_in(mod)) == before


def test_every_page_is_in_the_table():
    table = (PROJECT / "README.md").read_text("utf-8").partition("## Docs")[2]
    assert set(re.findall(r"\((docs/\w+\.md)\)", table)) >= set(PAGES[1:])
