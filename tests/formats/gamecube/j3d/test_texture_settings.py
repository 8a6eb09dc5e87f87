"""A model's formats.csv, and merging models by texture."""

from itertools import permutations
from random import Random

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.demo.j3d_packers import j3d
from gdfs.formats.base import Context
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.formats.gamecube.j3d.texture_merging import with_merged_textures
from tests.formats.gamecube.j3d.support import checks, pictures, save, sections
from tests.formats.gamecube.j3d.test_textures import SHARING, TANGLED, THREE, header_of, mdl3
from tests.formats.settings import with_cells
from tests.media.pictures.scenes import gradient
from tests.support import edited, edited_with_warnings, opened, png_of, read

TABLE = "file.d/formats.csv"
PLAIN = "61 94000000  61 88{}  61 80{}  61 84{}"
INDEXED = "61 95000002  61 89{}  61 8100010a  61 85000000"
PALETTE = "61 feffff00  61 0f000000  61 64000000  61 65{}  61 feffff00  61 0f000000  61 99{}"


def configured(data, row, **cells):
    return edited(data, {TABLE: with_cells(read(data, TABLE), row, **cells)})


def bdl(commands):
    return j3d("bdl4", [mdl3(commands), sections(SHARING)["TEX1"]])


def assert_same_pictures(one, other):
    assert {name: pixels.tolist() for name, pixels in pictures(one).items()} == {
        name: pixels.tolist() for name, pixels in pictures(other).items()
    }


def test_there_is_a_row_for_each_texture():
    assert read(SHARING, TABLE).decode().splitlines() == [
        "texture,picture,pixel_format,palette_format,wrap_s,wrap_t,min_filter,mag_filter,mipmaps",
        "0,000_plain.png,RGB565,,clamp,clamp,nearest,nearest,0",
        "1,001_eyeh.png,C4,RGB565,clamp,clamp,nearest,nearest,0",
        "2,001_eyeh.png,C4,RGB565,mirror,mirror,nearest,nearest,0",
    ]


def test_wrapping_changes_one_byte_of_one_sharer():
    at = SHARING.index(header_of(SHARING, 2)) + 7
    assert configured(SHARING, 2, wrap_t="repeat") == SHARING[:at] + b"\1" + SHARING[at + 1 :]


def test_a_format_and_mipmaps_change_for_every_sharer():
    new = configured(SHARING, 2, pixel_format="RGBA32", mipmaps="1")
    assert read(new, TABLE).decode().splitlines()[2:] == [
        "1,001_eyeh.png,RGBA32,,clamp,clamp,nearest_mipmap_linear,nearest,1",
        "2,001_eyeh.png,RGBA32,,mirror,mirror,nearest_mipmap_linear,nearest,1",
    ]
    assert [header_of(new, index)[8:12] for index in (1, 2)] == [bytes(4)] * 2
    assert_same_pictures(new, SHARING)


def test_sharers_cannot_be_given_two_formats():
    table = with_cells(with_cells(read(SHARING, TABLE), 1, pixel_format="C8"), 2, pixel_format="I8")
    with pytest.raises(PackError, match=r"001_eyeh\.png: .* need the same pixel_format"):
        edited(SHARING, {TABLE: table})


@pytest.mark.parametrize("seed", range(4))
def test_changes_in_any_order_leave_every_picture(seed):
    random, data = Random(seed), (SHARING, TANGLED)[seed % 2]
    for name in pictures(data):
        data = save(data, name, checks(8, 8, random.sample(THREE, 2)))[0] if seed > 1 else data
    first = data
    for _ in range(12):
        row = random.randrange(1, 3)
        name = random.choice(["C4", "C8", "RGB565", "RGB5A3", "RGBA32"])
        data = configured(data, row, pixel_format=name, mipmaps=random.choice("0013"))
        assert read(data, TABLE).decode().splitlines()[1 + row].split(",")[2] == name
        assert_same_pictures(data, first)
        assert sections(data) and opened(data).identity.format.faults(Context()) == []


def test_an_edited_png_is_encoded_in_the_new_format():
    table = with_cells(read(SHARING, TABLE), 1, pixel_format="RGBA32")
    new, warnings = edited_with_warnings(
        SHARING, {"file.d/001_eyeh.png": png_of(gradient(8, 8)), TABLE: table}
    )
    assert np.array_equal(pictures(new)["001_eyeh.png"], gradient(8, 8)) and not warnings


def test_the_materials_commands_follow_the_settings():
    old = bdl(PLAIN.format("400c03", "000100", "000000"))
    cells = {"pixel_format": "CMPR", "wrap_s": "repeat", "wrap_t": "mirror", "mag_filter": "linear"}
    new = configured(old, 0, **cells, min_filter="linear_mipmap_linear", mipmaps="2")
    assert sections(new)["MDL3"] == mdl3(PLAIN.format("e00c03", "0001d9", "002000"))


def test_the_materials_commands_follow_the_palette():
    old = bdl(INDEXED.format("801c07") + PALETTE.format("000780", "000780"))
    new = save(configured(old, 1, pixel_format="C8", palette_format="RGB5A3"), "001_eyeh.png", gradient(8, 8))
    assert sections(new[0])["MDL3"] == mdl3(INDEXED.format("901c07") + PALETTE.format("004380", "000b80"))


def test_a_bdls_texture_gains_or_loses_a_palette_only_where_its_commands_are_laid_out_so():
    whole = bdl(
        PLAIN.format("400c03", "000100", "000000")
        + INDEXED.format("801c07")
        + PALETTE.format(*["000780"] * 2)
    )
    with pytest.raises(PackError, match="in a BDL it must stay in a format without a palette"):
        configured(whole, 0, pixel_format="C8")
    with pytest.raises(PackError, match="in a BDL it must stay in C4 or C8"):
        configured(whole, 1, pixel_format="CMPR")
    lacking = configured(bdl(INDEXED.format("801c07")), 1, pixel_format="CMPR")
    assert sections(lacking)["MDL3"] == mdl3(INDEXED.format("e01c07"))


def merged(original, *versions):
    packed = with_merged_textures(Sections(Blob.of(original)), [Sections(Blob.of(one)) for one in versions])
    return packed and (packed.data.read(), packed.warnings)


def test_models_merge_by_picture_and_by_setting_in_any_order():
    old = bdl(PLAIN.format("400c03", "000100", "000000"))
    steps = [
        lambda data: save(data, "000_plain.png", checks(16, 8))[0],
        lambda data: configured(data, 0, wrap_s="repeat"),
        lambda data: configured(data, 2, pixel_format="C8", mag_filter="linear"),
    ]
    wanted = steps[2](steps[1](steps[0](old)))
    for order in permutations(step(old) for step in steps):
        assert merged(old, *order) == (wanted, [])


def test_one_picture_is_never_mixed():
    first, second = (
        save(SHARING, "001_eyeh.png", checks(8, 8, colours))[0] for colours in (THREE, THREE[1:])
    )
    first, second = configured(first, 0, wrap_s="repeat"), configured(second, 0, wrap_s="mirror")
    assert merged(SHARING, first, second) == (
        second,
        [
            "texture 0, wrap_s: two mods change it, and the later wins",
            "001_eyeh.png: two mods change it, and the later wins",
        ],
    )
    assert merged(SHARING, first, TANGLED) is None
