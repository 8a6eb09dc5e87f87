from random import Random
from struct import pack, unpack_from

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import FormatError, PackError, Unreadable
from gdfs.demo.j3d_packers import j3d, name_table, section
from gdfs.formats.base import Context
from tests.formats.gamecube.j3d.support import Glb, checks, pictures, save, sections, views
from tests.formats.test_laws import corrupt
from tests.small_games import loose
from tests.support import edited, opened, png_of, read

I8, RGB565, C4, C8 = 1, 4, 8, 9
RED_BLUE, GREEN_BLUE = bytes.fromhex("f800001f").ljust(32, b"\0"), bytes.fromhex("07e0001f").ljust(32, b"\0")
INDEXES = b"\x01" * 32
THREE = (255, 0, 0, 255), (0, 255, 0, 255), (255, 255, 255, 255)
BDL = loose("lighthouse.bdl")


def texture(name, kind, side, pixels_at, palette_at=None, colours=2, wrap=0, levels=1):
    """The offsets count from the start of the data."""

    def header(to_data):
        palette = (0, 0, 0, 0) if palette_at is None else (1, 1, colours, to_data + palette_at)
        fields = kind, 0xCC, side, side, wrap, wrap, *palette, 8 * (levels - 1), levels, to_data + pixels_at
        return pack(">BBHHBBBBHI7xBB3xI", *fields)

    return name, header


def tex1(textures, data):
    headers = b"".join(header(32 * (len(textures) - n)) for n, (_, header) in enumerate(textures))
    names = name_table([name for name, _ in textures])
    return section("TEX1", pack(">H2x", len(textures)), [headers + data, names])


def bmt(textures, data):
    return j3d("bmt3", [tex1(textures, data)])


def header_of(data, index):
    return sections(data)["TEX1"][32 + 32 * index :][:32]


def assert_saves(data, name, pixels):
    """The picture changes, and no name and no other picture does."""
    new, _ = save(data, name, pixels)
    wanted, found = pictures(data) | {name: pixels}, pictures(new)
    assert list(found) == list(wanted)
    assert [name for name in wanted if not np.array_equal(found[name], wanted[name])] == []
    sections(new)
    return new


SHARING = bmt(
    [
        texture("plain", RGB565, 4, 96),
        texture("eyeh", C4, 8, 64, 0),
        texture("eyeh", C4, 8, 64, 32, wrap=2),
    ],
    RED_BLUE + RED_BLUE + INDEXES + bytes(range(32)),
)
# One set of pixels with two palettes, one palette for two sets, and a texture that lies across others.
TANGLED = bmt(
    [
        texture("a", C4, 8, 64, 0),
        texture("a", C4, 8, 64, 32),
        texture("b", C4, 8, 96, 0),
        texture("c", RGB565, 8, 64),
        texture("d", RGB565, 4, 128),
    ],
    RED_BLUE + GREEN_BLUE + INDEXES + b"\x10" * 32 + bytes(range(64)),
)


def test_headers_that_share_pixels_show_once_and_each_view_is_its_own_part():
    assert {name: view.part for name, view in views(SHARING).items()} == {
        "000_plain.png": 0,
        "001_eyeh.png": 1,
        "formats.csv": "formats.csv",
    }
    assert pictures(SHARING)["001_eyeh.png"][0, :2].tolist() == [[255, 0, 0, 255], [0, 0, 255, 255]]


@pytest.mark.parametrize("side", [4, 8, 32])
def test_sharers_change_together_and_keep_their_own_settings_and_palettes(side):
    new = assert_saves(SHARING, "001_eyeh.png", checks(side, side, THREE))
    first, second = (unpack_from(">BBHHBBxxHI12xI", header_of(new, index)) for index in (1, 2))
    assert (first[:7], second[:7]) == ((C4, 0xCC, side, side, 0, 0, 3), (C4, 0xCC, side, side, 2, 2, 3))
    assert first[8] == second[8] + 32
    assert first[7] != second[7] + 32
    assert len(new) == len(SHARING) + max(0, side * side // 2 - 32)


def test_a_picture_of_the_same_size_changes_only_its_pixels():
    new = assert_saves(SHARING, "000_plain.png", np.full((4, 4, 4), 255, np.uint8))
    assert new == SHARING.replace(bytes(range(32)), b"\xff" * 32)


@pytest.mark.parametrize("data", [SHARING, TANGLED, BDL], ids=["sharing", "tangled", "demo"])
def test_an_untouched_picture_changes_nothing(data):
    for name, pixels in pictures(data).items():
        assert save(data, name, pixels) == (data, [])


@pytest.mark.parametrize("seed", range(6))
def test_edits_in_any_order_leave_every_other_picture_and_name(seed):
    random, data = Random(seed), (SHARING, TANGLED)[seed % 2]
    for _ in range(8):
        size = random.choice([(8, 8), (4, 4), (16, 8), (20, 13)])
        data = assert_saves(data, random.choice(list(pictures(data))), checks(*size, random.sample(THREE, 2)))


def test_a_picture_made_like_another_with_the_same_pixels_stays_apart():
    assert_saves(TANGLED, "000_a.png", pictures(TANGLED)["001_a.png"])


def test_a_palette_grows_past_its_room():
    data = bmt([texture("a", C8, 8, 32, 0), texture("b", I8, 8, 96)], RED_BLUE + bytes(64) + bytes(range(64)))
    greens = [(0, level << 2 | level >> 4, 0, 255) for level in range(64)]
    new = assert_saves(data, "000_a.png", np.array(greens, np.uint8).reshape(8, 8, 4))
    assert header_of(new, 0)[10:12] == b"\0\x40"


def test_sharers_keep_their_own_number_of_mipmaps_where_it_fits():
    data = bmt([texture("a", RGB565, 16, 0), texture("a", RGB565, 16, 0, levels=4)], bytes(512 + 128 + 64))
    white = assert_saves(data, "000_a.png", np.full((16, 16, 4), 255, np.uint8))
    assert white == data.replace(data[128 : 128 + 704], b"\xff" * 704)
    small = assert_saves(data, "000_a.png", checks(4, 4))
    assert [tuple(header_of(small, index)[23:25]) for index in (0, 1)] == [(0, 1), (16, 3)]


def test_names_are_safe():
    names = ["../up", "", "a" * 250, "顔"]
    data = bmt([texture(name, RGB565, 4, 32 * n) for n, name in enumerate(names)], bytes(128))
    assert list(pictures(data)) == ["000_.._up.png", "001.png", f"002_{'a' * 196}.png", "003_顔.png"]


def test_a_texture_that_the_game_replaces_is_saved_with_a_warning():
    data = bmt([texture("ZAtoon", RGB565, 4, 0)], bytes(32))
    assert save(data, "000_ZAtoon.png", checks(4, 4))[1] == [
        "Wind Waker replaces ZAtoon with its own, so the edit will not show; revert it"
    ]


def test_a_size_that_a_sharer_cannot_repeat_is_a_warning_and_one_too_large_is_refused():
    (warning,) = save(SHARING, "001_eyeh.png", checks(12, 8))[1]
    assert "of two" in warning
    assert save(SHARING, "000_plain.png", checks(12, 8))[1] == []
    with pytest.raises(PackError, match="1024"):
        save(SHARING, "000_plain.png", checks(2048, 8))


def test_a_damaged_texture_is_a_fault_and_the_others_still_save():
    broken = [texture("kind", 7, 4, 0), texture("far", I8, 8, 9000), texture("pale", C4, 8, 0, 9000)]
    data = bmt([*broken, texture("fine", RGB565, 4, 32)], bytes(64))
    assert list(pictures(data)) == ["003_fine.png"]
    assert opened(data).identity.format.faults(Context()) == [
        "texture 0: its format, 7, is unknown",
        "texture 1: its pixels lie outside the data",
        "texture 2: its palette lies outside the data",
    ]
    assert_saves(data, "003_fine.png", checks(8, 8))


def test_a_bmt_may_claim_more_sections_than_it_has_or_have_no_textures():
    data = SHARING[:15] + b"\2" + SHARING[16:]
    assert opened(data).identity.format.faults(Context()) == []
    assert assert_saves(data, "000_plain.png", checks(8, 8))[15] == 2
    assert list(views(j3d("bmt3", [sections(BDL)["MAT3"]]))) == ["materials.csv"]


def mdl3(commands):
    """One material, whose texture commands follow five other bytes."""
    commands = bytes.fromhex("61 94000009" + commands)
    return section("MDL3", pack(">H2x", 1), [pack(">II", 8, len(commands)) + commands, pack(">6xH8x", 5)])


@pytest.mark.parametrize("textures_come_first", [False, True])
def test_a_new_size_reaches_the_commands_of_every_sharer_and_no_others(textures_come_first):
    """Texture 0 is in slot 0, and 2 in slot 5. Both use coordinates 1, and 2 uses coordinates 3 as well."""
    commands = """
        61 94000000  61 88400c03  61 80000190  61 84000000
        61 b5000002  61 a98{image}  61 a100010a  61 a5000000
        61 feffff00  61 0f000000  61 64000000  61 65000780  61 feffff00  61 0f000000  61 b9000780
        61 2804d048  61 fe03ffff  61 32000003  61 33000003  61 fe03ffff  61 3201{width}  61 3300{height}
        61 2900705d  61 fe03ffff  61 3600{width}  61 3700{height}  61 fe03ffff  61 3e000000  61 3f000000
        61 e20ff0ff  61 32000007  10 0000 1040 00000052
    """
    before = mdl3(commands.format(image="01c07", width="0007", height="0007"))
    after = mdl3(commands.format(image="03c1f", width="001f", height="000f"))
    parts = [before, sections(SHARING)["TEX1"]]
    data = j3d("bdl4", parts[::-1] if textures_come_first else parts)
    new = assert_saves(data, "001_eyeh.png", checks(32, 16))
    assert sections(new)["MDL3"] == after
    assert list(sections(new)) == list(sections(data))
    assert sections(assert_saves(data, "001_eyeh.png", checks(8, 8, THREE)))["MDL3"] == before


def test_an_edit_through_the_tree_shows_in_the_glb_and_leaves_the_geometry():
    new = edited(BDL, {"file.d/000_wall.png": png_of(checks(128, 32))})
    glb = Glb(new)
    assert read(new, "file.d/model.glb") == glb.bytes
    assert np.array_equal(glb.picture(glb.json["materials"][0]), checks(128, 32))
    assert [tag for tag, old in sections(BDL).items() if sections(new)[tag] != old] == ["MDL3", "TEX1"]


def test_an_edit_of_a_corrupt_model_is_packed_or_refused():
    random, packed = Random(1), 0
    for _ in range(300):
        whole = j3d("bdl4", [sections(BDL)["MDL3"], sections(random.choice([SHARING, TANGLED]))["TEX1"]])
        data = corrupt(whole, random)
        try:
            before = views(data) if opened(data).identity.format else {}
            for view in list(before.values())[:1]:
                new = view.apply(Blob.of(png_of(checks(16, 8)))).data.read()
                assert before.keys() <= views(new).keys()
                packed += 1
        except (FormatError, PackError, Unreadable):
            pass
    assert packed > 100
