"""TM3 banks."""

from struct import pack

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.godhand.bank import BankPicture
from tests.formats.painting import PICTURES
from tests.media.pictures.scenes import gradient
from tests.support import contents, edited, faults, opened, pixels_of, png_of, read


def test_a_bank_stays_a_file_and_opens_beside_itself():
    picture = PICTURES["TIM3, 8 bits, swizzled"]
    bank = (b"TM3\0" + pack("<5I", 1, 4, 0, 64, 0) + b"eightchr").ljust(64, b"\0") + picture
    assert contents(ps2.dat([("tm3", bank)]), views=True) == {
        "000.tm3": bank,
        "000.tm3.d/000_eightchr.tim3": picture,
        "000.tm3.d/000_eightchr.png": read(picture, "file.png"),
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
