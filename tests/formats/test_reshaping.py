"""For every container: an add, a delete or a move is refused or reads back, and nothing else changes."""

import re
from collections import Counter
from random import Random

import pytest

from gdfs.core.errors import PackError
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.base import Branch, Container, Context
from gdfs.formats.windwaker.stage import RECORD_SIZES
from tests.formats import specimens
from tests.formats.shapes import Reshaping, by_path
from tests.formats.specimens import payload
from tests.formats.test_laws import corrupt
from tests.support import faults, is_padded, opened

PATHS = {"pl/pl00.dat": 3000, "pl/deep/a.bin": 0, "top.bin": 5}
SPECIMENS = {
    name: (opened(data).data.read(),)
    for name, data in specimens.containers().items()
    if isinstance(opened(data).identity.format, Container)
} | {
    "afs with an FST": (
        ps2.afs([*map(payload, PATHS.values()), payload(9)]),
        "_DATA.AFS",
        {"GODHAND.FST": ps2.fst(PATHS)},
    )
}
# What must be seen to work, so that refusing everything does not pass.
ALL = {"add", "delete", "move", "folder"}
ABLE = {
    "gamecube": ALL,
    "iso": ALL,
    "stage": ALL - {"folder"},
    "rarc": ALL,
    "yaz0": ALL,
    "afs with": ALL,
    "afs, named": ALL - {"folder"},
    "afs": {"add", "delete"},
    "efm": {"add", "delete"},
    **dict.fromkeys(["dat", "map", "em"], ALL - {"folder"}),
}


def able(name):
    return next((actions for start, actions in ABLE.items() if name.startswith(start)), set())


def new_name(old_names, random):
    """One of those that some format takes."""
    suffixes = [re.split("[./]", name)[-1] for name in old_names]
    return random.choice(
        [
            f"{random.randrange(8):03}.{random.choice(suffixes)}",
            f"{random.randrange(8):03}.{random.choice(suffixes)}",
            random.choice(["000.md", "001.tm3", "002.emm", "020.seq"]),
            f"{random.randrange(5, 7):04}.bin",
            f"new{random.randrange(99)}.bin",
            f"NEW{random.randrange(99)}",
            random.choice(["TRES.bin", "ACT0.bin", "ACT1.bin", "表.bin", "n" * 300, "é"]),
        ]
    )


def change_something(job, expected, random):
    """Does the same to both, and says what."""
    folders = ["", *(f"{path}/" for path, content in expected.items() if content is None)]
    old, new = random.choice(sorted(expected)), random.choice(folders) + new_name(expected, random)
    action = random.choice(["add", "add", "delete", "move", "move", "folder"])
    is_taken = new.lower() in map(str.lower, expected)
    if (action != "delete" and is_taken) or (action == "move" and new.startswith(f"{old}/")):
        return None
    if action in ("add", "folder"):
        unit = RECORD_SIZES.get(new[:4].encode(), 1)
        expected[new] = payload(unit * random.choice([0, 5, 64, 2100]), random) if action == "add" else None
        job.add(new, expected[new])
        return action
    gone = {path: expected.pop(path) for path in list(expected) if f"{path}/".startswith(f"{old}/")}
    if action == "move":
        expected |= {new + path.removeprefix(old): content for path, content in gone.items()}
        job.move(old, new)
    else:
        job.delete(old)
    return action


def again(job):
    siblings = {name: blob.read() for name, blob in job.context.siblings.items()}
    return Reshaping(job.data, job.context.name, siblings)


@pytest.mark.parametrize("name", SPECIMENS)
def test_a_new_shape_reads_back_and_nothing_else_changes(name):
    random, worked = Random(name), Counter()
    for _ in range(8 if name == "iso" else 40):
        last = Reshaping(*SPECIMENS[name])
        for _ in range(8):  # each round changes the last one's result
            job, before = again(last), last.tree()
            expected = dict(before)
            actions = [
                change_something(job, expected, random) for _ in range(random.choice([1, 1, 3])) if expected
            ]
            try:
                last = job.done()
            except PackError as error:
                assert str(error)
                continue
            worked.update(actions)
            assert type(opened(last.data).identity.format) is type(last.container)
            assert faults(last.data) == {}
            found = {path.lower(): content for path, content in last.tree().items()}
            assert found.keys() == set(map(str.lower, expected))
            for path, content in expected.items():
                if path in ("sys/boot.bin", "sys/fst.bin"):
                    continue
                is_exact = content is None or not last.container.padding_multiple()
                # With no sizes stored, an entry that was the last is padded once another follows it.
                if (
                    is_exact
                    or set(actions) == {"delete"}
                    or (content in before.values() and len(content) % 64 == 0)
                ):
                    assert found[path.lower()] == content, path
                else:
                    assert is_padded(found[path.lower()], content), path
    assert worked.keys() >= able(name)


@pytest.mark.parametrize("name", [name for name in SPECIMENS if able(name)])
def test_the_same_shape_gives_the_same_bytes(name):
    assert Reshaping(*SPECIMENS[name]).done().data == SPECIMENS[name][0]


@pytest.mark.parametrize("name", [name for name in SPECIMENS if "folder" in able(name)])
def test_a_slot_tells_a_folder_from_the_others(name):
    job, top = Reshaping(*SPECIMENS[name]), "files/" * name.startswith("gamecube")
    for folder in f"{top}NEW", f"{top}NEXT":
        job.add(folder).add(f"{folder}/A.BIN", payload(5))
    slots = [item.slot for item in by_path(job.done().wanted).values() if type(item) is Branch]
    assert len(set(slots)) == len(slots) > 1


@pytest.mark.parametrize("name", [name for name in SPECIMENS if able(name)])
def test_a_corrupt_file_is_reshaped_or_refused(name):
    random, (data, *beside) = Random(name), SPECIMENS[name]
    reshaped = 0
    for _ in range(40 if name == "iso" else 150):
        broken = corrupt(data, random)
        if not isinstance(opened(broken).identity.format, Container) or faults(broken):
            continue
        job = Reshaping(broken, *beside)
        if not (expected := job.tree()) or any("/" in item.name for item in by_path(job.wanted).values()):
            continue
        change_something(job, expected, random)
        try:
            data_after = job.container.reshape(job.wanted, job.context).data
        except PackError:
            continue
        assert type(job.container)(data_after).data.size == len(data_after.read())
        reshaped += 1
    assert reshaped


def test_a_banks_pictures_keep_their_shape():
    (folder,) = opened(specimens.containers()["bank"]).identity.format.views(Context("a.tm3"))
    with pytest.raises(PackError, match="cannot be added, deleted or renamed"):
        folder.container.reshape(folder.container.entries(Context())[1:], Context())
    assert folder.container.vacancies(["003.tim3"]) == {}
