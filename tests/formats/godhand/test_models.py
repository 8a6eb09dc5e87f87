"""Models and motions, as they are shown."""

import sys
from random import Random
from struct import pack

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, FormatError
from gdfs.demo import ps2_packers as ps2
from gdfs.demo.figure import packers
from gdfs.demo.figure.packers import Piece
from gdfs.demo.figure.shapes import sheet
from gdfs.formats.godhand.model import Model
from gdfs.formats.godhand.motions import posing
from scripts.bench import models as bench
from tests.formats.godhand.modelling import Among, Glb, Subject, entries_of
from tests.formats.specimens import models as specimens
from tests.formats.specimens.tables import DOORS, ENEMIES, OBJECTS
from tests.formats.test_laws import corrupt
from tests.media.gltf_validator import validate
from tests.small_games import loose
from tests.support import contents, edited, faults, read, run

INVENTED = b"scr\0" + b"an invented model: hero\n" * 8
FIGURE = entries_of(specimens.figure_dat())
PROP = packers.md(
    [((0, 0, 0), -1)],
    [Piece("sign", [packers.figure_buffer([sheet((0, 1, 0), (1, 0, 0), (0, -1, 0))], 9)], (5, 0, 0))],
)
MARKED_ROOM = ps2.dat([("scp", specimens.room_dat()), ("ems", ENEMIES), ("oms", OBJECTS), ("jmp", DOORS)])


def views_of(data):
    return contents(data, views=True).keys() - contents(data).keys()


def test_a_model_laid_out_by_hand_is_read():
    arrays = [
        pack("<3fI3fI3fI3fI", 0, 0, 0, 0x8000, 1, 0, 0, 0x8000, 0, 1, 0, 1, 1, 1, 0, 1),
        bytes([0, 0, 0x81, 0]) * 4,
        pack("<8h", 0, -4096, 4096, -4096, 0, 0, 2048, 4096),
        bytes([128, 64, 255, 32]) * 4,
        bytes([0, 0, 4, 0, 25, 75, 0, 0]) * 4,
    ]
    buffer = pack("<5IHH8x", 32, 96, 112, 128, 144, 4, 0x0107) + b"".join(arrays)
    bones = pack("<3f2h3f2h", 0, 1, 0, -1, -1, 0.5, 0, 0, -1, 0)
    mesh = pack("<4sIHH16xfI12x", b"mdb\0", 48, 2, 1, 1, 80) + bones + buffer
    record = pack("<iI8s9f60x", -len(mesh), 0, b"8 chars.", 1, 1, 1, *[0] * 6)
    glb = Subject({"a": pack("<4s4I12x", b"scr\0", 3, 1, 0, 32 + len(mesh)) + mesh + record}).glb()
    (part,) = glb.parts("000_8_chars_")
    found = {key: glb.get(index)[3].round(3).tolist() for key, index in part["attributes"].items()}
    assert found == {
        "POSITION": [1, 1, 0],
        "NORMAL": [0, 0, -1],
        "TEXCOORD_0": [0.5, 2],
        "COLOR_0": [1, 0.5, 1, 0.25],
        "JOINTS_0": [0, 1, 0, 0],
        "WEIGHTS_0": [0.25, 0.75, 0, 0],
    }
    assert glb.get(part["indices"]).ravel().tolist() == [1, 0, 2, 2, 1, 3]
    assert glb.json["materials"][0]["name"] == "tex007"
    assert glb.world()["bone01"][:3, 3].tolist() == [0.5, 1, 0]


def test_each_kind_of_file_has_its_views():
    assert {path for path in views_of(specimens.figure_dat()) if ".glb" in path} == {
        "001.md.d/model.glb",
        "001.md.d/animated.glb",
        "001.md.d/002.mot.glb",
    }
    assert {path for path in views_of(specimens.room_dat()) if ".glb" in path} == {
        "000.scr.d/model.glb",
        "room.glb",
    }
    assert list(Subject({"a.md": specimens.figure(), "b.mot": b"mtb3 is no motion"}).views) == ["model.glb"]


def test_what_only_has_the_magic_has_no_view_and_no_fault():
    cut_short = specimens.figure()[:-112]
    data = ps2.dat(
        [("md", INVENTED), ("scr", INVENTED), ("mot", b"mtb3an invented motion"), ("md", cut_short)]
    )
    assert views_of(data) == set()
    assert faults(data) == {}


def test_listing_asks_for_no_sibling():
    context = Among("001.md", FIGURE)
    assert [view.name for view in Model(Blob.of(FIGURE["001.md"])).views(context)] == ["001.md.d"]
    assert context.asked == []


def test_sizing_decodes_nothing(tmp_path):
    (tmp_path / "a.dat").write_bytes(
        ps2.dat([("dat", specimens.figure_dat()), ("scp", specimens.room_dat())])
    )
    script = """if True:
        import sys, gdfs
        sizes = [path.stat().st_size for path in gdfs.open(sys.argv[1]).rglob("*.glb")]
        print(len(sizes), "numpy" in sys.modules)
    """
    assert run(sys.executable, "-c", script, tmp_path / "a.dat").stdout == "5 False\n"


def test_alpha_decides_how_a_picture_is_drawn():
    materials = Subject(FIGURE).glb().json["materials"]
    assert [(one["name"], one["alphaMode"]) for one in materials] == [
        ("tex000", "OPAQUE"),
        ("tex001", "MASK"),
        ("tex002", "BLEND"),
    ]


def test_the_bank_is_the_nearest_before_it_or_else_after():
    single = ps2.bank({"one": ps2.blank_tim(8, 8, 4, is_swizzled=False)})
    model, triple = specimens.figure(), specimens.bank()

    def pictures(*files):
        return len(Subject(dict(zip("abcd", files, strict=False))).glb().json.get("images", ()))

    assert pictures(triple, single, model, triple) == 1  # and an index past its end
    assert pictures(model, b"other", triple, single) == 3
    assert pictures(model) == pictures(b"TM3\0 damaged", model) == 0


@pytest.mark.parametrize("tags", ["tm3 tm3 md md", "md md tm3 tm3", "tm3 md tm3 md", "md tm3 md tm3"])
def test_an_enemys_kth_model_takes_its_kth_bank(tags):
    banks = iter([specimens.bank(), ps2.bank({"one": ps2.blank_tim(8, 8, 4, is_swizzled=False)})])
    data = ps2.dat([(tag, specimens.figure() if tag == "md" else next(banks)) for tag in tags.split()])
    views = [f"{slot:03}.md.d/model.glb" for slot, tag in enumerate(tags.split()) if tag == "md"]
    assert [Glb(read(data, view)).json["images"][0]["name"] for view in views] == ["000_solid", "000_one"]


def test_a_room_has_a_named_marker_for_each_enemy_object_and_door():
    glb = Glb(read(MARKED_ROOM, "000.scp/room.glb"))
    markers = [node for node in glb.json["nodes"] if "mesh" not in node]
    assert {marker["name"][:7] for marker in markers} == {"001.ems", "002.oms", "003.jmp"}
    assert glb.node("002.oms row 2: ol1c gate0001")["translation"] == [1, 2, 3]
    elvis = glb.world()["001.ems row 2: Elvis"]
    assert np.allclose(elvis[:3, 2:].T, [(np.sin(3), 0, np.cos(3)), (1.5, 0, -4)], atol=1e-6)
    table = read(MARKED_ROOM, "001.ems.csv").replace(b"Elvis,1.5", b"Elvis,7")
    moved = Glb(read(edited(MARKED_ROOM, {"001.ems.csv": table}), "000.scp/room.glb"))
    assert moved.node("001.ems row 2: Elvis")["translation"] == [7, 0, -4]


@pytest.mark.heavy
def test_markers_are_valid_gltf():
    assert validate(read(MARKED_ROOM, "000.scp/room.glb"))["issues"]["numWarnings"] == 0


def test_a_room_has_each_model_with_its_own_bank_and_skips_the_damaged():
    damaged = specimens.scenery().replace(b"mdb", b"bad")
    other = ps2.bank({"one": ps2.blank_tim(16, 16, 4, is_swizzled=False)})
    scenery = [("scr", specimens.scenery())]
    data = ps2.dat(
        [*scenery, ("tm3", specimens.bank()), ("scr", damaged), *scenery, ("tm3", other), *scenery]
    )
    glb = Glb(read(data, "room.glb"))
    assert glb.names() == ["000_floor", "001_wall"] * 3
    assert [mesh["primitives"][0]["material"] for mesh in glb.json["meshes"]] == [0, 1, 0, 1, 2, 3]
    assert len(glb.json["images"]) == 2


def test_a_model_with_no_weights_moves_with_its_first_bone():
    subject = Subject({"a.md": PROP, "b.mot": packers.mot(2, [packers.curve(0, 1, [0, 1])])})
    assert "skins" not in subject.glb().json
    glb = subject.glb("animated.glb")
    assert glb.node("000_sign")["skin"] == 0
    assert glb.corners(glb.parts()[0])[..., 0].min() == 5


def test_small_files_cannot_ask_for_large_ones(monkeypatch):
    mesh = packers.scr([Piece("a", [packers.buffer([bytes(8 * 0xFFFF), *[b""] * 4], 0xFFFF, 0)])])
    record_at = int.from_bytes(mesh[16:20], "little")
    shared = pack("<4s3I", b"scr\0", 3, 17, 0) + pack("<I", 96 + record_at) * 17
    with pytest.raises(Damaged, match="limit"):
        Subject({"a": shared.ljust(96, b"\0") + mesh})

    monkeypatch.setattr(posing, "bake", None)
    long = packers.mot(8192, [packers.curve(bone, 3, [0, 1]) for bone in range(5)])
    subject = Subject(FIGURE | {f"{n}.mot": long for n in range(500)})
    assert 127 << 20 < subject.views["animated.glb"].render().size <= 128 << 20


def sound_files():
    random = Random(1)
    slots = [("md", bench.md(random, 9000)), ("md", PROP), ("mot", bench.mot(random, 6700))]
    slots += [("mot", bench.mot(random, 10)), ("scr", bench.scr(random, 9000)), ("md", bench.md(random, 10))]
    return [
        *map(loose, ["em01.dat", "em02.dat", "r101.dat"]),
        specimens.figure_dat(),
        specimens.room_dat(),
        ps2.dat(slots),
    ]


def glbs_of(data):
    return [found for path, found in contents(data, views=True).items() if path.endswith(".glb")]


@pytest.mark.heavy
def test_every_glb_is_valid():
    glbs = [glb for data in sound_files() for glb in glbs_of(data)]
    assert len(glbs) == 30
    assert [validate(glb)["issues"]["numWarnings"] for glb in glbs] == [0] * len(glbs)


def test_whatever_opens_is_its_promised_size_and_saves_back_unchanged():
    random, opened = Random(2), 0
    for _ in range(80):
        files = dict(FIGURE) if random.random() < 0.6 else entries_of(specimens.room_dat())
        name = random.choice([name for name in files if not name.endswith("tm3")])
        files[name] = corrupt(files[name], random)
        try:
            subject = Subject(files)
        except (FormatError, StopIteration):
            continue
        opened += 1
        glbs = [subject.glb(view) for view in subject.views]  # which checks the size in the header
        assert subject.save(glbs[0]).data == subject.data
    assert opened > 24
