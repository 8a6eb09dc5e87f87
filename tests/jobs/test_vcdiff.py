"""Patches are applied by xdelta3, and measured against its own."""

import random
import struct

import pytest

from gdfs.core.blob import Blob, Source
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.jobs import vcdiff
from tests.support import contents, gdfs, read, run, write_files

KIB = 1024


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


def records(size, seed=0):
    """As compressible as a model: a few hundred values, and runs of zeros."""
    chance = random.Random(seed)
    values = [struct.pack(">f", chance.uniform(-9, 9)) for _ in range(300)] + [bytes(4)] * 60
    return b"".join(chance.choices(values, k=size // 4))


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]


def applied(patch, original):
    return run("xdelta3", "-d", "-c", "-s", original, patch, text=False, errors=None).stdout


def files_of(image):
    return {path: data for path, data in contents(image).items() if path.startswith("files/")}


def allowance(original, modded):
    theirs = run("xdelta3", "-e", "-S", "none", "-c", "-s", original, modded, text=False, errors=None).stdout
    return 2 * len(theirs) + 32 * KIB


@pytest.fixture
def patch(tmp_path):
    """The patch between two blobs, once xdelta3 has applied it."""

    def make(original, modded):
        original, modded = (data if isinstance(data, Blob) else Blob.of(data) for data in (original, modded))
        steps = []
        made = b"".join(vcdiff.encode(original, modded, steps.append))
        write_files(tmp_path, {"original": original.read(), "patch": made})
        assert applied(tmp_path / "patch", tmp_path / "original") == modded.read()
        assert sum(steps) == modded.size
        return made

    return make


@pytest.fixture
def assert_small(tmp_path):
    def check(image, edits, is_exact=True):
        source = write_files(tmp_path, {"game.iso": image}) / "game.iso"
        mod = write_files(tmp_path / "mod", edits)
        gdfs("build", source, tmp_path / "built", "--mod", mod)
        gdfs("patch", source, tmp_path / "patch", "--mod", mod)
        patched, built = applied(tmp_path / "patch", source), (tmp_path / "built").read_bytes()
        assert (
            patched == built != image if is_exact else files_of(patched) == files_of(built) != files_of(image)
        )
        size = (tmp_path / "patch").stat().st_size
        assert size <= allowance(source, tmp_path / "built")
        return size

    return check


def test_a_byte_changed_through_the_discs_raw(assert_small):
    image = cube.disc({"movie.thp": noise(9000 * KIB), "model.bin": records(300 * KIB)})
    assert assert_small(image, {".raw/game.iso": flipped(image, 5000 * KIB)}) < 400


def test_a_byte_changed_through_a_dats_raw(assert_small):
    dat = ps2.dat([("md", records(400 * KIB)), ("mot", noise(400 * KIB))])
    image = ps2.afs([noise(100 * KIB, 1), dat, noise(100 * KIB, 2)], [b"a.bin", b"b.dat", b"c.bin"])
    assert assert_small(image, {"b.dat/.raw/b.dat": flipped(dat, 300 * KIB)}) < 400


@pytest.mark.parametrize("kind", [noise, records])
@pytest.mark.parametrize("extra", range(8))
def test_a_member_of_a_yaz0_archive(assert_small, kind, extra):
    """Each extra byte moves the later flag bytes to another place, and the archive may have to move."""
    archive = cube.compressed(cube.rarc({"a.bin": bytes(64), "b.bin": kind(160 * KIB)}))
    image = cube.disc({"room.arc": archive, "z.bin": noise(100 * KIB, 3)})
    edit = noise(1 + extra, 4).ljust(64, b"\0")
    assert assert_small(image, {"files/room.arc/a.bin": edit}, is_exact=False) < 2500


def test_a_byte_changed_among_a_yaz0_archives_literals(assert_small):
    image = cube.disc({"room.arc": cube.compressed(cube.rarc({"a.bin": noise(200 * KIB)}))})
    member = flipped(read(image, "files/room.arc/a.bin"), 1000)
    assert assert_small(image, {"files/room.arc/a.bin": member}) < 400


@pytest.mark.parametrize("kind", [noise, records])
@pytest.mark.parametrize("size", [1, 100, 5000, 300 * KIB])
def test_shifted_bytes_are_found(patch, kind, size):
    old = kind(2500 * KIB)
    assert len(patch(old, old[:999] + noise(size, 1) + old[999:])) < size + 200
    assert len(patch(old, old[:999] + old[999 + size :])) < 200


@pytest.mark.parametrize("kind", [noise, records])
def test_files_in_another_order_are_found_with_few_samples(patch, monkeypatch, kind):
    monkeypatch.setattr("gdfs.jobs.sample_index.MAX_SAMPLES", 500)
    files = [kind(50 * KIB + seed, seed) for seed in range(30)]
    assert len(patch(b"".join(files), b"".join(reversed(files)))) < 1000


def test_a_file_copied_over_another_is_not_given_away(patch):
    old = Blob.of(noise(900 * KIB))
    assert len(patch(old, old.overwrite({0: old.read(700 * KIB, 100 * KIB)}))) < 100


def test_zeros_cost_nothing(patch):
    old = Blob.of(records(10 * KIB))
    assert (
        len(patch(old, Blob.join([old, Blob.of(b"new" + bytes(9000 * KIB)), Blob.zeros(9000 * KIB)]))) < 150
    )


@pytest.mark.parametrize(("old", "new"), [(b"", b""), (b"", b"abc" * 9), (b"abc", b""), (b"abc", b"abd" * 9)])
def test_tiny_files(patch, old, new):
    assert patch(old, new).startswith(b"\xd6\xc3\xc4")


def test_unedited_ranges_are_not_searched_for(patch, monkeypatch):
    monkeypatch.delattr("gdfs.jobs.copies._Search.find")
    first, second = Blob.of(noise(5000)), Blob.of(noise(5000, 1))
    old = Blob.join([second.slice(2500), first, second.slice(0, 2000)])
    assert len(patch(old, Blob.join([old.slice(6000), old.slice(100, 4000)]))) < 60


def test_copies_from_both_ends_of_a_dvd(tmp_path):
    class Sparse(Source):
        def read(self, offset, size):
            with (tmp_path / "dvd").open("rb") as file:
                file.seek(offset)
                return file.read(size)

    size = 4_700_000_000
    with (tmp_path / "dvd").open("wb") as file:
        file.write(b"start")
        file.seek(size - 3)
        file.write(b"end")
    old = Blob(Sparse(), 0, size)
    new = Blob.join([old.slice(size - 3), old.slice(0, 5), old.slice(size - 3)])
    (tmp_path / "patch").write_bytes(b"".join(vcdiff.encode(old, new, lambda count: None)))
    assert applied(tmp_path / "patch", tmp_path / "dvd") == b"endstartend"


@pytest.mark.parametrize("seed", range(25))
def test_random_edits(patch, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(vcdiff, "WINDOW", chance.choice([1000, 20_000, 1 << 20]))
    monkeypatch.setattr(vcdiff, "MAX_COPIES", chance.choice([3, 1000]))
    old = Blob.of(records(20 * KIB, seed) + bytes(3000) + noise(20 * KIB, seed))
    parts = []
    for _ in range(30):
        start = chance.randrange(old.size)
        part = old.slice(start, min(old.size, start + chance.choice([3, 20, 300, 9000])))
        fresh = Blob.of(records(part.size, seed))
        parts.append(chance.choice([part, Blob.of(part.read()), fresh, Blob.zeros(part.size)]))
    patch(old, Blob.join(parts))
