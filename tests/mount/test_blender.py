"""Models through the real Blenders in a mount."""

import numpy as np
import pytest

from tests.blender import BLENDERS, run_blender
from tests.formats.gamecube.j3d.support import checks
from tests.formats.godhand.modelling import Glb
from tests.small_games import loose
from tests.support import (
    edited,
    files_in,
    pixels_of,
    png_of,
    read,
    status,
    write_files,
)

MODELS = ["em01.dat/001.md", "r101.dat/003.scp/002.scr", "lighthouse.bdl", "island.dzb"]


@pytest.fixture
def top(mount, small_games, mod):
    return mount(small_games / "loose", "--mod", mod)


@pytest.mark.heavy
@pytest.mark.parametrize("blender", BLENDERS)
def test_an_untouched_model_leaves_the_mod_empty(top, mod, log, blender):
    views = [f"{model}.d/model.glb" for model in MODELS]
    run_blender(blender, "for path in arguments: load(path); save(path)", *(top / view for view in views))
    assert [view for view in views if f"saved {view}" not in log()] == []
    assert files_in(mod) == {}


@pytest.mark.parametrize(
    ("model", "picture"),
    [("em01.dat/001.md", "em01.dat/000.tm3.d/000_*.png"), ("lighthouse.bdl", "lighthouse.bdl.d/000_*.png")],
)
def test_a_saved_model_shows_a_picture_that_is_repainted_later(top, model, picture):
    view, (png,) = top / f"{model}.d/model.glb", top.glob(picture)
    glb = Glb(view.read_bytes())
    glb.change(glb.parts()[0], "POSITION", lambda rows: rows * 1.5)
    view.write_bytes(bytes(glb))
    assert view.read_bytes() == bytes(glb)
    painted = checks(*pixels_of(png.read_bytes()).shape[1::-1])
    png.write_bytes(png_of(painted))
    shown = Glb(view.read_bytes())
    assert np.array_equal(pixels_of(shown.view(shown.json["images"][0]["bufferView"])), painted)
    assert shown.triangles() == glb.triangles()


@pytest.mark.parametrize("order", [1, -1])
def test_one_mods_whole_model_combines_with_anothers_picture(mount, small_games, tmp_path, order):
    game = small_games / "loose"
    glb = Glb(read(loose("lighthouse.bdl"), "file.d/model.glb"))
    glb.change(glb.parts()[0], "POSITION", lambda rows: rows * 1.5)
    reshaped = edited(loose("lighthouse.bdl"), {"file.d/model.glb": bytes(glb)})
    mods = [
        write_files(tmp_path / "shape", {"lighthouse.bdl": reshaped}),
        write_files(tmp_path / "paint", {"lighthouse.bdl.d/000_wall.png": png_of(checks(8, 8))}),
    ][::order]
    model = (mount(game, *(f"--mod={mod}" for mod in mods)) / "lighthouse.bdl").read_bytes()
    assert model == edited(reshaped, {"file.d/000_wall.png": png_of(checks(8, 8))})
    assert status(game, *mods).keys() == {"edits"}
