"""How the work of writing grows, counted in lines of gdfs that are run."""

import os
import sys

import pytest

import gdfs
from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from tests.api.support import writing
from tests.support import PLAYER, write_files

PACKAGE = os.path.dirname(gdfs.__file__)


def lines_run(action):
    count, before = 0, sys.gettrace()

    def in_gdfs(frame, event, _):
        nonlocal count
        count += event == "line"
        return in_gdfs if frame.f_code.co_filename.startswith(PACKAGE) else None

    sys.settrace(in_gdfs)
    try:
        action()
    finally:
        sys.settrace(before)
    return count


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)


def disc_of(top, tree):
    return write_files(top, {"game.iso": cube.disc(tree)}) / "game.iso"


STEPS = {
    "write": lambda folder, name: (folder / name).write_bytes((folder / name).read_bytes() + b"!"),
    "write the same": lambda folder, name: (folder / name).write_bytes(b"old"),
    "add": lambda folder, name: (folder / f"new{name}").write_bytes(b"new"),
    "add and write": lambda folder, name: [(folder / n).write_bytes(b"new") for n in (name, f"new{name}")],
    "mkdir": lambda folder, name: (folder / f"new{name}/a").mkdir(parents=True, exist_ok=True),
    "unlink": lambda folder, name: (folder / name).unlink(),
    "rename": lambda folder, name: (folder / name).rename(f"new{name}"),
}


@pytest.mark.parametrize(
    ("step", "spell"),
    [*((step, str) for step in STEPS), *((s, str.upper) for s in ("write", "write the same", "unlink"))],
)
def test_a_batch_costs_in_proportion_to_its_steps(tmp_path, step, spell):
    def cost(count):
        top, names = tmp_path / str(count), [f"f{number}.bin" for number in range(count)]
        source = disc_of(top, {"d": dict.fromkeys([*names, "last"], b"old")})
        write_files(top / "mod", {spell(f"files/d/{name}"): b"edit" for name in names})
        folder = writing(source, top / "mod") / "files/d"

        def batch():
            with folder.batch():
                for name in names:
                    STEPS[step](folder, name)

        return lines_run(batch)

    assert cost(160) < 4.2 * cost(40)


def test_adding_slots_costs_in_proportion(tmp_path):
    def cost(count):
        top = write_files(tmp_path / str(count), {"x.dat": ps2.dat([("mot", b"m" * 64)])})
        table = writing(top / "x.dat", top / "mod")

        def batch():
            with table.batch():
                for slot in range(1, count + 1):
                    (table / f"{slot:03}.mot").write_bytes(b"n" * 64)

        spent = lines_run(batch)
        assert len(list(table.iterdir())) == count + 1
        return spent

    assert cost(160) < 4.2 * cost(40)


@pytest.mark.filterwarnings("ignore::gdfs.GdfsWarning")
@pytest.mark.parametrize("kind", ["plain", "upper case", "readme", "added"])
def test_one_write_costs_only_its_path(tmp_path, kind):
    def cost(count):
        top, names = tmp_path / str(count), [f"{slot:03}.mot" for slot in range(count)]
        table = ps2.dat([("mot", b"m" * 64)] * (1 if kind == "added" else count))
        source = disc_of(
            top, {"0.dat": ps2.dat([("mot", b"m" * 64)])} | {f"{n}.dat": table for n in range(1, 4)}
        )
        paths = [f"files/{number}.dat/{name}" for number in range(1, 4) for name in names]
        if kind == "added":
            with writing(source, top / "mod") as disc, disc.batch():
                for path in paths:
                    (disc / path).write_bytes(b"e" * 64)
        else:
            edits = {path.upper() if kind == "upper case" else path: b"e" * 64 for path in paths}
            write_files(top / "mod", edits | ({"README.md": b""} if kind == "readme" else {}))
        file = writing(source, top / "mod") / "files/0.dat/000.mot"
        file.write_bytes(b"1" * 64)
        return lines_run(lambda: file.write_bytes(b"2" * 64))

    assert cost(200) < cost(20) + 100


def test_a_save_crosses_few_files(god_hand, tmp_path):
    file, crossed = writing(god_hand, tmp_path / "mod") / f"{PLAYER}/003.mot", set()
    file.write_bytes(b"1" * 64)
    sys.setprofile(lambda frame, *_: crossed.add(frame.f_code.co_filename))
    try:
        file.write_bytes(b"2" * 64)
    finally:
        sys.setprofile(None)
    ours = [os.path.relpath(path, PACKAGE) for path in crossed if path.startswith(PACKAGE)]
    assert 10 < len([path for path in ours if not path.startswith(("core", "formats", "media"))]) <= 25
