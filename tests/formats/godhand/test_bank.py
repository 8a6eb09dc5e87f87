"""TM3 banks."""

from itertools import permutations
from struct import pack, unpack_from

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat, PackError
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.base import Context
from gdfs.formats.godhand.bank import Bank, BankPicture, with_new_picture
from gdfs.media.pictures.raster import RGBA, Raster, as_numbers
from tests.formats.painting import MAGENTA, PICTURES, dabbed, painted, shown
from tests.media.pictures.scenes import gradient
from tests.support import contents, edited, edited_with_warnings, faults, opened, pixels_of, png_of, read


def test_a_bank_stays_a_file_and_opens_beside_itself():
    picture = PICTURES["TIM3, 8 bits, swizzled"]
    bank = (b"TM3\0" + pack("<5I", 1, 4, 0, 64, 0) + b"eightchr").ljust(64, b"\0") + picture
    assert contents(ps2.dat([("tm3", bank)]), views=True) == {
        "000.tm3": bank,
        "000.tm3.d/000_eightchr.tim3": picture,
        "000.tm3.d/000_eightchr.png": read(picture, "file.png"),
        "000.tm3.d/formats.csv": read(bank, "file.d/formats.csv"),
    }


def test_a_damaged_picture_has_no_view_and_harms_nothing():
    sound = PICTURES["TIM2, 8 bits"]
    absurd = sound[:36] + b"\xff" * 4 + sound[40:]
    data = ps2.dat([("tm2", absurd), ("tm2", sound[:500]), ("tm3", ps2.bank({"bad": absurd, "good": sound}))])
    assert [path for path in contents(data, views=True) if path.endswith("png")] == ["002.tm3.d/001_good.png"]
    assert faults(data) == {}
    assert "limit is 4096" in str(opened(absurd).identity.problem)


def test_painting_lies_on_top_of_a_replaced_bank():
    old = ps2.dat([("tm3", ps2.bank({"a": PICTURES["TIM2, 4 bits"]}))])
    bank = ps2.bank({"b": PICTURES["TIM2, 32 bits"], "c": PICTURES["TIM2, 24 bits"]})
    result = edited(old, {"000.tm3": bank, "000.tm3.d/001_c.png": png_of(gradient(32, 32))})
    assert read(result, "000.tm3.d/000_b.tim3") == PICTURES["TIM2, 32 bits"]
    assert np.array_equal(pixels_of(read(result, "000.tm3.d/001_c.png")), gradient(32, 32))


def test_an_entry_that_is_no_picture_says_why():
    with pytest.raises(NotThisFormat, match="it starts with 44 44 53 20, not TIM2 or TIM3"):
        BankPicture(Blob.of(b"DDS " + bytes(60)))


SMALL, LARGE = PICTURES["TIM3, 4 bits"], PICTURES["TIM3, 8 bits, swizzled"]
BANK = ps2.bank({"skin": SMALL, "hair": LARGE, "belt": SMALL})


def flat(side, colour=MAGENTA):
    return np.full((side, side, 4), colour, np.uint8)


def added(bank, name, pixels):
    (folder,) = Bank(Blob.of(bank)).views(Context("file"))
    return folder.add(name, Blob.of(pixels if isinstance(pixels, bytes) else png_of(pixels))).data.read()


def pictures(bank):
    """The names and pictures, read as the game does."""
    (count,) = unpack_from("<I", bank, 4)
    offsets = unpack_from(f"<{count}I", bank, 16)
    names = unpack_from("8s" * count, bank, 16 + 4 * (count + count % 2))
    assert not any(offset % 64 for offset in offsets)
    ends = [at + 16 + unpack_from("<I", bank, at + 16)[0] for at in offsets]
    return [
        (name.rstrip(b"\0").decode(), bank[at:end])
        for name, at, end in zip(names, offsets, ends, strict=True)
    ]


def test_pictures_are_added_after_the_others_as_the_table_grows():
    bank = BANK
    for number in range(3, 12):
        before, bank = (
            pictures(bank),
            added(bank, f"{number:03}_hat{number}.png", flat(8, (number, 0, 0, 255))),
        )
        *others, (name, picture) = pictures(bank)
        assert (others, name, shown(picture)[7, 7].tolist()) == (before, f"hat{number}", [number, 0, 0, 255])
    assert pictures(added(BANK, "003_copy.tim3", LARGE))[3] == ("copy", LARGE)


@pytest.mark.parametrize(
    ("pixels", "bits", "is_swizzled"),
    [(flat(128), 4, True), (flat(64), 4, False), (gradient(32, 32), 8, False)],
)
def test_a_new_picture_has_the_header_of_the_games_own(pixels, bits, is_swizzled):
    _, picture = pictures(added(BANK, "003_hat.png", pixels))[3]
    assert picture[:64] == ps2.blank_tim(len(pixels), len(pixels), bits, is_swizzled=is_swizzled)[:64]
    assert np.abs(shown(picture).astype(int) - pixels).mean() < 4


@pytest.mark.parametrize(
    ("name", "side", "cause"),
    [
        ("013_hat.png", 8, "name it 003_hat.png"),
        ("hat.png", 8, "name it 003_hat.png"),
        ("003_ninechars.png", 8, "at most 8"),
        ("003_hat.jpg", 8, "only pictures"),
        ("003_hat.tim3", 8, "no picture"),
        ("003_hat.png", 20, "one of 8, 16"),
    ],
)
def test_what_cannot_be_added(name, side, cause):
    with pytest.raises(PackError, match=cause):
        added(BANK, name, flat(side))


def test_a_full_bank_takes_no_more():
    with pytest.raises(PackError, match="only 255"):
        added(ps2.bank({str(n): SMALL for n in range(255)}), "255_hat.png", flat(8))


def test_a_models_picture_gets_a_name_that_fits():
    number, packed = with_new_picture(Blob.of(BANK), "Hüte.001.png", Raster(as_numbers(flat(8)), None, RGBA))
    assert (number, pictures(packed.data.read())[3][0]) == (3, "H_te_001")


def merged(*versions):
    packed = Bank(Blob.of(BANK)).merge(list(map(Blob.of, versions)), Context("file"))
    return packed and (pictures(packed.data.read()), packed.warnings)


def test_banks_merge_by_picture_in_any_order():
    skin, hair = painted(SMALL, flat(64)), painted(LARGE, dabbed(LARGE, MAGENTA))
    mods = [
        ps2.bank({"tan": skin, "hair": LARGE + bytes(64), "belt": SMALL}),
        ps2.bank({"skin": SMALL, "hair": hair, "belt": SMALL}),
        added(BANK, "003_hat.tim3", LARGE),
    ]
    for order in permutations(mods):
        assert merged(*order) == ([("tan", skin), ("hair", hair), ("belt", SMALL), ("hat", LARGE)], [])


def test_one_pictures_bytes_are_never_mixed():
    one, other = (painted(SMALL, dabbed(SMALL, shown(SMALL)[9, 9], x, x)) for x in (0, 20))
    earlier = ps2.bank({"skin": one, "hair": LARGE, "belt": one, "hat": SMALL, "cape": SMALL})
    later = ps2.bank({"skin": other, "hair": LARGE, "belt": SMALL, "cap": LARGE})
    assert merged(earlier, later) == (
        [("skin", other), ("hair", LARGE), ("belt", one), ("cap", LARGE), ("cape", SMALL)],
        [
            "picture 000: two mods change it, and the later wins",
            "picture 003: two mods add it, and the later wins",
        ],
    )
    assert merged(earlier, ps2.bank({"skin": SMALL})) is None


def with_formats(bank, *rows):
    return edited_with_warnings(
        bank, {"file.d/formats.csv": "\n".join(["picture,pixel_format", *rows]).encode()}
    )


def test_the_formats_are_a_table():
    assert read(BANK, "file.d/formats.csv").decode("utf-8-sig").splitlines() == [
        "picture,pixel_format",
        "000_skin.png,16 colours",
        "001_hair.png,256 colours",
        "002_belt.png,16 colours",
    ]


def test_more_colours_lose_nothing():
    bank, warnings = with_formats(BANK, "000_SKIN,256")
    (_, skin), *others = pictures(bank)
    assert (others, warnings) == (pictures(BANK)[1:], [])
    assert skin[:64] == ps2.blank_tim(32, 32, 8, is_swizzled=False)[:64]
    assert np.array_equal(shown(skin), shown(SMALL))


def test_fewer_colours_warn_and_a_small_picture_is_no_longer_swizzled():
    bank, (warning,) = with_formats(BANK, "001_hair.png,16 colours")
    _, hair = pictures(bank)[1]
    assert hair[:64] == ps2.blank_tim(32, 32, 4, is_swizzled=False)[:64]
    assert len(np.unique(shown(hair).view("<u4"))) == 16
    assert "001_hair.png: colours were lost" in warning


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["003_hat.png,16"], "row 2, column picture.*none of that name"),
        (["000_skin.png,16", "000_skin,256"], "row 3.*another row"),
        (["000_skin.png,64"], "one of 16 colours, 256 colours"),
        (["000_skin.png,code 9"], "one of 16 colours, 256 colours"),
        (["000_skin.png,RGBA32"], "000_skin.png: .*only to 16"),
    ],
)
def test_formats_that_are_refused(rows, cause):
    with pytest.raises(PackError, match=cause):
        with_formats(BANK, *rows)
