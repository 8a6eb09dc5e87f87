"""Images with one oddity each, which isoinfo and xorriso open."""

import pytest

from gdfs.formats.base import Context
from tests.formats.ps2.iso_tools import opened
from tests.support import SHARED, faults, read


@pytest.mark.parametrize(
    ("name", "caution"),
    [("extent", "record of A.BIN"), ("volume_size", "copy of its size"), ("padding", "stray bytes")],
)
def test_it_opens_with_a_caution(name, caution):
    image = (SHARED / f"samples/faults/{name}.iso").read_bytes()
    assert read(image, "B.BIN") == b"second"
    assert faults(image) == {}
    (found,) = opened(image).cautions(Context())
    assert caution in found
