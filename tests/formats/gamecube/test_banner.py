"""opening.bnr."""

from struct import pack

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.demo import gamecube_packers as cube
from gdfs.formats.base import Context
from tests.formats.painting import MAGENTA, dabbed, painted, shown
from tests.formats.specimens.textures import banner
from tests.support import edited, opened, read

TEXTS = [b"Isle", b"Nobody", b"The Isle", b"Nobody at all", b"One\nTwo"]
BANNER, EUROPEAN = banner(TEXTS), banner(*[TEXTS] * 6)
HEADER = "language,short_title,short_maker,title,maker,description\n"


def retitled(data, title, language="any", path="file.csv"):
    row = f'{language},Isle,Nobody,{title},Nobody at all,"One\r\nTwo"'
    return edited(data, {path: (HEADER + row).encode()})


def titled(title):
    return [*TEXTS[:2], title, *TEXTS[3:]]


def test_the_picture_is_in_tiles_of_rgb5a3():
    data = painted(BANNER, dabbed(BANNER, MAGENTA, x=5, y=4))
    assert data == banner(TEXTS, pixels=(bytes(25 * 32 + 2) + pack(">H", 0xFC1F)).ljust(6144, b"\0"))
    assert shown(data).shape == (32, 96, 4)
    with pytest.raises(PackError, match="must stay 96x32"):
        painted(BANNER, np.zeros((64, 192, 4), np.uint8))


def test_the_titles_are_a_table_with_a_bom():
    rows = 'any,Isle,Nobody,The Isle,Nobody at all,"One\nTwo"\n'
    assert read(BANNER, "file.csv") == (HEADER + rows).encode("utf-8-sig")


def test_only_the_text_that_changed_is_written():
    junk = [b"Isle\0junk", *TEXTS[1:]]
    assert retitled(banner(junk), "Île") == banner([*junk[:2], b"\xcele", *junk[3:]])
    assert retitled(BANNER, "I\N{COMBINING CIRCUMFLEX ACCENT}le") == banner(titled(b"\xcele"))
    assert retitled(EUROPEAN, "Insel", "GERMAN") == banner(TEXTS, titled(b"Insel"), *[TEXTS] * 4)


@pytest.mark.parametrize(
    ("title", "language", "cause"),
    [
        ("x" * 64, "Dutch", "language Dutch, column title: it takes 64 bytes, and there is room for 63"),
        ("島", "Dutch", 'cp1252, has no "島"'),
        ("Sziget", "Hungarian", "none of that name"),
    ],
)
def test_texts_that_are_refused(title, language, cause):
    with pytest.raises(PackError, match=cause):
        retitled(EUROPEAN, title, language)


def test_a_discs_region_gives_the_encoding():
    disc = cube.disc({"opening.bnr": BANNER})
    for region, title, stored in (b"J", "島", b"\x93\x87"), (b"E", "Île", b"\xcele"):
        new = retitled(disc[:3] + region + disc[4:], title, path="files/opening.bnr.csv")
        assert read(new, "files/opening.bnr") == banner(titled(stored))


def test_a_loose_banner_with_kana_is_japanese():
    assert ",風のしま," in read(banner(titled("風のしま".encode("cp932"))), "file.csv").decode()


def test_the_picture_and_each_text_merge_whole():
    first, second = (painted(BANNER, dabbed(BANNER, MAGENTA, x=x)) for x in (0, 50))
    versions = [retitled(first, "The Ixle"), retitled(second, "The Isle 2"), banner([b"Cay", *TEXTS[1:]])]
    data, warnings, _ = opened(BANNER).identity.format.merge(list(map(Blob.of, versions)), Context())
    assert data.read() == banner([b"Cay", *titled(b"The Isle 2")[1:]], pixels=second[32:6176])
    assert [warning.partition(":")[0] for warning in warnings] == ["the picture", "any, title"]


def test_a_banner_that_is_cut_off_says_so():
    assert "cut off at byte 6400 of 6496" in str(opened(BANNER[:6400]).identity.problem)
