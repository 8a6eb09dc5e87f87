"""Images that dolphin-tool and chdman write, and the commands that gdfs advises."""

import random
import re
import shutil
import zlib
from struct import pack

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import Unsupported
from gdfs.demo import gamecube_packers as cube
from gdfs.formats.images import cd_parity, chd, chd_map
from gdfs.formats.images.compressed import plain_image
from gdfs.formats.images.foreign import ForeignImage
from tests.formats.images import specimens
from tests.formats.images.specimens import CHUNK, cut
from tests.support import run, write_files

pytestmark = pytest.mark.heavy

DOLPHIN_TOOL = shutil.which("dolphin-tool") or "/usr/games/dolphin-tool"


def mixture(size=40 * 1024):
    """Something for each codec, and copies of every kind."""
    chance = random.Random(0)
    skewed = bytes(chance.choices(range(256), [0.97**byte for byte in range(256)], k=size))
    tone = (9000 * np.sin(np.arange(size // 2) / 41.3) + chance.choices(range(9), k=size // 2)).astype("i2")
    words = b"".join(chance.choices([chance.randbytes(7) for _ in range(99)], k=size))[:size]
    noise, text = chance.randbytes(size), b"".join(b"line %7d of it\n" % n for n in range(size))[:size]
    return (
        skewed + tone.tobytes() + noise + bytes(5 * size) + words + tone.byteswap().tobytes() + text + skewed
    )


def plain_of(path):
    image = plain_image(Blob.of(path.read_bytes()))
    assert image.faults() == []
    return image.data.read()


def follow_the_advice(path, opener=plain_image):
    with pytest.raises(Unsupported) as refusal:
        opener(Blob.of(path.read_bytes()))
    names = {"IMAGE": path.name, "PARENT": "parent.chd", "dolphin-tool": DOLPHIN_TOOL}
    run(
        *(names.get(word, word) for word in re.search("`(.*?)`", str(refusal.value))[1].split()),
        cwd=path.parent,
    )


@pytest.fixture
def codecs_used(monkeypatch):
    used = set()
    for tag, codec in chd.CODECS.items():
        monkeypatch.setitem(
            chd.CODECS, tag, lambda *given, tag=tag, codec=codec: used.add(tag) or codec(*given)
        )
    return used


@pytest.mark.parametrize(
    "options",
    [
        "-f rvz -b 131072 -c zstd -l 5",
        "-f rvz -b 32768 -c zstd -l 19",
        "-f rvz -b 2097152 -c lzma -l 1",
        "-f rvz -b 4194304 -c lzma2 -l 1",
        "-f rvz -b 65536 -c none",
        "-f wia -b 2097152 -c lzma -l 1",
        "-f wia -b 2097152 -c none",
        "-f gcz -b 32768",
    ],
)
def test_what_dolphin_tool_writes(tmp_path, options):
    disc = cube.disc({"data.bin": mixture() * 5})
    gaps = b"".join(specimens.junk(random.Random(seed).randbytes(68), CHUNK) for seed in range(6))
    disc += gaps[len(disc) % CHUNK :] + b"tail" * 250
    write_files(tmp_path, {"in.iso": disc})
    run(DOLPHIN_TOOL, "convert", "-i", "in.iso", "-o", "out", *options.split(), cwd=tmp_path)
    assert plain_of(tmp_path / "out") == disc
    if "rvz" in options:
        assert gaps[CHUNK:][:99] not in (tmp_path / "out").read_bytes()


@pytest.mark.parametrize("name", ["RVZ, lzma", "RVZ, bzip2", "WIA, purge", "GCZ"])
def test_dolphin_tool_reads_the_specimens_alike(tmp_path, name):
    stored, plain = specimens.with_plain_images()[name]
    follow_the_advice(write_files(tmp_path, {"in": stored}) / "in", ForeignImage)
    with (tmp_path / "game.iso").open("rb") as converted:
        assert converted.read(len(plain)) == plain


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-hs 4096", b"lzma huff flac"),
        ("-hs 4096 -c zlib", b"zlib"),
        ("-hs 2048 -c huff", b"huff"),
        ("-hs 65536 -c flac,huff", b"flac huff"),
        ("-hs 4096 -c none", b""),
    ],
)
def test_what_chdman_writes_of_a_dvd(tmp_path, options, expected, codecs_used, monkeypatch):
    monkeypatch.setattr(chd_map, "_STEP", 7)
    plain = mixture() * 4 + bytes(2048)  # chdman 0.251 writes a corrupt map for very few hunks
    write_files(tmp_path, {"in.iso": plain})
    run("chdman", "createraw", "-i", "in.iso", "-o", "out", "-us", "2048", *options.split(), cwd=tmp_path)
    assert plain_of(tmp_path / "out") == plain
    assert codecs_used >= set(expected.split())
    follow_the_advice(tmp_path / "out", ForeignImage)
    assert (tmp_path / "game.iso").read_bytes() == plain


@pytest.mark.parametrize("hunk_size", [8 * 2448, 32 * 2448])
@pytest.mark.parametrize("mode", [1, 2])
def test_what_chdman_writes_of_a_raw_cd(tmp_path, mode, hunk_size, monkeypatch):
    """chdman drops a sector's parity only if it is right, so this also proves gdfs's."""
    plain, restore, restored = mixture() * 4, cd_parity.restored, []
    head = bytes(12) + bytes([0, 2, 0, mode]) + bytes(8 * (mode - 1))
    raw = b"".join((head + data).ljust(2352, b"\0") for data in cut(plain, 2048))
    cue = f'FILE "in.bin" BINARY\nTRACK 01 MODE{mode}/2352\nINDEX 01 00:00:00\n'
    sound = [number for number in range(len(plain) // 2048) if number % 5]
    write_files(tmp_path, {"in.bin": restore(raw, sound), "in.cue": cue.encode()})
    run(
        "chdman",
        "createcd",
        "-i",
        "in.cue",
        "-o",
        "out",
        "-hs",
        str(hunk_size),
        "-c",
        "cdlz,cdzl",
        cwd=tmp_path,
    )
    monkeypatch.setattr(cd_parity, "restored", lambda *given: restored.append(given) or restore(*given))
    assert plain_of(tmp_path / "out") == plain
    assert restored


def test_what_chdman_writes_of_an_iso_as_a_cd(tmp_path, codecs_used):
    plain = mixture() + bytes(2048)
    write_files(tmp_path, {"in.iso": plain})
    run("chdman", "createcd", "-i", "in.iso", "-o", "out", cwd=tmp_path)
    assert plain_of(tmp_path / "out") == plain
    assert codecs_used >= {b"cdlz", b"cdfl"}
    follow_the_advice(tmp_path / "out", ForeignImage)
    assert (tmp_path / "game.bin").read_bytes() == plain


def test_what_chdman_writes_of_a_cd_with_a_pregap_and_audio(tmp_path):
    plain = mixture()
    raw = b"".join((bytes(24) + data).ljust(2352, b"\0") for data in cut(plain, 2048))
    cue = b"""FILE "in.bin" BINARY
        TRACK 01 MODE2/2352
        INDEX 00 00:00:00
        INDEX 01 00:00:03
        TRACK 02 AUDIO
        INDEX 01 00:02:00
    """
    write_files(tmp_path, {"in.bin": raw, "in.cue": cue})
    run("chdman", "createcd", "-i", "in.cue", "-o", "out", cwd=tmp_path)
    assert plain_of(tmp_path / "out") == plain[3 * 2048 : 150 * 2048]


def test_the_advice_for_a_chd_with_a_parent(tmp_path):
    old = mixture()
    write_files(tmp_path, {"old": old, "new": b"new" + old[3:]})
    create = "chdman", "createraw", "-hs", "4096", "-us", "2048"
    run(*create, "-i", "old", "-o", "parent.chd", cwd=tmp_path)
    run(*create, "-i", "new", "-o", "child.chd", "-op", "parent.chd", cwd=tmp_path)
    follow_the_advice(tmp_path / "child.chd")
    assert plain_of(tmp_path / "whole.chd") == b"new" + old[3:]


def test_the_advice_for_an_older_chd(tmp_path):
    hunk = mixture()[:4096]
    header = pack(">8s5IQQI60x", b"MComprHD", 108, 4, 0, 1, 1, len(hunk), 0, len(hunk))
    entry = pack(">QIHBB", 108 + 32, zlib.crc32(hunk), len(hunk), 0, 2)  # not compressed
    write_files(tmp_path, {"old.chd": header + entry + b"EndOfListCookie\0" + hunk})
    follow_the_advice(tmp_path / "old.chd")
    assert plain_of(tmp_path / "new.chd") == hunk


def test_the_advice_for_a_bin_with_its_cue(tmp_path):
    plain = mixture()
    head = b"\0" + b"\xff" * 10 + b"\0\0\2\0\2" + bytes(8)  # of a sector in mode 2
    sheet = b'FILE "IMAGE.bin" BINARY\n  TRACK 01 MODE2/2352\n    INDEX 01 00:00:00\n'
    raw = b"".join(head + sector + bytes(280) for sector in cut(plain, 2048))
    write_files(tmp_path, {"IMAGE.bin": raw, "IMAGE.cue": sheet})
    follow_the_advice(tmp_path / "IMAGE.bin", ForeignImage)
    assert (tmp_path / "game01.iso").read_bytes() == plain
