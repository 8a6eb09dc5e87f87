"""What `gdfs commit` makes of copied containers, the trash and litter."""

import pytest

from gdfs.core.errors import GdfsError
from gdfs.jobs.commit import commit
from tests.api.support import inverted
from tests.fs.calls import Program, at
from tests.support import PLAYER, contents, node_at, read

SEA = "files/res/Stage/sea"
OLD, NEW = f"{SEA}/Room1.arc", f"{SEA}/Room2.arc"


class Shell(Program):
    def mkdir(self, path):
        self.fs.mkdir(at(path))

    def copy(self, old, new):
        """As `cp -r` does."""
        self.mkdir(new)
        for name, node in self.fs.list(at(old)).items():
            if node.is_folder:
                self.copy(f"{old}/{name}", f"{new}/{name}")
            else:
                self.write(f"{new}/{name}", self.read(f"{old}/{name}"))

    def commit(self, *tops):
        with self.game.edit() as change:
            return commit(change, [at(top) for top in tops])


@pytest.fixture
def disc(wind_waker, tmp_path):
    with Shell(wind_waker, tmp_path / "mod") as shell:
        yield shell


def stored(disc, path):
    return node_at(disc.image(), path).stored.read()


def test_an_untouched_copy_has_its_originals_bytes(disc):
    disc.copy(OLD, NEW)
    assert disc.commit().done == [f"added {NEW}, a copy of Room1.arc"]
    assert stored(disc, NEW) == stored(disc, OLD) and stored(disc, NEW).startswith(b"Yaz0")
    assert disc.status() == {"edits": [NEW], "added": [NEW]}


@pytest.mark.parametrize("named", [(), (f"{NEW}/dzr/room.dzr/ACTR.bin.csv",)])
def test_a_copy_is_committed_with_its_edits(disc, wind_waker, named):
    disc.copy(OLD, NEW)
    table, exits = "dzr/room.dzr/ACTR.bin.csv", "dzr/room.dzr/SCLS.bin"
    disc.write(f"{NEW}/{table}", disc.read(f"{OLD}/{table}").replace(b"keeth", b"mo2"))
    disc.write(
        f"{NEW}/{exits}", new_exit := disc.read(f"{OLD}/{exits}")[:8] + b"\7\1\0\xff"
    )  # its CSV is stale
    disc.write(f"{NEW}/tex/note.txt", b"new")
    for name in disc.names(f"{NEW}/tex"):
        if name.startswith("sea."):
            disc.remove(f"{NEW}/tex/{name}")
    disc.remove(f"{NEW}/dzr/room.dzr/SCOB.bin.csv")  # only a view
    disc.commit(*named)

    image, before = disc.image(), contents(read(wind_waker.read_bytes(), OLD))
    actors = before["dzr/room.dzr/ACTR.bin"].replace(b"keeth", b"mo2\0\0")
    del before["tex/sea.bti"]
    changes = {"dzr/room.dzr/ACTR.bin": actors, exits: new_exit, "tex/note.txt": b"new"}
    assert contents(read(image, NEW)) == before | changes
    assert read(image, OLD) == read(wind_waker.read_bytes(), OLD)
    assert disc.status().keys() <= {"edits", "added", "deleted"}


def test_copies_in_other_folders_and_in_each_other(disc):
    whole = stored(disc, OLD)
    disc.copy(SEA, "files/res/Stage/cave")
    disc.copy(f"{OLD}/dzr/room.dzr", "files/res/Stage/cave/Room1.arc/dzr/more.dzr")
    disc.copy(OLD, "files/Kept.arc")
    disc.commit()
    assert stored(disc, "files/Kept.arc") == whole
    cave = "files/res/Stage/cave/Room1.arc"
    assert stored(disc, f"{cave}/dzr/more.dzr") == stored(disc, f"{OLD}/dzr/room.dzr")
    assert not any(path.endswith((".csv", ".png")) for path in contents(disc.image()))


def test_a_copied_dat_keeps_a_repainted_picture(god_hand, tmp_path):
    new, picture = "_DATA.AFS/pl/pl13.dat", "000.tm3.d/000_bricks.png"
    with Shell(god_hand, tmp_path / "mod") as disc:
        disc.copy(PLAYER, new)
        disc.write(f"{new}/{picture}", png := inverted(disc.read(f"{PLAYER}/{picture}")))
        assert disc.commit().done == [f"added {new}, a copy of pl00.dat", f"saved {new}/{picture}"]
        disc.write(f"{PLAYER}/{picture}", png)
        assert stored(disc, new) == stored(disc, PLAYER)


def test_a_folder_that_is_only_named_like_a_container_is_refused(disc):
    disc.mkdir(NEW), disc.write(f"{NEW}/a", b"a")
    disc.mkdir("files/v1.2"), disc.write("files/v1.2/a", b"a")
    with pytest.raises(GdfsError, match="arc: it is named like a container"):
        disc.commit()
    assert disc.commit("files/v1.2").done == ["added files/v1.2/", "added files/v1.2/a"]


@pytest.mark.parametrize("named", [(), ("files/readme.txt",)])
def test_a_file_in_the_trash_is_deleted(disc, named):
    for folder in ".Trash-1000", ".Trash-1000/files", ".Trash-1000/info":
        disc.mkdir(folder)
    disc.write(".Trash-1000/info/readme.txt.trashinfo", b"[Trash Info]\n")
    disc.rename("files/readme.txt", ".Trash-1000/files/readme.txt")
    assert disc.status() == {"removed": ["files/readme.txt"]}
    assert disc.commit(*named) == (["deleted files/readme.txt"], [])
    assert not any("readme" in path for path in contents(disc.image()))
    assert disc.status() == {"deleted": ["files/readme.txt"]}


LITTER = [
    "Thumbs.db",
    ".DS_Store",
    "a (Jo's conflicted copy 2024-03-01).txt",
    "a (conflicted copy 2024-03-01 120000).txt",
    "a.sync-conflict-20240301-120000-ABCDEFG.txt",
    "a_conflict-20240301-120000.txt",
]


@pytest.mark.parametrize("named", [(), ("files/new",)])
def test_litter_is_packed_only_by_its_own_name(disc, named):
    disc.mkdir("files/new")
    for name in "a.txt", *LITTER:
        disc.write(f"files/new/{name}", b"text")
    done, left_out = disc.commit(*named)
    assert done == ["added files/new/", "added files/new/a.txt"]
    assert sorted(path[-1] for path in left_out) == sorted(LITTER)
    assert disc.commit("files/new/Thumbs.db").done == ["added files/new/Thumbs.db"]
