"""The same changes as gclib made, compared by their tables."""

import json
from hashlib import sha256

import pytest

from gdfs.core.blob import Blob
from gdfs.formats.base import Context
from gdfs.formats.gamecube.compression import CODECS
from gdfs.formats.gamecube.disc import GameCubeDisc
from tests.formats.gamecube.test_rarc import ids, tables
from tests.formats.shapes import Reshaping, by_path
from tests.support import SHARED, opened

SAMPLES = SHARED / "samples"
ASSETS = SAMPLES / "wind-waker-assets"


def without(found, *keys):
    entries = [{key: entry[key] for key in entry.keys() - set(keys)} for entry in found["entries"]]
    return {key: found[key] for key in found.keys() - set(keys)} | {"entries": entries}


@pytest.mark.parametrize("name", ["own_ids", "synced"])
@pytest.mark.parametrize("change", ["added", "removed"])
def test_archives(name, change):
    original, theirs = ((ASSETS / f"{stem}.arc").read_bytes() for stem in (name, f"{name}_{change}"))
    job, goal = Reshaping(original), Reshaping(theirs).tree()
    if change == "added":
        for path in "dat/fig.bin", "bdlm", "bdlm/gorse.bin":
            job.add(path, goal[path])
    else:
        job.delete("dat/berry.bin").delete("tex").move("dat/apple.bin", "dat/apricot.bin")
    ours = tables(job.done().data)
    assert ids(ours).items() >= {item for item in ids(tables(original)).items() if item[0] in ids(ours)}
    # gclib orders the data anew, and renumbers ids that were indexes.
    ignored = ("offset", "id", "sync", "next_id") if name == "synced" else ("offset",)
    assert without(ours, *ignored) == without(tables(theirs), *ignored)


def test_a_disc():
    expected = json.loads((ASSETS / "disc_edited.iso.expected.json").read_text())
    theirs = Reshaping((ASSETS / "disc_edited.iso").read_bytes()).tree()
    job = (
        Reshaping((SAMPLES / "gamecube/tiny_gclib.iso").read_bytes())
        .delete("files/テスト.txt")
        .add("files/empty")
    )
    if "files/res/Object" not in job.tree():
        job.add("files/res/Object")
    ours = job.add("files/res/Object/Added.bin", theirs["files/res/Object/Added.bin"]).done().tree()
    assert {
        path: content is not None and sha256(content).hexdigest()
        for path, content in ours.items()
        if path.startswith("files/")
    } == {entry["path"]: entry.get("sha256", False) for entry in expected["entries"]}
    assert len(ours["sys/fst.bin"]) == expected["fst_size"]


def test_a_full_size_disc_keeps_its_length():
    head = (SAMPLES / "faults/disc_head.iso").read_bytes()
    disc = GameCubeDisc(Blob.zeros(1_459_978_240).overwrite({0: head}))
    entry = by_path(disc.entries(Context()))["files/a.bin"]
    new = entry.data.read() + b"x" * 100
    data = disc.repack({entry.slot: Blob.of(new)}, Context()).data
    assert data.size == disc.data.size
    assert by_path(GameCubeDisc(data).entries(Context()))["files/a.bin"].data.read() == new


def test_a_padded_yaz0_stays_padded():
    stored = CODECS[b"Yaz0"].pack(
        Blob.of(b"other content" * 3), Blob.of((SAMPLES / "faults/padded.szs").read_bytes())
    )
    assert (stored.size % 32, opened(stored).data.read()) == (0, b"other content" * 3)
