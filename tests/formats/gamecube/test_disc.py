"""Where a GameCube disc puts what grows, and how it changes shape."""

from struct import unpack_from

import pytest

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import PackError
from gdfs.demo import gamecube_packers as cube
from gdfs.formats.base import NEW, Context, Entry
from gdfs.formats.gamecube.disc import GameCubeDisc
from gdfs.formats.layout import big_words as words
from gdfs.jobs.breakage import new_findings
from gdfs.jobs.game_files import NodeFile
from tests.formats.gamecube.test_containers import DISC, DOL, laid_out
from tests.formats.shapes import Reshaping, by_path
from tests.support import contents, edited, edited_with_warnings, opened

FULL_SIZE = 1_459_978_240
MIB = 1 << 20


def disc_of(size, extents):
    """Sparse, with a file named a, b and so on for each start and size."""
    records = [word for n, extent in enumerate(extents) for word in (2 * n, *extent)]
    table = words([1 << 24, 0, len(extents) + 1, *records]) + b"a\0b\0c\0"
    head = {0: DISC[:0x420] + words([0x2460, 0x2580, len(table), len(table)]), 0x2460: DOL, 0x2580: table}
    return GameCubeDisc(Blob.zeros(size).overwrite(head))


def grown(disc, sizes):
    """The image's size, each file's start and size, and the warnings."""
    new = {slot: Blob.join([Blob.of(b"new"), Blob.zeros(size - 3)]) for slot, size in sizes.items()}
    data = disc.repack(new, Context()).data
    extents = [
        tuple(data.words(0x2590 + 12 * n, 2, "big")) for n in range(data.words(0x2588, 1, "big")[0] - 1)
    ]
    assert all(data.read(extents[slot - 1][0], 3) == b"new" for slot in sizes)
    return data.size, extents, [finding.cause for finding in new_findings(NodeFile.at(opened(data)))]


def test_a_full_size_image_uses_its_free_space():
    last = FULL_SIZE - 0x8000, 0x8000
    disc = disc_of(FULL_SIZE, [(0x2620, 32), (0x2640, 32), last])
    assert grown(disc, {1: 132}) == (FULL_SIZE, [(0x2660, 132), (0x2640, 32), last], [])
    assert grown(disc, {3: 0x8001}) == (FULL_SIZE, [(0x2620, 32), (0x2640, 32), (0x8000, 0x8001)], [])


def test_a_trimmed_image_grows_at_its_end_while_that_fits_a_disc():
    files = [(0x2620, 32), (0x2640, 32)]
    assert grown(disc_of(0x20000, [*files, (0x1F000, 32)]), {1: 132})[1][0] == (0x20000, 132)
    nearly_full = disc_of(FULL_SIZE - 2048, [*files, (FULL_SIZE - 4096, 2048)])
    assert grown(nearly_full, {1: 2048})[1][0] == (FULL_SIZE - 2048, 2048)
    assert grown(nearly_full, {1: 2049})[1][0] == (0x2660, 2049)


def test_a_disc_that_outgrows_its_medium_is_a_warning():
    disc = disc_of(FULL_SIZE, [(0x2620, 32), (0x2640, FULL_SIZE - 0x2640)])
    size, extents, (warning,) = grown(disc, {1: 4000})
    assert (size, extents[0]) == (FULL_SIZE + 4096, (FULL_SIZE, 4000))
    assert "1,459,982,336 bytes outgrow a disc's 1,459,978,240" in warning


@pytest.mark.parametrize(
    ("size", "image_size"), [(2016, 0x3000), (2017, 0x3800), (2044, 0x3800), (4092, 0x4000)]
)
def test_the_image_reaches_the_end_of_the_last_files_rounded_read(size, image_size):
    assert grown(disc_of(0x3000, [(0x2804, 10)]), {1: size}) == (image_size, [(0x2804, size)], [])


def test_a_rounded_read_stays_on_a_full_size_disc():
    size, ((start, _),), _ = grown(disc_of(FULL_SIZE, [(FULL_SIZE - 60, 10)]), {1: 50})
    assert (size, start) == (FULL_SIZE, 0x25A0)


def test_a_small_file_makes_way_for_a_large_one():
    end = 0x2620 + 70 * MIB
    disc = GameCubeDisc(disc_of(end + 32, [(0x2620, 70 * MIB), (end, 5)]).data.overwrite({end: b"small"}))
    data = disc.repack({1: Blob.zeros(70 * MIB + 64)}, Context()).data
    assert data.size < 71 * MIB
    assert by_path(GameCubeDisc(data).entries(Context()))["files/b"].data.read() == b"small"


def test_the_table_of_a_new_shape():
    job = Reshaping(DISC).add("files/Empty").add("files/dir/sub").add("files/dir/sub/new", b"new")
    data = job.move("files/music", "files/dir/sub/Tune").done().data
    names = b"dir\0sub\0new\0Tune\0" + "表.bin".encode("cp932") + b"\0Empty\0"
    folder = 1 << 24
    records = [folder, 0, 7, folder, 0, 6, folder | 4, 1, 5, 8, 0x9800, 3, 12, 0x8000, 4, 17, 0x9000, 5]
    table = words([*records, folder | 24, 0, 7]) + names
    assert unpack_from(">4I", data, 0x420) == (0x3000, 0x2800, len(table), len(table))
    assert data[0x2800 : 0x2800 + len(table)] == table
    assert data[0x3000:] == DISC[0x3000:] + b"new".ljust(2048, b"\0")


def test_a_table_that_shrinks_keeps_its_maximum():
    assert unpack_from(">3I", Reshaping(DISC).delete("files/dir").done().data, 0x424) == (0x2800, 30, 65)


def test_a_table_that_outgrows_its_place_moves():
    job = Reshaping(DISC)
    for n in range(100):
        job.add(f"files/a long name {n}", b"")
    data = job.done().data
    start, size, maximum = unpack_from(">3I", data, 0x424)
    assert (start, maximum) == (len(DISC), size)
    assert len(data) >= start + size + 31
    assert data[0x430 : len(DISC)] == DISC[0x430:]


def test_new_files_are_packed_tightly_but_for_streamed_audio():
    data = (
        Reshaping(DISC)
        .add("files/x", b"X" * 33)
        .add("files/y", b"Y" * 9)
        .add("files/z.adp", b"Z" * 9)
        .done()
        .data
    )
    assert [data.index(letter * 9) for letter in (b"X", b"Y", b"Z")] == [0x9800, 0x9840, 0x10000]


def test_a_name_that_does_not_decode_keeps_its_bytes():
    data = Reshaping(DISC.replace(b"music", b"mu\x81 c")).delete("files/dir").done().data
    assert b"mu\x81 c\0" in contents(data)["sys/fst.bin"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda job: job.add("top.bin", b""), "under files/"),
        (lambda job: job.add("sys/more.bin", b""), "under files/"),
        (lambda job: job.delete("sys/main.dol"), "under files/"),
        (lambda job: job.move("sys/main.dol", "files/main.dol"), "under files/"),
        (lambda job: job.move("sys", "files/sys"), "under files/"),
        (lambda job: job.move("files", "data"), "under files/"),
        (lambda job: job.add("files/é", b""), "Shift-JIS"),
        (lambda job: job.add("files/" + "表" * 128, b""), "256 bytes, and the limit is 255"),
        (lambda job: [job.add("files" + "/d" * depth) for depth in range(1, 35)], "nested deeper"),
    ],
)
def test_what_a_disc_cannot_do(change, reason):
    job = Reshaping(DISC)
    change(job)
    with pytest.raises(PackError, match=reason):
        job.done()


def test_a_table_too_large_for_the_apploader_is_refused():
    job = Reshaping(DISC)
    job.wanted[1].children.extend(Entry(NEW + n, f"{n:0250}", EMPTY) for n in range(4000))
    with pytest.raises(PackError, match="a console loads 1,048,576"):
        job.done()


def test_a_cut_off_disc_keeps_its_shape():
    with pytest.raises(PackError, match="cut off"):
        Reshaping(DISC[:0x9002]).add("files/new", b"").done()


def test_a_boot_bin_from_before_an_add_keeps_the_new_table():
    added = Reshaping(DISC).add("files/new", b"new").done().data
    data, warnings = edited_with_warnings(added, {"sys/boot.bin": b"GZLE99" + DISC[6:0x440]})
    assert (data, warnings) == (b"GZLE99" + added[6:], [])


def test_a_boot_bin_that_moves_main_dol_is_refused():
    with pytest.raises(PackError, match=r"place of main\.dol"):
        edited(DISC, {"sys/boot.bin": DISC[:0x420] + words([0x4000]) + DISC[0x424:0x440]})


def test_an_apploader_cannot_grow_over_main_dol():
    loader = laid_out(0x120, {0x14: words([0x100])})
    with pytest.raises(PackError, match="cannot move"):
        edited(cube.disc({"a": b"a"}), {"sys/apploader.img": loader})


def test_a_file_that_moves_starts_at_a_multiple_of_32():
    assert grown(disc_of(0x2810, [(0x2804, 4), (0x2808, 8)]), {1: 5})[1][0] == (0x2820, 5)


def test_an_edit_that_keeps_the_size_does_not_lengthen_a_tight_image():
    assert grown(disc_of(0x2810, [(0x2804, 12)]), {1: 12})[0] == 0x2810


def test_main_dol_makes_way_for_a_large_file():
    end = 0x2620 + 70 * MIB
    image = disc_of(end, [(0x2620, 70 * MIB)]).data.overwrite({0x420: words([end]), end: DOL})
    data = GameCubeDisc(image).repack({1: Blob.zeros(70 * MIB + 64)}, Context()).data
    assert data.size < 71 * MIB
    assert by_path(GameCubeDisc(data).entries(Context()))["sys/main.dol"].data.read() == DOL


def test_the_table_grows_over_a_deleted_file():
    image = cube.disc({"first": bytes(200), "second": b"kept"})
    job = Reshaping(image).delete("files/first").add("files/" + "n" * 100, b"").done()
    assert (job.data[0x424:0x428], job.tree()["files/second"]) == (image[0x424:0x428], b"kept")


def test_a_root_that_does_not_count_itself_takes_files():
    empty = disc_of(0x4000, []).data.overwrite({0x2588: words([0])}).read()
    assert Reshaping(empty).add("files/a.bin", b"new").done().tree()["files/a.bin"] == b"new"
