"""Pictures as PNGs, and back."""

import io
import zlib
from struct import pack, unpack_from

import numpy as np
import pytest
from PIL import Image

from gdfs.core.errors import PackError
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.picture import Picture
from tests.formats import specimens
from tests.support import contents, edited, faults, opened, pixels_of, png_of, read

PICTURES = specimens.pictures()


def shown(data):
    return pixels_of(read(data, "file.png"))


def painted(data, image, **options):
    return edited(data, {"file.png": image if isinstance(image, bytes) else png_of(image, **options)})


def tim(bits, width, height, pixels, palette=b"", storage=0):
    header = b"TIM3\4" + bytes([storage]) + b"\1\0" + bytes(8)
    header += pack("<3I2H", 48 + len(pixels) + len(palette), len(palette), len(pixels), 48, len(palette) // 4)
    kinds = bytes([0, 1, 3 if palette else 0, {16: 1, 24: 2, 32: 3, 4: 4, 8: 5}[bits]])
    return header + kinds + pack("<2H2Q8x", width, height, 0, 0x260) + pixels + palette


def test_four_bits_are_indexed_in_the_stored_order_with_alpha():
    palette = bytes([9, 8, 7, 128, 1, 2, 3, 64, 4, 5, 6, 0, 0, 0, 0, 200]).ljust(64, b"\0")
    image = Image.open(io.BytesIO(read(tim(4, 4, 1, b"\x10\x32", palette), "file.png")))
    assert (image.mode, image.tobytes()) == ("P", bytes([0, 1, 2, 3]))
    assert image.convert("RGBA").tobytes() == bytes([9, 8, 7, 255, 1, 2, 3, 127, 4, 5, 6, 0, 0, 0, 0, 255])


def test_a_palette_of_256_swaps_two_bits():
    palette = b"".join(bytes([n, 0, 0, 128]) for n in range(256))
    assert shown(tim(8, 4, 1, bytes([7, 8, 16, 24]), palette))[0, :, 0].tolist() == [7, 16, 8, 24]


@pytest.mark.parametrize(
    ("bits", "stored", "pixel"),
    [
        (16, b"\x1f\x80", [255, 0, 0, 255]),
        (16, b"\x00\x7c", [0, 0, 255, 0]),
        (24, b"\1\2\3", [1, 2, 3, 255]),
        (32, b"\1\2\3\x40", [1, 2, 3, 127]),
    ],
)
def test_direct_colour(bits, stored, pixel):
    assert shown(tim(bits, 1, 1, stored)).tolist() == [[pixel]]


def test_the_swizzle_of_eight_bits():
    stored = bytearray(16 * 4)
    stored[(1 * 8 + 5) * 4 + 1 + 2] = 1  # pixel (9, 3)
    palette = (bytes(4) + b"\xff\0\0\x80").ljust(1024, b"\0")
    assert np.argwhere(shown(tim(8, 16, 4, bytes(stored), palette, storage=6))[..., 0]).tolist() == [[3, 9]]


def test_a_bti_in_tiles():
    header = pack(">BxHH18xB3xI", 5, 5, 1, 1, 32)
    tiles = pack(">16H", 0xFC00, 0x30F0, *[0] * 14) + pack(">16H", 0x801F, *[0] * 15)
    assert shown(header + tiles)[0, [0, 1, 4]].tolist() == [
        [255, 0, 0, 255],
        [0, 255, 0, 109],
        [0, 0, 255, 255],
    ]


def test_a_bank_stays_a_file_and_opens_beside_itself():
    picture = PICTURES["TIM3, 8 bits, swizzled"]
    bank = (b"TM3\0" + pack("<5I", 1, 4, 0, 64, 0) + b"eightchr").ljust(64, b"\0") + picture
    assert contents(ps2.dat([("tm3", bank)]), views=True) == {
        "000.tm3": bank,
        "000.tm3.d/000_eightchr.tim3": picture,
        "000.tm3.d/000_eightchr.png": read(picture, "file.png"),
    }


@pytest.mark.parametrize("name", PICTURES)
def test_the_same_pixels_give_the_same_bytes(name):
    assert painted(PICTURES[name], shown(PICTURES[name])) == PICTURES[name]


@pytest.mark.parametrize("name", [name for name in PICTURES if "CMPR" not in name])
def test_a_picture_that_fits_is_stored_exactly(name):
    flipped = shown(PICTURES[name])[::-1, ::-1].copy()
    result = painted(PICTURES[name], flipped)
    assert np.array_equal(shown(result), flipped)
    assert (len(result), result[:32]) == (len(PICTURES[name]), PICTURES[name][:32])


def gradient(width, height):
    x, y = np.meshgrid(np.linspace(0, 255, width), np.linspace(0, 255, height))
    return np.stack([x, y, (x + y) / 2, 0 * x + 255], axis=-1).astype(np.uint8)


@pytest.mark.parametrize(
    ("blank", "mean_error"),
    [
        (ps2.blank_tim(64, 64, 8, is_swizzled=True), 4),
        (ps2.blank_tim(64, 64, 4, is_swizzled=False), 14),
        (cube.blank_bti(64, 64, "C8"), 5),
        (cube.blank_bti(64, 64, "CMPR"), 4),
    ],
    ids=["256 colours", "16 colours", "C8", "CMPR"],
)
def test_more_colours_are_quantised(blank, mean_error):
    assert np.abs(shown(painted(blank, gradient(64, 64))).astype(int) - gradient(64, 64)).mean() < mean_error


def raw_png(width, height, depth, colour_type, rows, interlace=0):
    chunks = (
        (b"IHDR", pack(">IIBBxxB", width, height, depth, colour_type, interlace)),
        (b"IDAT", zlib.compress(rows)),
        (b"IEND", b""),
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        pack(">I", len(body)) + tag + body + pack(">I", zlib.crc32(tag + body)) for tag, body in chunks
    )


def test_any_kind_of_png_gives_the_same_bytes():
    grey = (np.arange(64, dtype=np.uint8).reshape(8, 8) % 7 * 40).astype(np.uint8)
    shuffled = Image.fromarray(255 - grey).convert("P")
    shuffled.putpalette([value for value in range(255, -1, -1) for _ in "rgb"])
    passes = [
        (0, 0, 8, 8),
        (4, 0, 8, 8),
        (0, 4, 4, 8),
        (2, 0, 4, 4),
        (0, 2, 2, 4),
        (1, 0, 2, 2),
        (0, 1, 1, 2),
    ]
    forms = [
        *(png_of(Image.fromarray(grey).convert(mode)) for mode in ("L", "LA", "RGB", "RGBA")),
        png_of(shuffled),
        raw_png(8, 8, 16, 0, b"".join(b"\0" + row.repeat(2).tobytes() for row in grey)),
        raw_png(8, 8, 16, 2, b"".join(b"\0" + row.repeat(6).tobytes() for row in grey)),
        raw_png(
            8,
            8,
            8,
            0,
            b"".join(b"\0" + row.tobytes() for x, y, dx, dy in passes for row in grey[y::dy, x::dx]),
            1,
        ),
    ]
    (result,) = {painted(ps2.blank_tim(8, 8, 4, is_swizzled=False), form) for form in forms}
    assert np.array_equal(shown(result)[..., 0], grey)


def test_painting_one_pixel_keeps_the_stored_alpha_of_the_rest():
    palette = bytes([1, 2, 3, 200, 4, 5, 6, 128]).ljust(64, b"\0")
    data = tim(4, 4, 1, b"\x00\x11", palette)
    pixels = shown(data).copy()
    pixels[0, 3] = 9, 9, 9, 255
    assert painted(data, pixels) == tim(
        4, 4, 1, b"\x00\x21", palette[:8] + b"\x09\x09\x09\x80" + palette[12:]
    )


def test_mipmaps_are_made_again():
    red = np.full((16, 32, 4), (255, 0, 0, 255), np.uint8)
    assert painted(PICTURES["BTI, with mipmaps"], red)[32:] == b"\xf8\0" * (512 + 128 + 32)


def test_new_dimensions():
    result = painted(PICTURES["TIM3, 8 bits, swizzled"], gradient(256, 16))
    assert shown(result).shape == (16, 256, 4)
    assert unpack_from("<Q", result, 40)[0] == 4 << 14 | 19 << 20 | 8 << 26 | 4 << 30
    for name in "BTI, C8", "BTI, CMPR", "BTI, RGBA32":
        assert shown(painted(PICTURES[name], gradient(33, 70))).shape == (70, 33, 4)
    assert shown(painted(PICTURES["BTI, with mipmaps"], gradient(2, 2))).shape == (2, 2, 4)


@pytest.mark.parametrize(
    ("name", "size", "allowed"),
    [
        ("TIM3, 4 bits, swizzled", (64, 64), "128, 256, 512"),
        ("TIM2, 8 bits", (30, 32), "8, 16, 32, 64, 128, 256, 512"),
        ("BTI, I8", (1025, 1), "from 1 to 1024"),
        ("BTI, with mipmaps", (30, 16), "power of two"),
    ],
)
def test_other_dimensions_name_the_sizes_allowed(name, size, allowed):
    with pytest.raises(PackError, match=allowed):
        painted(PICTURES[name], gradient(*size))


@pytest.mark.parametrize(
    "saved", [b"", b"GIF89a", png_of(gradient(32, 32))[:80], raw_png(10**6, 10**6, 8, 6, b"")]
)
def test_a_bad_png_is_refused(saved):
    with pytest.raises(PackError, match=r"file\.png"):
        painted(PICTURES["TIM2, 8 bits"], saved)


def test_a_damaged_picture_has_no_view_and_harms_nothing():
    sound = PICTURES["TIM2, 8 bits"]
    absurd = sound[:36] + b"\xff" * 4 + sound[40:]
    data = ps2.dat([("tm2", absurd), ("tm2", sound[:500]), ("tm3", ps2.bank({"bad": absurd, "good": sound}))])
    assert [path for path in contents(data, views=True) if path.endswith("png")] == ["002.tm3.d/001_good.png"]
    assert faults(data) == {}
    assert "limit is 4096" in str(opened(absurd).identity.problem)


def test_a_listing_decodes_no_pixels(monkeypatch):
    for kind in Picture.__subclasses__():
        monkeypatch.delattr(kind, "decode")
    assert all(
        view.data.size > 0 for data in PICTURES.values() for view in [*opened(data).views_beside()] or [None]
    )


def test_painting_lies_on_top_of_a_replaced_bank():
    old = ps2.dat([("tm3", ps2.bank({"a": PICTURES["TIM2, 4 bits"]}))])
    bank = ps2.bank({"b": PICTURES["TIM2, 32 bits"], "c": PICTURES["TIM2, 24 bits"]})
    result = edited(old, {"000.tm3": bank, "000.tm3.d/001_c.png": png_of(gradient(32, 32))})
    assert read(result, "000.tm3.d/000_b.tim3") == PICTURES["TIM2, 32 bits"]
    assert np.array_equal(pixels_of(read(result, "000.tm3.d/001_c.png")), gradient(32, 32))
