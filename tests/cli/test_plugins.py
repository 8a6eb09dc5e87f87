"""Finding and loading plug-ins. Each command is a new process, whose path has the plug-ins' folder."""

import sys
from collections import Counter

import pytest

from gdfs.demo import ps2_packers as ps2
from gdfs.overlay.encode_cache import MIN_FOR_WORKERS
from tests.plugins import SHOUT, install, look_in
from tests.support import files_in, gdfs, run, write_files

BOX = """
from gdfs.plugin import Container, Entry

class Kind(Container):
    label, magic = "box", ({magic!r},)

    def entries(self, context):
        return [Entry(0, "boxed", self.data.slice(4))]

    def repack(self, changes, context):
        raise NotImplementedError
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    look_in(monkeypatch, tmp_path / "site")
    return tmp_path / "site"


@pytest.fixture
def marks(tmp_path, monkeypatch):
    """Gives the marks since it was last called."""
    monkeypatch.setenv("MARKS", str(path := tmp_path / "marks"))
    path.touch()

    def marks():
        lines = path.read_text().splitlines()
        path.write_text("")
        return [tuple(line.split()) for line in lines]

    return marks


def listing(source):
    result = gdfs("ls", "-R", source)
    assert not result.stderr
    return result.stdout.split()


def test_its_face_can_be_imported_first_and_brings_no_format():
    script = "import sys, gdfs.plugin; print(*(name for name in sys.modules if 'gdfs.formats.' in name))"
    assert run(sys.executable, "-c", script).stdout.split() == ["gdfs.formats.base"]


def test_one_that_names_its_magic_is_imported_only_for_such_a_file(site, marks, tmp_path):
    install(site, "shout", SHOUT, entry="shout.53485400")
    game = write_files(tmp_path / "game", {"a.afs": ps2.afs([b"of no format"], [b"other"])})
    assert listing(game) == ["a.afs/", "a.afs/other"]
    assert marks() == []
    assert "loud.txt" in listing(write_files(game, {"loud": b"SHT\0HI"}))
    assert len(marks()) == 1


def test_formats_share_a_magic(site, tmp_path):
    install(site, "like_afs", BOX.format(magic=b"AFS\0"))
    install(site, "like_tim", BOX.format(magic=b"TIM2"), entry="tim.54494d32")
    install(site, "like_seq", BOX.format(magic=b"SEQ\0"))
    picture = ps2.blank_tim(8, 8, 8, is_swizzled=False, magic=b"TIM2")
    files = {"afs": b"AFS\0" + b"\xff" * 9, "tim": b"TIM2?", "seq": b"SEQ\0?", "picture": picture}
    archive = ps2.afs(list(files.values()), [name.encode() for name in files])
    found = listing(write_files(tmp_path / "game", {"real.afs": archive}) / "real.afs")
    assert [path for path in found if "boxed" in path] == ["afs/boxed", "tim/boxed", "seq/boxed"]
    assert "picture.png" in found


BROKEN = {
    "ModuleNotFoundError: No module named 'absent'": "import absent",
    "SyntaxError": "class",
    "SystemExit: 3": "raise SystemExit(3)",
    "has no attribute 'Kind'": "",
    "is no subclass of gdfs.plugin.Format": "Kind = int",
    "Kind has no entries or repack or label": "from gdfs.plugin import *\nclass Kind(Container): pass",
    "Kind has no magic or sniff": "from gdfs.plugin import *\nclass Kind(Format): label = 'x'",
    "four bytes each": BOX.format(magic=b"BOX"),
}


def test_each_that_fails_to_load_is_named_once_and_skipped(site, tmp_path):
    for number, source in enumerate(BROKEN.values()):
        install(site, f"broken{number}", source)
    install(site, "sound", BOX.format(magic=b"BOX\0"), entry="box", version="2.5")
    game = write_files(tmp_path / "game", {"a": b"BOX\0a", "b": b"BOX\0b", "c": b"other"})
    listed, version = gdfs("ls", "-R", game), gdfs("--version")
    assert listed.stdout.split() == ["a/", "a/boxed", "b/", "b/boxed", "c"]
    assert version.stdout.splitlines()[1:] == ["plug-in: box (sound 2.5)"]
    assert version.stderr == listed.stderr
    for number, (cause, line) in enumerate(zip(BROKEN, listed.stderr.splitlines(), strict=True)):
        assert line.startswith(f"gdfs: warning: the plug-in kind (broken{number} 1.0) failed to load")
        assert cause in line


def test_mistakes_in_the_metadata_are_named(site):
    install(site, "misnamed", BOX.format(magic=b"BOX\0"), entry="box.41465300")
    write_files(site, {"torn.dist-info/entry_points.txt": b"[gdfs.formats]\nno sign of equality"})
    torn, misnamed = gdfs("--version").stderr.splitlines()
    assert "torn.dist-info: the plug-in's metadata cannot be read" in torn
    assert "is not the magic in the entry point's name" in misnamed


def test_none_is_taken_from_the_current_folder(marks, tmp_path, monkeypatch):
    look_in(monkeypatch, tmp_path / "elsewhere")
    install(tmp_path / "strangers-mod", "shout", SHOUT)
    assert "shout" not in gdfs("--version", cwd=tmp_path / "strangers-mod").stdout
    assert marks() == []


def test_an_upgrade_gets_no_stale_bytes(site, marks, tmp_path):
    game = write_files(tmp_path / "game", {"loud": b"SHT\0HI"})
    mod = write_files(tmp_path / "mod", {"loud.txt": b"Bye"})

    def packed():
        data = gdfs("cat", game / "loud", "--mod", mod, "--source", game).stdout
        return data[4:], Counter(what for what, _ in marks())["encoded"]

    install(site, "shout", SHOUT)
    assert packed() == ("BYE", 1)
    assert packed() == ("BYE", 0)
    install(site, "shout", SHOUT, version="1.1")  # whose libraries may be others
    assert packed() == ("BYE", 1)
    install(site, "shout", SHOUT.replace("upper", "swapcase"), version="1.1")
    assert packed() == ("bYE", 1)


def test_workers_find_it_and_it_may_print(site, marks, tmp_path):
    install(site, "shout", SHOUT + "print('loaded')")
    names = [f"file{number}" for number in range(MIN_FOR_WORKERS)]
    game = write_files(tmp_path / "game", dict.fromkeys(names, b"SHT\0HI"))
    mod = write_files(tmp_path / "mod", {f"{name}.txt": name.encode() for name in names})
    gdfs("build", game, tmp_path / "out", "--mod", mod)
    assert files_in(tmp_path / "out") == {name: b"SHT\0" + name.upper().encode() for name in names}
    (_, main_process), *later = marks()
    assert [process != main_process for what, process in later if what == "encoded"] == [True] * len(names)
