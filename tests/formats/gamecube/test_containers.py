"""The disc, RARC and Yaz0, against bytes that are laid out by hand."""

from random import Random
from struct import pack, unpack_from

import pytest
from crunch64 import yay0, yaz0

from gdfs.core.cache import Cache
from gdfs.core.errors import PackError
from gdfs.demo import gamecube_packers as cube
from gdfs.formats.gamecube import compression
from gdfs.formats.gamecube.crunch import MAX_IN_PROCESS
from gdfs.formats.layout import big_words as words
from gdfs.tree.lookup import Tree
from tests.formats.specimens import payload
from tests.support import contents, edited, faults, node_at, opened, read


def laid_out(size, parts, filler=b"\0"):
    image = bytearray(filler * size)
    for at, part in parts.items():
        image[at : at + len(part)] = part
    return bytes(image)


DOL = laid_out(0x120, {0: words([0x100]), 0x90: words([0x20]), 0x100: b"code" * 8})
NAMES = b"dir\0" + "表.bin".encode("cp932") + b"\0music\0"  # 表 is 95 5C
FILE_TABLE = words([1 << 24, 0, 4, 1 << 24, 0, 3, 4, 0x9000, 5, 11, 0x8000, 4]) + NAMES
DISC = laid_out(
    0x9800,
    {
        0: laid_out(
            0x2460, {0: b"GZLE01", 0x1C: b"\xc2\x33\x9f\x3d", 0x420: words([0x3000, 0x2800, 65, 65])}
        ),
        0x2800: FILE_TABLE,
        0x3000: DOL,
        0x8000: b"tune",
        0x9000: b"hello",
    },
    filler=b"\xa5",
)


def test_a_disc():
    assert contents(DISC) == {
        "sys/boot.bin": DISC[:0x440],
        "sys/bi2.bin": bytes(0x2000),
        "sys/apploader.img": bytes(0x20),
        "sys/main.dol": DOL,
        "sys/fst.bin": FILE_TABLE,
        "files/dir/表.bin": b"hello",
        "files/music": b"tune",
    }


def test_a_grown_file_uses_its_slack_or_moves_and_keeps_its_alignment():
    assert unpack_from(">2I", edited(DISC, {"files/music": payload(0x1000)}), 0x2828) == (0x8000, 0x1000)
    moved = edited(DISC, {"files/music": payload(0x1001)})
    assert unpack_from(">2I", moved, 0x2828) == (0x10000, 0x1001)
    assert len(moved) % 2048 == 0
    assert moved[0x2830 : len(DISC)] == DISC[0x2830:]


def test_a_grown_main_dol_moves():
    dol = laid_out(0x6000, {0: words([0x100]), 0x90: words([0x5F00])})
    assert read(edited(DISC, {"sys/main.dol": dol}), "sys/main.dol") == dol


@pytest.mark.parametrize("name", ["fst.bin", "boot.bin", "bi2.bin", "main.dol", "apploader.img"])
def test_a_system_file_that_would_break_the_disc_is_refused(name):
    with pytest.raises(PackError, match=name):
        edited(DISC, {f"sys/{name}": b"junk"})


def test_a_cut_off_disc():
    cut = DISC[:0x9002]
    assert read(cut, "files/music") == b"tune"
    assert list(faults(cut)) == ["files/dir/表.bin"]
    with pytest.raises(PackError, match="cut off"):
        edited(cut, {"files/music": b"x"})


def member(identifier, flags, name_at, offset, size):
    return pack(">HHIIII", identifier, 0, flags << 24 | name_at, offset, size, 0)


RARC = laid_out(
    0x180,
    {
        0: b"RARC" + words([0x180, 0x20, 0x100, 0x60, 0x20, 0x20, 0]),
        0x20: words([2, 0x20, 8, 0x40, 0x20, 0xE0]) + pack(">HB", 10, 0),
        0x40: pack(">4sIHHI", b"ROOT", 5, 0, 5, 0) + pack(">4sIHHI", b"SUB ", 5, 0, 3, 5),
        0x60: member(9, 0x21, 9, 0x20, 4) + member(0xFFFF, 2, 5, 1, 16) + member(7, 0x41, 13, 0x40, 4),
        0x9C: member(0xFFFF, 2, 0, 0, 16) + member(0xFFFF, 2, 2, 0xFFFFFFFF, 16),
        0xC4: member(3, 0x11, 11, 0, 4) + member(0xFFFF, 2, 0, 1, 16) + member(0xFFFF, 2, 2, 0, 16),
        0x100: b".\0..\0sub\0a\0m\0d\0",
        0x120: b"main".ljust(32, b"\0") + b"aram".ljust(32, b"\0") + b"disc",
    },
)


def test_a_rarc():
    assert contents(RARC) == {"a": b"aram", "sub/m": b"main", "d": b"disc"}


def test_a_rarc_keeps_order_and_ids_and_its_lengths_follow():
    data = edited(RARC, {"sub/m": b"m" * 33, "a": b"a" * 65})
    assert unpack_from(">6I", data, 4) == (0x1E0, 0x20, 0x100, 0xC0, 0x40, 0x60)
    assert data[0x60:0x74] == member(9, 0x21, 9, 0x40, 65)
    assert data[0x88:0x9C] == member(7, 0x41, 13, 0xA0, 4)
    assert data[0xC4:0xD8] == member(3, 0x11, 11, 0, 33)


def test_an_arc_that_is_no_rarc_is_a_plain_file():
    data = cube.disc({"odd.arc": b"U\xaa8-" + bytes(99), "z.arc": RARC})
    assert {"files/odd.arc", "files/z.arc/sub/m"} < contents(data).keys()
    assert faults(data) == {}


YAZ0 = b"Yaz0" + words([29, 0, 0]) + b"\xe0abc\x40\x02\x00\x00\x02"


def test_yaz0():
    assert opened(YAZ0).data.read() == b"abcabcabc" + b"c" * 20
    assert opened(YAZ0).data.read(0, 12) == b"abcabcabcccc"


def test_what_was_compressed_stays_so_and_keeps_its_header():
    data = cube.rarc({"a": YAZ0[:8] + b"keepthis" + YAZ0[16:], "b": yay0.compress(b"old" * 9)})
    result = edited(data, {"a": b"new" * 50, "b": b"newer" * 9})
    a, b = (node_at(result, name).stored.read() for name in "ab")
    assert a[8:16] == b"keepthis"
    assert yaz0.decompress(a[:8] + bytes(8) + a[16:]) == b"new" * 50
    assert yay0.decompress(b) == b"newer" * 9


def test_bytes_that_are_compressed_already_are_not_compressed_again():
    new = yaz0.compress(b"new" * 50)
    assert node_at(edited(cube.rarc({"a": YAZ0}), {"a": new}), "a").stored.read() == new


def test_a_compressed_file_can_be_emptied():
    assert contents(edited(cube.rarc({"a": YAZ0, "b": b"b"}), {"a": b""})) == {"a": b"", "b": b"b"}


@pytest.mark.parametrize("codec", [yaz0, yay0])
def test_peeking_agrees_with_unpacking(codec):
    random = Random(5)
    for _ in range(20):
        plain = b"".join(random.randbytes(random.randrange(9)) * random.randrange(99) for _ in range(40))
        at = random.randrange(len(plain) - 50)
        assert opened(codec.compress(plain)).data.read(at, 40) == plain[at : at + 40]


@pytest.mark.parametrize("codec", [yaz0, yay0])
@pytest.mark.parametrize("size", range(3000, 3009))
def test_cut_off_compressed_data_gives_an_error_and_prints_nothing(capfd, codec, size):
    cut = codec.compress(Random(1).randbytes(5000))[:size]
    with pytest.raises(OSError, match="corrupt or cut off"):
        opened(cut).data.read()
    assert "corrupt" in faults(cut)[""]
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def unpackings(monkeypatch):
    calls, real = [], compression._unpack_whole
    monkeypatch.setattr(compression, "_unpack_whole", lambda *args: calls.append(args) or real(*args))
    return calls


@pytest.mark.parametrize("size", [MAX_IN_PROCESS, MAX_IN_PROCESS + 4096])
def test_small_steps_unpack_once(unpackings, size):
    plain = payload(size)
    data = opened(yaz0.compress(plain)).data
    steps = bytearray(len(plain))
    for at in range(0, len(plain), 4096):
        data.read_into(memoryview(steps)[at : at + 4096], at)
    assert (steps, len(unpackings)) == (plain, 1)


def test_a_large_file_is_compressed_and_checked_in_another_process():
    plain = payload(MAX_IN_PROCESS + 1)
    stored = node_at(edited(cube.rarc({"a": YAZ0}), {"a": plain}), "a").stored.read()
    assert yaz0.decompress(stored) == plain
    assert all("corrupt" in faults(stored[:-cut])[""] for cut in (1, 2, 3))


def test_a_listing_does_not_unpack_archives(unpackings):
    archives = {f"{n}.arc": cube.compressed(cube.rarc({"big": payload(300_000)})) for n in range(3)}
    listing = Tree().listing(files := node_at(cube.disc(archives), "files"), files, ())
    assert [node.is_folder for node in listing.values()] == [True] * 3
    assert unpackings == []


def test_looking_at_many_members_unpacks_once_and_does_not_peek_at_each(unpackings):
    archive = opened(cube.compressed(cube.rarc({str(n): payload(500) for n in range(100)})))
    assert not any(node.is_folder for node in archive.entries().values())
    assert len(unpackings) == 1


def test_the_cache_is_bounded():
    cache = Cache(29_000, len)
    for key in range(5):
        cache.put(key, bytes(10_000))
        cache.get(0)
    assert [key for key in range(5) if cache.get(key)] == [0, 4]
