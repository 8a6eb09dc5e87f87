"""Mods that change the same executable, plain file or picture, stacked as folders and as zips."""

import json
import re
from itertools import permutations

import numpy as np
import pytest

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.demo import tunes
from gdfs.formats.ps2.adx_layout import Coding
from tests.formats.painting import MAGENTA, PICTURES, painted
from tests.formats.settings import with_cells
from tests.formats.specimens import iso, textures
from tests.formats.specimens.executables import CODE, DATA, dol
from tests.formats.specimens.sounds import tone
from tests.formats.test_executables import DOL, ELF, FREE, NUMBERS, REL, SECTIONS, TEXT, loaded
from tests.formats.test_plain import patched
from tests.small_games import loose
from tests.support import edited, pixels_of, png_of, read

PLAIN, BTI, TIM = bytes(range(1, 201)), PICTURES["BTI, RGBA32"], PICTURES["TIM2, 32 bits"]
ADX = tunes.adx(tone(200), 48_000, coding=Coding(is_encrypted=False))
MOTION, MODEL = b"mtb3" + PLAIN, loose("lighthouse.bdl")
BANK = ps2.bank({"skin": TIM, "hair": TIM})
FILES = {
    "code.dol": DOL,
    "a.arc": cube.rarc({"plain.bin": PLAIN, "d_a.rel": cube.compressed(REL)}),
    "game.elf": ELF,
    "logo.bti": BTI,
    "opening.bnr": textures.documents()["BNR1"],
    "several.tm2": textures.several(TIM, TIM),
    "p.dat": ps2.dat([("tm3", BANK), ("mot", MOTION)]),
    "q.tm3": ps2.bank({"skin": PICTURES["TIM2, 4 bits"]}),
    "single.tm2": TIM,
    "theme.bin": ADX,
    "model.bdl": MODEL,
    "movie.thp": PLAIN,
}
DISC = cube.disc(FILES)


class Stack:
    def __init__(self, cli, top, is_zipped, game=DISC, folder="files/"):
        self.cli, self.top, self.is_zipped, self.folder = cli, top, is_zipped, folder
        self.game = top / "game.iso"
        self.game.write_bytes(game)

    def mod(self, name, files, command="put"):
        for path, data in files.items():
            (saved := self.top / "saved").write_bytes(data)
            self.cli(command, self.game, self.folder + path, saved, "--mod", self.top / name)
        if self.is_zipped:
            self.cli("zip", self.game, self.top / f"{name}.zip", "--mod", self.top / name)
        return f"--mod={self.top / name}{'.zip' * self.is_zipped}"

    def built(self, *mods):
        """A function that reads from the built disc, and the clashes."""
        (out := self.top / "out.iso").unlink(missing_ok=True)
        self.cli("build", self.game, out, *mods)
        clashes = json.loads(self.cli("status", "--json", self.game, *mods, status=None).out)["clashes"]
        disc = out.read_bytes()
        return lambda path: read(disc, self.folder + path), clashes


@pytest.fixture(params=[False, True], ids=["folders", "zips"])
def stack(request, cli, tmp_path):
    return Stack(cli, tmp_path, request.param)


def shown_in_game(path):
    return read(DISC, f"files/{path}")


def flat(colour, side=32):
    return np.full((side, side, 4), colour, np.uint8)


def test_plain_files_and_executables_combine_in_either_order(stack):
    places = {"a.arc/plain.bin": (PLAIN, 5, 6), "code.dol": (DOL, 0x103, 0x104)}
    places |= {"game.elf": (ELF, 0x103, 0x104), "a.arc/d_a.rel": (REL, 0x6F, 0x70)}
    one = stack.mod("one", {path: patched(old, {at: b"\xaa"}) for path, (old, at, _) in places.items()})
    two = stack.mod("two", {path: patched(old, {at: b"\xbb"}) for path, (old, _, at) in places.items()})
    for order in permutations([one, two]):
        built, clashes = stack.built(*order)
        assert clashes == []
        for path, (old, at, _) in places.items():
            assert built(path) == patched(old, {at: b"\xaa\xbb"}), path
    assert stack.built(one, two, "--no-merge")[0]("code.dol") == patched(DOL, {0x104: b"\xbb"})


@pytest.mark.parametrize(
    ("path", "old", "offsets", "place"),
    [
        ("a.arc/plain.bin", PLAIN, (0x21, 0x21), "offset 0x21"),
        ("code.dol", DOL, (0x104, 0x107), "offset 0x104 (address 0x80003104)"),
        ("game.elf", ELF, (0x104, 0x107), "offset 0x104"),
    ],
    ids=["plain", "DOL", "ELF"],
)
def test_an_overlap_names_the_offset_and_both_mods(stack, path, old, offsets, place):
    earlier, later = (patched(old, {at: bytes([0xA0 + n])}) for n, at in enumerate(offsets))
    built, (clash,) = stack.built(stack.mod("one", {path: earlier}), stack.mod("two", {path: later}))
    assert built(path) == later
    assert all(word in clash for word in (path, place, "one", "two")), clash


def test_dols_that_add_sections_combine_by_address(stack):
    one = dol({0: (CODE, patched(TEXT, {0: b"hook"})), 1: (FREE, b"a" * 32), 7: (DATA, NUMBERS)})
    two = dol(SECTIONS | {0: (CODE, patched(TEXT, {8: b"jump"})), 1: (FREE + 32, b"b" * 64)})
    stack.game.write_bytes(edited(DISC, {"sys/main.dol": DOL}))
    stack.folder = "sys/"
    built, clashes = stack.built(stack.mod("one", {"main.dol": one}), stack.mod("two", {"main.dol": two}))
    assert clashes == []
    assert loaded(built("main.dol")) == {
        CODE: ("code", patched(TEXT, {0: b"hook", 8: b"jump"})),
        FREE: ("code", b"a" * 32),
        FREE + 32: ("code", b"b" * 64),
        DATA: ("data", NUMBERS),
    }


def test_the_bytes_of_a_picture_a_model_a_motion_or_a_sound_are_never_mixed(stack):
    places = {"logo.bti": 64, "single.tm2": 200, "p.dat/001.mot": 100, "theme.bin": 80, "movie.thp": 9}
    places |= {"model.bdl": MODEL.index(b"VTX1") + 0x100, "p.dat/000.tm3.d/001_hair.tim3": 200}
    earlier, later = (
        {path: patched(shown_in_game(path), {at + step: b"\x01\x02"}) for path, at in places.items()}
        for step in (0, 4)
    )
    built, clashes = stack.built(stack.mod("one", earlier), stack.mod("two", later))
    assert [path for path in places if built(path) != later[path]] == []
    assert [path for path in places if not any(path.split(".d/")[0] in clash for clash in clashes)] == []


def test_banks_combine_by_picture_however_each_mod_holds_its_own(stack):
    red, blue = flat((255, 0, 0, 255)), flat((0, 0, 255, 255), 64)
    mods = [
        stack.mod("view", {"p.dat/000.tm3.d/000_skin.png": png_of(red)}),
        stack.mod("whole", {"p.dat/000.tm3": ps2.bank({"skin": TIM, "hair": painted(TIM, blue)})}),
        stack.mod("added", {"p.dat/000.tm3.d/002_hat.png": png_of(flat(MAGENTA))}, "add"),
    ]
    for order in mods, mods[::-1]:
        built, clashes = stack.built(*order)
        assert clashes == []
        for name, pixels in {"000_skin": red, "001_hair": blue, "002_hat": flat(MAGENTA)}.items():
            assert np.array_equal(pixels_of(built(f"p.dat/000.tm3.d/{name}.png")), pixels), name


def test_different_parts_of_one_file_combine(stack):
    pictures = ["logo.bti.png", "opening.bnr.png", "several.tm2.d/000.png", "model.bdl.d/000_wall.png"]
    wanted = {path: np.full_like(pixels_of(shown_in_game(path)), MAGENTA) for path in pictures}
    cells = {"logo.bti.csv": {"wrap_s": "mirror"}, "opening.bnr.csv": {"title": "Mine"}}
    cells["model.bdl.d/formats.csv"] = {"wrap_t": "mirror"}
    tables = {path: with_cells(shown_in_game(path), **new) for path, new in cells.items()}
    one = stack.mod("one", {path: png_of(pixels) for path, pixels in wanted.items()})
    two = stack.mod("two", tables | {"several.tm2.d/001.png": png_of(flat(255, 8))})
    for order in permutations([one, two]):
        built, clashes = stack.built(*order)
        assert clashes == []
        for path, pixels in (wanted | {"several.tm2.d/001.png": flat(255, 8)}).items():
            assert np.array_equal(pixels_of(built(path)), pixels), path
        assert {path: with_cells(built(path)) for path in tables} == tables


def test_different_cells_of_the_settings_combine(stack):
    tables = ["logo.bti.csv", "model.bdl.d/formats.csv"]
    one, two = (
        stack.mod(column, {path: with_cells(shown_in_game(path), **{column: "mirror"}) for path in tables})
        for column in ("wrap_s", "wrap_t")
    )
    built, clashes = stack.built(one, two)
    assert clashes == []
    assert [built(path).count(b"mirror,mirror") for path in tables] == [1, 1]


def test_a_raised_buffer_combines_with_a_code_mod(cli, tmp_path):
    stack = Stack(cli, tmp_path, False, iso({"SLUS_215.03": ELF}), "")
    raised = stack.mod("raised", {"SLUS_215.03.json": b'{"player_buffer": 2000896}'})
    code = stack.mod("code", {"SLUS_215.03": patched(ELF, {0x100: b"code"})})
    for order in permutations([raised, code]):
        built, clashes = stack.built(*order)
        assert (built("SLUS_215.03")[0x100:0x104], clashes) == (b"code", [])
        assert json.loads(built("SLUS_215.03.json"))["player_buffer"] == 2_000_896


@pytest.mark.parametrize("order", [1, -1], ids=["PNG first", "CSV first"])
def test_a_banks_png_is_encoded_in_the_new_format_whichever_is_saved_first(stack, order):
    pixels = np.resize(np.array([(level, 0, 0, 255) for level in range(64)], np.uint8), (32, 32, 4))
    saves = [("000_skin.png", png_of(pixels)), ("formats.csv", b"picture,pixel_format\n000_skin.png,256")]
    built, _ = stack.built(stack.mod("one", {f"q.tm3.d/{name}": data for name, data in saves[::order]}))
    assert np.array_equal(pixels_of(built("q.tm3.d/000_skin.png")), pixels)
    assert built("q.tm3.d/formats.csv").splitlines()[1] == b"000_skin.png,256 colours"


def test_adding_to_a_bank_keeps_the_mods_other_edits_of_it(stack):
    red, formats = flat((255, 0, 0, 255)), b"picture,pixel_format\n000_skin.png,256"
    stack.mod("one", {"q.tm3.d/000_skin.png": png_of(red), "q.tm3.d/formats.csv": formats})
    stack.mod("one", {"q.tm3.d/001_hat.png": png_of(flat(MAGENTA))}, "add")
    built, _ = stack.built(stack.mod("one", {"q.tm3.d/001_hat.png": png_of(red)}))
    assert built("q.tm3.d/formats.csv").splitlines()[1:] == [
        b"000_skin.png,256 colours",
        b"001_hat.png,16 colours",
    ]
    for name in "000_skin", "001_hat":
        assert np.array_equal(pixels_of(built(f"q.tm3.d/{name}.png")), red)


def test_a_clash_names_every_mod_whose_changes_it_leaves_out(stack):
    changes = {"first": {5: b"a"}, "second": {50: b"b"}, "third": {5: b"c"}}
    mods = [stack.mod(name, {"a.arc/plain.bin": patched(PLAIN, new)}) for name, new in changes.items()]
    built, (clash,) = stack.built(*mods)
    assert built("a.arc/plain.bin") == patched(PLAIN, changes["third"])
    assert all(name in clash for name in changes), clash


def test_one_mods_format_applies_to_anothers_painting(stack):
    tables = {"logo.bti.csv": "logo.bti.png", "model.bdl.d/formats.csv": "model.bdl.d/000_wall.png"}
    paint = stack.mod("paint", dict.fromkeys(tables.values(), png_of(flat(MAGENTA))))
    smaller = stack.mod(
        "format", {path: with_cells(shown_in_game(path), pixel_format="RGB565", mipmaps=1) for path in tables}
    )
    for order in permutations([paint, smaller]):
        built, clashes = stack.built(*order)
        assert clashes == []
        for table, png in tables.items():
            assert np.array_equal(pixels_of(built(png)), flat(MAGENTA))
            assert re.search(rb",RGB565,.*,1$", built(table).splitlines()[1])
