"""A format is one class and one line, and a fault in it harms only its own files."""

from types import SimpleNamespace

import pytest

import gdfs
from gdfs.demo import ps2_packers as ps2
from gdfs.formats import plugins
from gdfs.plugin import Blob, Container, Format, Packed, PackError, View
from tests.support import contents, faults, opened, read, write_files


class Cipher(Format):
    """Text that cannot be read without the first byte of the file `key` beside it."""

    label, magic = "cipher", (b"CIPH",)

    def views(self, context):
        def crypt(data):
            if not (key := context.read("key")):
                raise PackError("it has no key")
            return Blob.of(bytes(byte ^ key.read()[0] for byte in data.read()))

        def apply(saved):
            return Packed(Blob.join([self.data.slice(0, 4), crypt(saved)]))

        return [View(f"{context.name}.txt", lambda: crypt(self.data.slice(4, self.data.size)), apply)]


@pytest.fixture
def register(monkeypatch):
    """For the length of a test."""

    def register(kind):
        plugin = SimpleNamespace(magic=kind.magic, load=lambda: kind)
        monkeypatch.setattr(plugins, "installed", lambda: [plugin])

    return register


SECRET = {"letter": b"CIPHHELLO", "key": b"\x20"}  # which swaps the letters' case


def archive(files):
    return ps2.afs(list(files.values()), [name.encode() for name in files])


@pytest.fixture(params=["", "secrets.afs"], ids=["loose", "in a container"])
def folder(request, register, tmp_path):
    register(Cipher)
    game = write_files(tmp_path / "game", SECRET | {"secrets.afs": archive(SECRET)})
    with gdfs.open(game, mods=[tmp_path / "mod"], writable=True) as top:
        yield top / request.param


def test_its_view_is_listed_and_reads_the_sibling(folder):
    assert "letter.txt" in [path.name for path in folder.iterdir()]
    assert (folder / "letter.txt").read_bytes() == b"hello"


def test_its_view_saves_back_and_is_built(folder, tmp_path):
    (folder / "letter.txt").write_bytes(b"farewell")
    assert (folder / "letter").read_bytes() == b"CIPHFAREWELL"
    folder.build(tmp_path / "out")
    with gdfs.open(tmp_path / "out") as built:
        assert b"farewell" in [path.read_bytes() for path in built.rglob("letter.txt")]


def test_its_view_follows_the_siblings_edits(folder):
    assert (folder / "letter.txt").read_bytes() == b"hello"
    (folder / "key").write_bytes(b"\1")
    assert (folder / "letter.txt").read_bytes() == b"IDMMN"
    (folder / "key").write_bytes(b"\0")
    assert (folder / "letter.txt").read_bytes() == b"HELLO"


def test_a_saved_view_is_applied_again_when_the_sibling_changes(folder):
    (folder / "letter.txt").write_bytes(b"bye")
    (folder / "key").write_bytes(b"\1")
    assert (folder / "letter").read_bytes() == b"CIPHcxd"
    assert (folder / "letter.txt").read_bytes() == b"bye"


def test_its_refusal_reaches_the_user(register, tmp_path):
    register(Cipher)
    game = write_files(tmp_path / "game", {"letter": SECRET["letter"]})
    with gdfs.open(game, mods=[tmp_path / "mod"], writable=True) as top:  # noqa: SIM117
        with pytest.raises(gdfs.GdfsError, match=r"letter\.txt: it has no key"):
            (top / "letter.txt").write_bytes(b"bye")


def test_it_is_unknown_until_it_is_registered():
    assert contents(archive(SECRET), views=True) == SECRET


class Box(Container):
    label, magic = "box", (b"CIPH",)

    def entries(self, context):
        return []

    def repack(self, changes, context):
        return Packed(self.data)


def divide_by_zero(*_):
    return 1 / 0


def broken(kind, method, **attributes):
    return type("Broken", (kind,), {method: divide_by_zero, **attributes})


@pytest.mark.parametrize(
    "kind",
    [broken(Cipher, "__init__"), broken(Box, "__init__"), broken(Cipher, "views"), broken(Cipher, "faults")],
    ids=["a file's parser", "a container's parser", "views", "faults"],
)
def test_an_unexpected_exception_marks_that_file_alone(register, kind):
    register(kind)
    data = archive(SECRET)
    assert contents(data, views=True).items() >= SECRET.items()
    ((path, cause),) = faults(data).items()
    assert path == "letter"
    assert "division by zero" in cause


def test_a_container_that_cannot_be_listed_does_not_fail_its_folder(register):
    register(broken(Box, "entries"))
    data = archive(SECRET)
    assert list(opened(data).entries_to_list()) == ["letter", "key"]
    assert read(data, "key") == SECRET["key"]
    assert list(faults(data)) == ["letter"]
