"""The kernel keeps names, sizes and pages. After each kind of change, none of them may be stale."""

import os
from contextlib import suppress
from random import Random

import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError
from gdfs.demo import ps2_packers as ps2
from gdfs.demo.art import paint
from gdfs.formats.ps2.tim import Tim
from tests.formats.specimens import payload
from tests.fs.calls import Program, at
from tests.mount.conftest import on_both_bindings, on_every_libfuse
from tests.mount.test_reading import overwrite_and_hide_it
from tests.support import eventually, files_in, pixels_of, png_of, read, run, write_files

PICTURE, VIEW, PLAIN, NESTED = "000.tm2", "000.tm2.png", "001.mot", "002.dat"
INNER, WHOLE = f"{NESTED}/000.seq", f"{NESTED}/.raw/{NESTED}"


def picture(drawing, side=32):
    return paint(Tim, ps2.blank_tim(side, side, 8, is_swizzled=False, magic=b"TIM2"), drawing)


def container(*tags):
    return ps2.dat([(tag, payload(64)) for tag in tags])


@pytest.fixture
def source(tmp_path):
    entries = [("tm2", picture("sunset")), ("mot", payload(64)), ("dat", container("seq", "mot"))]
    return write_files(tmp_path, {"a.dat": ps2.dat(entries)}) / "a.dat"


class Watched:
    """Compares every name that was ever there, by name and with no listing first, with a fresh opening."""

    def __init__(self, top, source, mod):
        self._top, self._source, self._mod, self._paths = top, source, mod, {}

    def check(self):
        with Program(self._source, self._mod, allow_broken=True) as fresh:
            expected = self._all_in(fresh, "") | {".raw/a.dat": fresh.image()}
        self._paths |= expected
        assert {path: self._shown(path) for path in self._paths} == dict.fromkeys(self._paths) | expected

    def _all_in(self, fresh, path):
        if not fresh.fs.stat(at(path)).is_folder:
            return {path: fresh.read(path)}
        found, names = {}, sorted(fresh.names(path))
        for name in *names, *[".raw"] * fresh.exists(f"{path}/.raw".lstrip("/")):
            found |= self._all_in(fresh, f"{path}/{name}".lstrip("/"))
        return found | {path: names}

    def _shown(self, path):
        try:
            if (self._top / path).is_dir():
                return sorted(os.listdir(self._top / path))
            size, data = (self._top / path).stat().st_size, (self._top / path).read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        assert size == len(data), path
        return data


def changes(top, script):
    def save(path, data):
        return lambda: (top / path).write_bytes(data)

    def save_by_rename(path, data):
        return lambda: (save("tmp", data)(), (top / "tmp").replace(top / path))

    def put(path, data):
        def step():
            with script.game.edit() as change:
                change.save(at(path), Blob.of(data), may_add=False)

        return step

    def revert(path):
        return lambda: script.revert(path)

    def rename(old, new):
        return lambda: (top / old).replace(top / new)

    own = read(picture("sunset"), "file.png")
    flipped, again = png_of(pixels_of(own)[::-1]), png_of(pixels_of(own), compress_level=9)
    found = {}
    for name, way in {"save": save, "rename over": save_by_rename, "put": put}.items():
        found |= {
            f"{name} a source": way(PICTURE, picture("bricks")),
            f"{name} a larger source": way(PICTURE, picture("star", 64)),
            f"{name} a view": way(VIEW, flipped),
            f"{name} a view that changes nothing": way(VIEW, again),
            f"{name} a view that is refused": way(VIEW, b"junk".ljust(len(own))),
            f"{name} a source that has no view": way(PICTURE, payload(64)),
            f"{name} a source that has a view again": way(PICTURE, picture("sunset")),
            f"{name} the same size": way(INNER, name.encode().ljust(64)),
            f"{name} a container": way(WHOLE, container("md", "seq", "seq")),
            f"{name} a container that is refused": way(WHOLE, b"junk"),
            f"revert a container after {name}": revert(NESTED),
            f"{name} a file that becomes a folder": way(PLAIN, container("seq")),
            f"{name} inside it": way(f"{PLAIN}/000.seq", b"inner"),
            f"revert it to a file after {name}": revert(PLAIN),
        }
    return found | {
        "rename a view away": rename(VIEW, "backup"),
        "rename it back": rename("backup", VIEW),
        "rename a picture over another entry": rename(PICTURE, PLAIN),
        "rename a view over another entry": rename(f"{PLAIN}.png", INNER),
        "remove": lambda: (top / INNER).unlink(),
        "truncate": lambda: os.truncate(top / PLAIN, 10),
        "revert all": revert(""),
    }


@pytest.fixture
def beside(mount, source, mod):
    top = mount(source, "--mod", mod, "--allow-broken")
    with Program(source, mod) as script:
        yield changes(top, script), Watched(top, source, mod)


@on_every_libfuse
def test_nothing_is_stale_after_any_change(beside):
    steps, watched = beside
    watched.check()
    for name, step in steps.items():
        print(name)
        if "refused" in name:
            with pytest.raises((OSError, GdfsError)):
                step()
        else:
            step()
        watched.check()


@pytest.mark.parametrize("seed", range(2))
def test_nor_in_any_order(beside, seed):
    steps, watched = beside
    for name in Random(seed).choices(list(steps), k=60):
        print(name)
        with suppress(OSError, GdfsError):  # its path may be gone, or of another kind
            steps[name]()
        watched.check()


@pytest.mark.parametrize("has_mod", [False, True])
def test_like_names_have_inode_numbers_of_their_own(mount, tmp_path, mod, has_mod):
    files = {"r1_model_0.bin": b"one", "r0_model_b.bin": b"two"}
    top = mount(write_files(tmp_path / "source", files), *["--mod", mod] * has_mod)
    assert len({(top / name).stat().st_ino for name in files}) == 2
    assert run("cmp", *(top / name for name in files), check=False).returncode == 1


@on_both_bindings
@pytest.mark.parametrize("has_mod", [False, True])
def test_a_view_follows_the_loose_file_beside_it(mount, tmp_path, mod, has_mod):
    game = write_files(tmp_path / "game", {PICTURE: picture("sunset")})
    top = mount(game, *["--mod", mod] * has_mod)
    assert files_in(top)[VIEW] == read(picture("sunset"), "file.png")
    overwrite_and_hide_it(game / PICTURE, picture("bricks"))
    eventually(lambda: (top / VIEW).read_bytes() == read(picture("bricks"), "file.png"))


def test_the_folders_above_a_save_get_its_time(mount, source, mod):
    top = mount(source, "--mod", mod)
    before = top.stat().st_mtime_ns
    (top / INNER).write_bytes(b"new")
    assert (top / NESTED).stat().st_mtime_ns > before
    eventually(lambda: top.stat().st_mtime_ns > before)


def test_an_append_goes_after_a_change_that_came_another_way(mount, source, mod):
    top = mount(source, "--mod", mod)
    with open(top / PLAIN, "ab", buffering=0) as file, Program(source, mod) as script:
        script.write(PLAIN, b"much longer" * 99)
        file.write(b"more")
    assert files_in(mod) == {PLAIN: b"much longer" * 99 + b"more"}
