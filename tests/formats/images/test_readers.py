"""The readers, on sound images, damaged ones and hostile ones."""

import random
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from struct import pack

import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, FormatError, Unreadable, Unsupported
from gdfs.demo import gamecube_packers as cube
from gdfs.formats.images import blocks, codecs, gcz, huffman, junk
from gdfs.formats.images.compressed import plain_image
from gdfs.formats.images.foreign import ForeignImage
from tests.formats.images import specimens
from tests.formats.images.specimens import CHUNK, cd_chd, signed, track
from tests.support import run, sha256

SPECIMENS = specimens.with_plain_images()
IMAGES = specimens.images()
WITH_CHECKSUMS = ["GCZ", "CHD, DVD", "CHD, DVD, zstd", "CHD, CD", "WIA, purge"]
MIB = 1 << 20


def opened(stored):
    return plain_image(Blob.of(stored))


def patched(data, at, new):
    return data[:at] + new + data[at + len(new) :]


@pytest.mark.parametrize("name", SPECIMENS)
def test_a_specimen_gives_its_plain_image(name):
    stored, plain = SPECIMENS[name]
    image = opened(stored)
    assert (image.label, image.data.read(), image.faults()) == (name.partition(",")[0], plain, [])
    assert opened(stored).data.read(2047, 5000) == plain[2047:7047]


@pytest.mark.parametrize("data", [b"", b"CIS", b"MComprH", b"RVZ\0" + bytes(500), SPECIMENS["GCZ"][1]])
def test_other_files_are_not_images(data):
    assert opened(data) is None


def test_other_files_import_no_reader():
    script = """if True:
        import sys
        from gdfs.core.blob import Blob
        from gdfs.formats.images import compressed, foreign
        compressed.plain_image(Blob.zeros(99))
        print(*sys.modules)
    """
    assert not {"numpy", "gdfs.formats.images.blocks"} & set(run(sys.executable, "-c", script).stdout.split())


def test_literal_bytes():
    header = b"ZISO" + pack("<IQIBB2x", 24, 36, 32, 1, 2)
    index = pack("<3I", 9, 1 << 31 | 12, 13)
    run_of_a = b"\x1fa\1\0\x07" + b"\x50bcdef"  # one literal, 26 copies of it, and five literals
    assert opened(header + index + run_of_a + b"?" + b"last").data.read() == b"a" * 27 + b"bcdef" + b"last"


@pytest.mark.parametrize("padding", [b"\0", b"X", b"\n", b"0123"])
def test_lz4_blocks_with_any_padding(padding):
    plain = specimens.sectors()
    assert opened(specimens.cso(plain, b"ZISO", shift=5, padding=padding)).data.read() == plain


def test_junk_is_the_plain_generators():
    chance = random.Random(0)
    shapes = [(0, CHUNK), (1, 2), (CHUNK - 3, 3), (77, 5 * CHUNK), *[(5, 7)] * 70]
    runs = [junk.Run(chance.randbytes(68), skip, size) for skip, size in shapes]
    assert list(junk.generate(runs)) == [
        specimens.junk(seed, skip + size)[skip:] for seed, skip, size in runs
    ]


@pytest.mark.parametrize(
    "lengths",
    [[8] * 256, [1, 1], [2, 0, 1, 2], [*range(1, 16), 15], [*range(1, 17), 16], [7] * 64 + [8] * 128, [0, 1]],
)
@pytest.mark.parametrize("size", [1, 40, 4096])
def test_huffman_codes_of_every_shape(lengths, size):
    """Even use of skewed codes makes the rarest symbol common, which is the hard case."""
    data = bytes(random.Random(size).choices([byte for byte, length in enumerate(lengths) if length], k=size))
    assert huffman.decompress(specimens.huff(data, lengths + [0] * (256 - len(lengths))), size) == data


def test_a_ciso_ends_at_its_last_file_if_that_is_later():
    disc = cube.disc({"a": b"text", "z": bytes(3 * CHUNK + 64)})
    plain = opened(specimens.ciso(disc)).data.read()
    assert disc.startswith(plain) and len(plain) == disc.rindex(b"text") // 32 * 32 + 32 + 3 * CHUNK + 64


def test_a_cds_stored_pregap_and_its_audio_are_left_out():
    plain = specimens.sectors()
    stored = cd_chd(plain, [track(1, "MODE1", 10, pregap=3), track(2, "AUDIO", 1)])
    assert opened(stored).data.read() == plain[3 * 2048 : 10 * 2048]


def test_a_chds_map_is_unpacked_once(monkeypatch):
    plain = b"".join(pack(">I", number) * 512 for number in range(40))
    stored = specimens.chd(plain, [b"zlib"], 2048)
    opened(stored)
    monkeypatch.delattr("gdfs.formats.images.chd_map.unpack")
    assert opened(stored).data.read() == plain
    with pytest.raises(AttributeError):
        opened(specimens.chd(plain[::-1], [b"zlib"], 2048))


@pytest.fixture
def long_image():
    plain = b"".join(pack(">I", number) * 1024 for number in range(3000))
    return specimens.gcz(plain), plain


def test_long_reads_decode_each_block_once(long_image, monkeypatch):
    stored, plain = long_image
    decode, decoded = gcz.Gcz.decode, []
    image = opened(stored)
    monkeypatch.setattr(gcz.Gcz, "decode", lambda self, some: decoded.extend(some) or decode(self, some))
    assert image.data.read(5 * MIB, 10) == plain[5 * MIB :][:10]
    assert decoded == [5 * MIB // CHUNK]
    decoded.clear()
    assert b"".join(image.data.slice(99).chunks()) == plain[99:]
    assert sorted(decoded) == sorted(set(decoded))


def test_many_threads_and_a_small_cache(long_image, monkeypatch):
    monkeypatch.setattr(blocks, "CACHE_SIZE", 4 * MIB)
    stored, plain = long_image
    data, chance = opened(stored).data, random.Random(0)
    reads = [(chance.randrange(len(plain)), chance.choice([9, 50_000, 3 * MIB])) for _ in range(150)]
    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(lambda read: data.read(*read) == plain[read[0] : sum(read)], reads))


def test_a_child_reads_on_after_a_fork(long_image, tmp_path):
    stored, plain = long_image
    (tmp_path / "image").write_bytes(stored)
    script = """if True:
        import hashlib, os, signal, sys
        from gdfs.core.blob import Blob
        from gdfs.formats.images.compressed import plain_image
        data = plain_image(Blob.of(open(sys.argv[1], "rb").read())).data
        data.read(0, 4 << 20)
        if os.fork() == 0:
            signal.alarm(20)
            print(hashlib.sha256(data.read()).hexdigest())
    """
    assert run(sys.executable, "-c", script, tmp_path / "image").stdout.strip() == sha256(plain)


def test_memory_stays_bounded():
    data = opened(specimens.gcz(bytes(100 * MIB), MIB)).data
    tracemalloc.start()
    total = sum(map(len, data.chunks()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 100 * MIB and peak < 2 * blocks.CACHE_SIZE


def test_only_the_damaged_blocks_fail(long_image):
    stored, plain = long_image
    checksums_at = 32 + 8 * 375
    for block in 40, 41, 374:
        stored = patched(stored, checksums_at + 4 * block, b"oops")
    image = opened(stored)
    assert image.data.read(0, 40 * CHUNK) == plain[: 40 * CHUNK]
    assert image.data.read(42 * CHUNK, 332 * CHUNK) == plain[42 * CHUNK : 374 * CHUNK]
    for offset, size in (42 * CHUNK - 1, 1), (0, 2 * MIB):
        with pytest.raises(Unreadable, match="checksum"):
            image.data.read(offset, size)
    assert image.faults() == [
        f"bytes {start} to {end} of the plain image cannot be read: a block of the image fails its checksum"
        for start, end in [(40 * CHUNK, 42 * CHUNK), (374 * CHUNK, len(plain))]
    ]


@pytest.mark.parametrize("name", [*WITH_CHECKSUMS, "RVZ, bzip2"])
def test_damage_never_gives_wrong_bytes_where_there_is_a_checksum(name):
    stored, plain = SPECIMENS[name]
    chance, caught = random.Random(name), 0
    for _ in range(150):
        at = chance.randrange(240 if name == "CHD, CD" else 124, len(stored))
        try:
            assert opened(patched(stored, at, bytes([stored[at] ^ 1 << at % 8]))).data.read() == plain
        except (Damaged, Unreadable):
            caught += 1
    assert caught > 75


@pytest.mark.parametrize("name", SPECIMENS)
def test_any_damage_gives_only_gdfs_errors(name):
    stored, chance = IMAGES[name], random.Random(name)
    outcomes = set()
    for _ in range(200):
        at = chance.randrange(4, chance.choice([130, 300, len(stored)]))
        at = len(stored) - at if chance.random() < 0.2 else at
        damaged = patched(
            stored, at, chance.choice([b"\0", b"\xff", b"\xff" * 4, bytes(4), chance.randbytes(2)])
        )
        outcome = "refused"
        with suppress(FormatError, Unreadable):
            if image := opened(signed(damaged) if name.startswith(("RVZ", "WIA")) else damaged):
                image.data.read(0, MIB)
                outcome = "read"
        outcomes.add(outcome)
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize("name", SPECIMENS)
@pytest.mark.parametrize("kept", [26, 130, -17])
def test_a_cut_off_image_says_so(name, kept):
    with pytest.raises(Damaged, match=f"damaged {name.partition(',')[0]} image: it is cut off"):
        opened(IMAGES[name][:kept])


HOSTILE = {
    "limit is 8 GiB": patched(IMAGES["GCZ"], 16, pack("<Q", 1 << 60)),
    "limit is 64 MiB": patched(IMAGES["GCZ"], 24, pack("<I", 1 << 31)),
    "blocks have 0 bytes": patched(IMAGES["ZSO"], 16, bytes(4)),
    "8589934592 blocks": patched(IMAGES["ZSO"], 8, pack("<QI", 8 << 30, 1)),
    "shifted by 255": patched(IMAGES["ZSO"], 21, b"\xff"),
    "lists 1 blocks": patched(IMAGES["GCZ"], 28, pack("<I", 1)),
    "header fails its checksum": patched(IMAGES["RVZ, zstd"], 0x60, b"?"),
    "do not cover": signed(patched(IMAGES["RVZ, zstd"], 0x10C, b"\xff" * 4)),
    "hunks, and the limit": patched(IMAGES["CHD, DVD"], 32, b"\1"),
    "limit is 1 MiB": patched(IMAGES["CHD, DVD"], 56, b"\1"),
    "map is corrupt": patched(IMAGES["CHD, DVD"], 32, pack(">Q", 8 << 30)),
    "never finished": patched(IMAGES["CHD, DVD"], 40, bytes(8)),
    "metadata loops": patched(IMAGES["CHD, CD"], 132, pack(">Q", 124)),
    "does not fit": cd_chd(bytes(2048), [track(1, "MODE1", 999)]),
    "description of its track": cd_chd(bytes(2048), [track(1, "MODE9", 1)]),
    "map of blocks": patched(IMAGES["CISO"], 99, b"\2"),
}


@pytest.mark.parametrize("cause", HOSTILE)
def test_a_hostile_header(cause):
    with pytest.raises(Damaged, match=cause):
        opened(HOSTILE[cause])


@pytest.mark.parametrize(
    ("decompress", "compress"),
    [
        (codecs.deflate, specimens.deflate),
        (codecs.bzip2, specimens.METHODS["bzip2"]),
        (codecs.zstd, specimens.METHODS["zstd"]),
    ],
)
def test_a_block_cannot_unpack_past_its_size(decompress, compress):
    assert decompress(compress(bytes(MIB)), MIB) == bytes(MIB)
    with pytest.raises(Unreadable):
        decompress(compress(bytes(MIB)), MIB - 1)


WII = bytes(0x18) + bytes.fromhex("5D1C9EA3") + bytes(CHUNK)
UNSUPPORTED = {
    "Wii disc.*dolphin-tool convert.*wit extract": specimens.rvz(WII, "zstd", console=2),
    "GCZ image is of a Wii disc": specimens.gcz(WII),
    "CISO image is of a Wii disc": specimens.ciso(WII),
    "newer version": signed(patched(IMAGES["RVZ, zstd"], 8, b"\2")),
    "version 3, and gdfs reads up to 2": patched(IMAGES["ZSO"], 20, b"\3"),
    "version 4.*chdman copy": patched(IMAGES["CHD, DVD"], 15, b"\4"),
    "parent.*-ip PARENT": patched(IMAGES["CHD, DVD"], 110, b"\1"),
    "'avhu'.*extractraw": patched(IMAGES["CHD, DVD"], 20, b"avhu"),
    "first track alone.*extractcd": cd_chd(bytes(8192), [track(1, "MODE1", 1), track(2, "MODE1", 1)]),
}


@pytest.mark.parametrize("message", UNSUPPORTED)
def test_what_is_not_read_gets_advice(message):
    with pytest.raises(Unsupported, match=message):
        opened(UNSUPPORTED[message])


@pytest.mark.parametrize(
    ("name", "conversion"),
    [
        ("CHD, DVD", "extractraw"),
        ("CHD, CD", "extractcd"),
        ("CISO", "raw"),
        ("CSO, version 1", "raw"),
    ],
)
def test_an_image_that_is_not_the_source_says_to_make_it_so(name, conversion):
    assert ForeignImage.sniff(IMAGES[name][:64], len(IMAGES[name]))
    with pytest.raises(Unsupported, match=f"{name.partition(',')[0]}.*give it as the source.*{conversion}"):
        ForeignImage(Blob.of(IMAGES[name]))
