"""A made-up format whose view reads one entry by a relative path, and saves to others."""

import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError, PackError
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.base import Format, Packed, View
from tests.api.support import image, revert, writing
from tests.support import contents, files_in, write_files
from tests.tree.test_new_format import register  # noqa: F401

SONGS = "one", "two"


class Playlist(Format):
    """Its view has a line for each song beside it, after the title that another container holds."""

    label, magic = "playlist", (b"LIST",)

    def views(self, context):
        def render():
            title = context.read("../Titles.afs/title").read()
            return Blob.of(b"\n".join([title, *(context.read(song).read() for song in SONGS)]))

        def apply(saved):
            if len(lines := saved.read().split(b"\n")) < 3:
                raise PackError("it needs a title and two songs")
            paths = "../Titles.afs/title", *SONGS, "three"
            new = {path: Blob.of(line) for path, line in zip(paths, lines, strict=False)}
            old = {path: context.read(path) for path in new}
            others = {
                path: data for path, data in new.items() if not (old[path] and data.has_same_bytes(old[path]))
            }
            return Packed(self.data, others=others)

        return [View(f"{context.name}.txt", render, apply)]


def archive(files):
    return ps2.afs(list(files.values()), [name.encode() for name in files])


@pytest.fixture
def source(register, tmp_path):  # noqa: F811
    register(Playlist)
    songs = archive({"list": b"LIST", "one": b"do", "two": b"re"})
    (tmp_path / "game.afs").write_bytes(
        archive({"songs.afs": songs, "titles.afs": archive({"title": b"Scales"})})
    )
    return tmp_path / "game.afs"


@pytest.fixture
def game(source, mod):
    with writing(source, mod) as game:
        yield game


def test_a_view_reads_an_entry_of_another_container(game):
    assert (game / "songs.afs/list.txt").read_bytes() == b"Scales\ndo\nre"
    (game / "titles.afs/title").write_bytes(b"Chords")
    assert (game / "songs.afs/list.txt").read_bytes() == b"Chords\ndo\nre"


def test_what_a_view_changes_is_stored_as_ordinary_edits(source, game, mod):
    (game / "songs.afs/list.txt").write_bytes(b"Tunes\ndo\nmi")
    edits = {"titles.afs/title": b"Tunes", "songs.afs/two": b"mi"}
    assert files_in(mod) == edits
    assert contents(image(source, mod)) == contents(source.read_bytes()) | edits
    revert(source, mod, "songs.afs/two")
    assert (game / "songs.afs/list.txt").read_bytes() == b"Tunes\ndo\nre"


def test_a_view_that_is_saved_back_as_it_was_takes_its_edits_away(game, mod):
    view = game / "songs.afs/list.txt"
    for text in b"Tunes\nfa\nmi", view.read_bytes():
        view.write_bytes(text)
        assert view.read_bytes() == text
    assert files_in(mod) == {}


def test_reverting_a_view_reverts_the_entries_that_it_saves_to(source, game, mod):
    (game / "songs.afs/list.txt").write_bytes(b"Tunes\ndo\nmi")
    revert(source, mod, "songs.afs/list.txt")
    assert files_in(mod) == {}
    with pytest.raises(GdfsError, match="has no edit there"):
        revert(source, mod, "songs.afs/list.txt")
    (game / "songs.afs/list").write_bytes(b"LIST2")
    with pytest.raises(GdfsError, match=r"holds its source, so revert songs\.afs/list$"):
        revert(source, mod, "songs.afs/list.txt")


def test_an_entry_that_is_saved_as_the_game_has_it_gets_the_games_very_bytes(game, mod, monkeypatch):
    views = Playlist.views

    def inexact(self, context):
        (view,) = views(self, context)

        def apply(saved):
            others = view.apply(saved).others
            return Packed(
                self.data, others={path: Blob.of(new.read().upper()) for path, new in others.items()}
            )

        return [view._replace(apply=apply)]

    monkeypatch.setattr(Playlist, "views", inexact)
    for text in b"Scales\nfa\nmi", b"Scales\ndo\nMI":
        (game / "songs.afs/list.txt").write_bytes(text)
    assert files_in(mod) == {"songs.afs/two": b"MI"}


@pytest.mark.parametrize("is_batched", [False, True])
def test_all_of_them_are_kept_or_none(game, mod, is_batched):
    def save():
        with pytest.raises(GdfsError, match="it would change three, which the game does not have"):
            (game / "songs.afs/list.txt").write_bytes(b"Tunes\nfa\nmi\nso")

    if is_batched:  # the batch goes on, so only the step's own rollback undoes its first three edits
        with game.batch():
            (game / "songs.afs/one").write_bytes(b"la")
            save()
    else:
        save()
    assert files_in(mod) == ({"songs.afs/one": b"la"} if is_batched else {})


@pytest.mark.parametrize(("attribute", "value"), [("version", 2), ("id", "another")])
def test_a_result_is_cached_for_one_version_of_one_format(source, mod, monkeypatch, attribute, value):
    def stored_as(data):
        view = View("list.txt", lambda: Blob.of(b""), lambda saved: Packed(Blob.of(data)))
        monkeypatch.setattr(Playlist, "views", lambda self, context: [view])
        return contents(image(source, mod))["songs.afs/list"]

    write_files(mod, {"songs.afs/list.txt": b"saved"})
    assert stored_as(b"LIST1") == stored_as(b"LIST2") == b"LIST1"
    monkeypatch.setattr(Playlist, attribute, value)
    assert stored_as(b"LIST2") == b"LIST2"
