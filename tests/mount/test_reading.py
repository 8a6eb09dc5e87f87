"""A read-only mount behaves as a read-only disk does."""

import errno
import mmap
import os
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from gdfs.demo import ps2_packers as ps2
from tests.formats.specimens import payload
from tests.mount.conftest import on_both_bindings, on_every_libfuse
from tests.support import PLAYER, contents, eventually, files_in, gdfs, node_at, run, sh, write_files


@on_every_libfuse
def test_it_shows_what_the_tree_holds(mount, god_hand, wind_waker):
    for image in god_hand, wind_waker:
        assert files_in(mount(image)) == contents(image.read_bytes(), views=True)


@on_both_bindings
def test_ordinary_tools(mount, small_games, tmp_path):
    top = mount(small_games)
    gdfs("extract", "--views", small_games, tmp_path / "extracted")
    result = sh(
        f"""
        cp -a {top} cp; rsync -a {top}/ rsync; mkdir tar; tar -C {top} -c . | tar -C tar -x
        for copy in cp rsync tar; do diff -r extracted $copy; done
        cmp {top}/GodHand.iso/.raw/GodHand.iso small_games/GodHand.iso
        grep -rl 'invented model: hat' {top}/loose
        """,
        cwd=tmp_path,
    )
    assert (result.stdout, result.stderr) == (f"{top}/loose/pl00.dat/005.dat/001.md\n", "")


def test_raw_is_reachable_but_never_listed(mount, wind_waker):
    archive = mount(wind_waker) / "files/res/Stage/sea/Room1.arc"
    assert sorted(os.listdir(archive)) == ["dzr", "tex"]
    assert (archive / ".raw/Room1.arc").read_bytes().startswith(b"Yaz0")
    assert not (archive / "dzr/.raw").exists()


def test_closed_and_no_views(mount, god_hand):
    top = mount(god_hand, "--closed", "EM*.dat", "--no-views")
    assert (top / "_DATA.AFS/em/em00.dat").read_bytes() == node_at(
        god_hand.read_bytes(), "_DATA.AFS/em/em00.dat"
    ).stored.read()
    assert (top / PLAYER / "000.tm3").is_file()
    assert not (top / PLAYER / "000.tm3.d").exists()


def test_other_kinds_of_source(mount, god_hand, tmp_path):
    write_files(tmp_path, {"bank.tm3": contents(god_hand.read_bytes())[f"{PLAYER}/000.tm3"]})
    assert sorted(os.listdir(mount(tmp_path / "bank.tm3"))) == ["bank.tm3", "bank.tm3.d"]
    assert sorted(os.listdir(mount(god_hand / PLAYER / "005.dat"))) == ["000.tm3", "000.tm3.d", "001.md"]


@on_both_bindings
def test_attributes_are_right_and_the_same_on_every_mount(mount, small_games):
    def survey(top):
        return run("find", top, "-printf", r"%P %i %T@ %s %b %y %m\n").stdout

    top = mount(small_games)
    first = survey(top)
    assert first == survey(top) == survey(mount(small_games))
    inodes = [line.split(" ")[1] for line in first.splitlines()]
    assert len(set(inodes)) == len(inodes)
    status = (top / "loose/pl00.dat/000.tm3").stat()
    assert status.st_blocks == -(-status.st_size // 512)
    assert status.st_mtime_ns == (small_games / "loose/pl00.dat").stat().st_mtime_ns
    assert os.statvfs(top).f_blocks > 0
    assert all(entry.inode() == entry.stat().st_ino for entry in os.scandir(top / "loose/pl00.dat"))


@on_both_bindings
def test_mmap(mount, god_hand):
    with (
        open(mount(god_hand) / ".raw/GodHand.iso", "rb") as file,
        mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped,
    ):
        assert mapped[:] == god_hand.read_bytes()


def test_writes_give_erofs(mount, god_hand):
    entry = mount(god_hand) / PLAYER / "001.md"
    for change in entry.unlink, entry.touch, entry.with_name("new").mkdir, lambda: entry.write_bytes(b"x"):
        with pytest.raises(OSError) as error:
            change()
        assert error.value.errno == errno.EROFS


@on_both_bindings
def test_host_names_that_are_not_utf8(mount, tmp_path):
    name = os.fsdecode(b"caf\xe9")
    source = write_files(tmp_path / name, {f"{name}/{name}.dat": ps2.dat([("md", payload(64))]), "ok": b"1"})
    point = tmp_path / f"{name} point"
    mount.used.add(point)
    assert files_in(mount(source, at=point)).keys() == {"ok", f"{name}/{name}.dat/000.md"}
    mount.unmount(point)


def test_links_and_special_files_in_the_source(mount, tmp_path):
    source = write_files(tmp_path / "game", {"sub/a": b"a"})
    point = mount.new_point()
    for name, target in {"b": "sub/a", "circle": ".", "nowhere": "missing", "the mount": point}.items():
        (source / name).symlink_to(target)
    os.mkfifo(source / "pipe")
    assert files_in(mount(source, at=point)) == {"sub/a": b"a", "b": b"a"}


def test_many_readers_of_more_files_than_may_be_open(mount, tmp_path):
    expected = {f"{n}.dat/000.md": payload(64 * (n + 1), Random(n)) for n in range(300)}
    source = write_files(
        tmp_path / "game", {path[:-7]: ps2.dat([("md", data)]) for path, data in expected.items()}
    )
    top = mount(source, under=["prlimit", "--nofile=64"])
    with ThreadPoolExecutor(16) as pool:
        assert (
            dict(zip(expected, pool.map(lambda path: (top / path).read_bytes(), expected), strict=True))
            == expected
        )


@on_both_bindings
def test_a_large_folder_is_listed_whole(mount, tmp_path):
    write_files(tmp_path, {"big.dat": ps2.dat([("seq", payload(16))] * 3000)})
    assert sorted(os.listdir(mount(tmp_path / "big.dat"))) == sorted(f"{n:03}.seq" for n in range(3000))


def test_damage_takes_nothing_else_down(mount, tmp_path):
    whole = ps2.dat([("md", payload(64))] * 3)
    source = write_files(
        tmp_path / "game", {"cut.dat": whole[:100], "cut.afs": ps2.afs([b"a", payload(9000)])[:9000]}
    )
    top = mount(source)
    assert (top / "cut.dat").read_bytes() == whole[:100]
    assert (top / "cut.afs/0000.bin").read_bytes() == b"a"
    with pytest.raises(OSError, match="Input/output error"):
        (top / "cut.afs/0001.bin").read_bytes()


OLD, NEW = (
    ps2.dat([("md", b"scr\0" + letter * first), ("mot", b"mtb3" + letter * second)], 4)
    for letter, first, second in [(b"o", 60, 124), (b"n", 124, 60)]
)


def replace(path, data):
    path.with_name("incoming").write_bytes(data)
    path.with_name("incoming").replace(path)


def overwrite_and_hide_it(path, data):
    before = path.stat()
    path.write_bytes(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@on_both_bindings
@pytest.mark.parametrize("change", [replace, overwrite_and_hide_it])
@pytest.mark.parametrize("kind", ["folder", "file", "writable"])
def test_a_changed_source_is_noticed_and_never_mixed(mount, tmp_path, change, kind):
    host = write_files(tmp_path / "game", {"sub/a.dat": OLD}) / "sub/a.dat"
    options = ["--mod", tmp_path / "mod"] if kind == "writable" else []
    folder = mount(host) if kind == "file" else mount(tmp_path / "game", *options) / "sub/a.dat"
    assert (folder / "000.md").read_bytes() == contents(OLD)["000.md"]
    (folder / "001.mot").stat()
    change(host, NEW)

    def is_new():
        seen = files_in(folder)
        assert all(data in (contents(OLD)[name], contents(NEW)[name]) for name, data in seen.items())
        return seen == contents(NEW)

    eventually(is_new)


@on_both_bindings
def test_the_same_size_and_date_do_not_keep_old_bytes(mount, tmp_path):
    host = write_files(tmp_path / "game", {"a.afs": ps2.afs([b"old"], [b"x"])}) / "a.afs"
    entry = mount(tmp_path / "game") / "a.afs/x"
    assert entry.read_bytes() == b"old"
    overwrite_and_hide_it(host, ps2.afs([b"new"], [b"x"]))
    eventually(lambda: entry.read_bytes() == b"new")


@on_every_libfuse
def test_files_that_come_go_and_change_kind(mount, tmp_path):
    source = write_files(tmp_path / "game", {"sub/a.dat": OLD, "b": b"plain"})
    top = mount(source)
    for files in {"sub/a.dat": b"plain", "b": OLD, "c": b"c"}, {"c": b"c"}, {"sub/a.dat": NEW, "b": b"back"}:
        files_in(top)
        for name in "sub/a.dat", "b", "c":
            (source / name).unlink(missing_ok=True)
        write_files(source, files)
        expected = {}
        for name, data in files.items():
            expected |= {f"{name}/{entry}": part for entry, part in contents(data).items()} or {name: data}
        eventually(lambda expected=expected: files_in(top) == expected)


@pytest.mark.parametrize("harm", [lambda path: os.truncate(path, 3000), os.unlink])
def test_a_host_file_that_fails_gives_an_error_and_the_daemon_lives(mount, tmp_path, harm):
    filler = {f"{n}.bin": b"%d" % n for n in range(40)}  # enough to make gdfs close the archive
    source = write_files(tmp_path / "game", {"a.afs": ps2.afs([b"a", payload(500_000)]), **filler})
    top = mount(source)
    with open(top / "a.afs/0001.bin", "rb") as file:
        assert all((top / name).read_bytes() == data for name, data in filler.items())
        harm(source / "a.afs")
        with pytest.raises(OSError):
            file.read()
    assert (top / "7.bin").read_bytes() == b"7"


def test_eio_from_the_host_reaches_the_caller(mount, tmp_path):
    """The host is another mount, of an archive that is cut off."""
    write_files(tmp_path, {"cut.afs": ps2.afs([b"a", payload(9000)])[:9000]})
    top = mount(mount(tmp_path / "cut.afs"))
    assert sorted(os.listdir(top)) == ["0000.bin", "0001.bin"]
    with pytest.raises(OSError):
        (top / "0001.bin").read_bytes()
    eventually(lambda: (top / "0000.bin").read_bytes() == b"a")
