"""What `gdfs demo` writes. Its recipes are in tests/mount/manual."""

from struct import unpack_from

import numpy as np
import pytest

from gdfs.demo.games import demo_files
from tests.formats.godhand.modelling import Glb
from tests.media.gltf_validator import validate
from tests.support import PLAYER, contents, files_in, gdfs, read, refusal, write_files

LINK = "files/res/Object/Link.arc/bdl/cl.bdl"
ISLAND = "files/res/Stage/sea/Room1.arc"
YARD = "_DATA.AFS/st1/r100.dat"
HAS_A_VIEW = {
    **dict.fromkeys(["md", "scr", "bdl", "dzb"], ".d/model.glb"),
    **dict.fromkeys(["ems", "oms", "sca", "jmp", "msd", "bmg"], ".csv"),
    **dict.fromkeys(["seq", "bck", "btk", "03"], ".json"),
    **dict.fromkeys(["tm2", "bti", "bnr"], ".png"),
    **dict.fromkeys(["adx", "afc"], ".wav"),
}


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("demo"), demo_files())


@pytest.fixture(scope="module")
def shown(top):
    """Every file and view of both discs, by path."""
    god_hand, wind_waker = (contents(disc.read_bytes(), views=True) for disc in sorted(top.glob("*.iso")))
    return god_hand | wind_waker


def test_it_is_sound(top):
    result = gdfs("check", top)
    assert result.stdout + result.stderr == ""


def test_nothing_is_a_stub(shown):
    wanted = {path: HAS_A_VIEW.get(path.rpartition(".")[2]) for path in shown}
    assert {path.rpartition(".")[2] for path, view in wanted.items() if view} == HAS_A_VIEW.keys()
    assert [path for path, view in wanted.items() if view and path + view not in shown] == []
    assert {f"{PLAYER}/001.md.d/007.mot.glb", f"{LINK}.d/walk.bck.glb"} <= shown.keys()


def test_the_loose_files_are_the_discs_own(top):
    on_discs = {"pl00.dat": PLAYER, "r100.dat": YARD, "ev00.dat": "_DATA.AFS/ev/ev00.dat"}
    assert {path.name for path in (top / "loose").iterdir()} == {*on_discs, "ActorDat.bin", "ItemTable.bin"}
    for name, path in on_discs.items():
        assert (top / "loose" / name).read_bytes() == read((top / "GodHand.iso").read_bytes(), path)


def test_the_room_marks_what_its_tables_place(shown):
    names = " ".join(node.get("name", "") for node in Glb(shown[f"{YARD}/003.scp/room.glb"]).json["nodes"])
    assert (names.count("em00"), names.count("om11"), names.count("door to r101")) == (3, 2, 1)


@pytest.mark.parametrize(
    "model", [f"{PLAYER}/001.md", "_DATA.AFS/em/em00.dat/001.md", LINK, f"{ISLAND}/bdl/model.bdl"]
)
def test_a_models_faces_agree_with_its_normals(shown, model):
    glb = Glb(shown[f"{model}.d/model.glb"])
    for part in glb.parts():
        a, b, c = glb.corners(part).swapaxes(0, 1)
        agreement = (np.cross(b - a, c - a) * glb.corners(part, "NORMAL").sum(1)).sum(1)
        assert agreement.min() >= 0 and np.median(agreement) > 0  # a sleeve's tip has faces of no area


def test_the_executables_are_laid_out_as_the_games_are(top, shown):
    offset, address = unpack_from("<2I", shown["SLUS_215.03"], 56)
    assert unpack_from("<I", shown["SLUS_215.03"], offset + 0x30D798 - address) == (0x3C04001E,)
    assert "DOL executable" in gdfs("info", top / "WindWaker.iso/sys/main.dol").stdout


@pytest.mark.parametrize(
    ("disc", "path", "edit", "cause"),
    [
        ("GodHand.iso", f"{PLAYER}/002.txe", lambda _: bytes(2_000_000), "buffer of 1,992,704"),
        ("GodHand.iso", f"{YARD}/004.ems.csv", lambda old: old + old.partition(b"\n")[2] * 21, "holds 64"),
        ("WindWaker.iso", f"{ISLAND}/dzr/room.dzr/SCLS.bin.csv", lambda old: old.splitlines()[0], "exit00"),
        (
            "WindWaker.iso",
            "files/res/Object/LkAnm.arc/bcks/walk.bck",
            lambda old: old + bytes(0xB400),
            "buffer",
        ),
    ],
    ids=["player", "enemies", "exit", "animation"],
)
def test_the_games_rules_hold(top, shown, tmp_path, disc, path, edit, cause):
    mod = write_files(tmp_path / "mod", {path: edit(shown[path])})
    result = gdfs("build", top / disc, tmp_path / "out.iso", "--mod", mod, check=False)
    assert result.returncode == 1 and cause in result.stderr


@pytest.mark.heavy
def test_every_glb_is_valid(shown):
    reports = [validate(data) for path, data in shown.items() if path.endswith(".glb")]
    assert len(reports) > 20 and all(report["info"]["totalTriangleCount"] for report in reports)


def test_an_extract_with_an_edited_animation_of_another_archive_is_imported(top, tmp_path):
    disc, views = top / "WindWaker.iso", "files/res/Object/Link.arc/bdl/cl.bdl.d"
    theirs = write_files(
        tmp_path / "theirs", {f"{views}/wait.bck.glb": read(disc.read_bytes(), f"{views}/walk.bck.glb")}
    )
    assert "gdfs import" in refusal("build", disc, tmp_path / "out.iso", "--mod", theirs)
    gdfs("import", disc, theirs, "--mod", mod := tmp_path / "mod")
    assert list(files_in(mod)) == ["files/res/Object/LkAnm.arc/bcks/wait.bck"]
