"""Models through the real Blenders in a mount, and the recipes of docs/models.md, run as they stand."""

import io
import re
import shlex
import zipfile
from random import Random

import numpy as np
import pytest

from gdfs.demo import figure, lighthouse
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.mount.mountpoint import is_gdfs_mount
from scripts.bench import j3d_models, models
from tests.blender import BLENDERS, run_blender
from tests.formats.gamecube.j3d.drawing import Drawing
from tests.formats.gamecube.j3d.support import checks
from tests.formats.godhand.modelling import Glb, entries_of
from tests.formats.specimens import models as specimens
from tests.formats.test_executables import ELF
from tests.formats.windwaker.walking import walk
from tests.support import (
    GDFS,
    PLAYER,
    PROJECT,
    edited,
    files_in,
    gdfs,
    node_at,
    pixels_of,
    png_of,
    read,
    run,
    sh,
    status,
    write_files,
)

FILES = figure.files() | lighthouse.files()
MODELS = ["em01.dat/001.md", "r101.dat/003.scp/002.scr", "lighthouse.bdl", "island.dzb"]
EDIT, PACK, FLOOR, NEW_PLAYER = re.findall(
    r"(?ms)^```sh\n(.*?)^```", (PROJECT / "docs/models.md").read_text("utf-8")
)
LINK, ROOM = "files/res/Object/Link.arc/bdl/cl.bdl", "files/res/Stage/sea/Room1.arc/dzb/room.dzb"
PACKS_MODEL = j3d_models.hero(limbs=2, size=0)


@pytest.fixture
def top(mount, mod, tmp_path):
    return mount(write_files(tmp_path / "game", FILES) / "loose", "--mod", mod)


@pytest.fixture
def follow(tmp_path):
    """Runs a recipe, and gives the disc with its mods."""

    def follow(recipe, disc, *mods):
        sh(f'gdfs() {{ {shlex.join(GDFS)} "$@"; }}\n{EDIT}{recipe}', cwd=tmp_path, timeout=300)
        gdfs("build", disc, "built.iso", *(f"--mod={mod}" for mod in mods), cwd=tmp_path)
        return (tmp_path / "built.iso").read_bytes()

    yield follow
    if is_gdfs_mount(tmp_path / "mnt"):
        run("fusermount3", "-uz", tmp_path / "mnt")


@pytest.fixture
def wind_waker(tmp_path):
    link = cube.rarc({"bdl": {"cl.bdl": FILES["loose/lighthouse.bdl"]}})
    room = cube.rarc({"dzb": {"room.dzb": FILES["loose/island.dzb"]}})
    disc = cube.disc({"res": {"Object": {"Link.arc": link}, "Stage": {"sea": {"Room1.arc": room}}}})
    return write_files(tmp_path, {"WindWaker.iso": disc}) / "WindWaker.iso"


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
def test_one_mods_whole_model_combines_with_anothers_picture(mount, tmp_path, order):
    game = write_files(tmp_path / "game", FILES) / "loose"
    glb = Glb(read(FILES["loose/lighthouse.bdl"], "file.d/model.glb"))
    glb.change(glb.parts()[0], "POSITION", lambda rows: rows * 1.5)
    reshaped = edited(FILES["loose/lighthouse.bdl"], {"file.d/model.glb": bytes(glb)})
    mods = [
        write_files(tmp_path / "shape", {"lighthouse.bdl": reshaped}),
        write_files(tmp_path / "paint", {"lighthouse.bdl.d/000_wall.png": png_of(checks(8, 8))}),
    ][::order]
    model = (mount(game, *(f"--mod={mod}" for mod in mods)) / "lighthouse.bdl").read_bytes()
    assert model == edited(reshaped, {"file.d/000_wall.png": png_of(checks(8, 8))})
    assert status(game, *mods).keys() == {"edits"}


@pytest.mark.heavy
def test_installing_recolouring_and_reshaping_a_player_pack(follow, wind_waker, tmp_path):
    with zipfile.ZipFile(tmp_path / "pack.zip", "w") as pack:
        pack.writestr("Star/Link.arc", cube.rarc({"bdl": {"cl.bdl": PACKS_MODEL}}))
    (tmp_path / "tunic.png").write_bytes(png_of(checks(64, 64)))
    disc = follow(PACK, wind_waker, "pack", "my-link")
    assert np.array_equal(pixels_of(read(disc, f"{LINK}.d/000_skin.png")), checks(64, 64))
    assert b"\nlimb0,material0,255,200,200,255" in read(disc, f"{LINK}.d/materials.csv")
    assert list(map(len, Drawing(read(disc, LINK)).shapes)) == [6 * 288, 288]


@pytest.mark.heavy
def test_changing_a_floor(follow, wind_waker):
    before, after = walk(FILES["loose/island.dzb"]), walk(read(follow(FLOOR, wind_waker, "my-room"), ROOM))
    assert sorted(met.corners for met in after) == sorted(met.corners for met in before)
    assert {met.words for met in after - before} == {(0x07F860FF, 0x400FF, 0xFFFFFF00, 0)}
    assert (after - before).total() == 34


def test_replacing_the_player(follow, tmp_path):
    enemy = entries_of(FILES["loose/em01.dat"])
    gene = [("tm3", specimens.bank()), ("md", models.md(Random(1), 180_000, textures=3))]
    filling = bytes(1_992_704 - 2208 - len(ps2.dat(gene)))
    files = {
        "pl/pl00.dat": ps2.dat([*gene, ("txe", filling)]),
        "em/em00.dat": ps2.dat([("tm3", enemy["000.tm3"]), ("md", enemy["001.md"])]),
    }
    fst = ps2.fst({path: len(data) for path, data in files.items()})
    ps2.write_iso(
        image := io.BytesIO(),
        {"SLUS_215.03": ELF, "GODHAND.FST": fst, "_DATA.AFS": ps2.afs(list(files.values()))},
    )
    (tmp_path / "GodHand.iso").write_bytes(image.getvalue())
    disc = follow(NEW_PLAYER, "GodHand.iso", "new-hero")
    assert node_at(disc, PLAYER).data.size > 1_992_704
    new, wanted = (Glb(read(disc, f"{dat}/001.md.d/model.glb")) for dat in (PLAYER, "_DATA.AFS/em/em00.dat"))
    drawn = [name for name in new.names() if new.triangles(name)]
    for own, name in zip(drawn, wanted.names(), strict=True):
        assert own[3:] == name[3:]
        assert {corners for _, corners in new.triangles(own)} == {
            corners for _, corners in wanted.triangles(name)
        }
    pictures = [[glb.view(image["bufferView"]) for image in glb.json["images"]] for glb in (new, wanted)]
    for ours, theirs in zip(pictures[0][3:], pictures[1], strict=True):
        assert np.array_equal(pixels_of(ours), pixels_of(theirs))
