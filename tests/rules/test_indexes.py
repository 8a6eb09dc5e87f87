"""Adding and deleting in the archives whose files Wind Waker fetches by index."""

from random import Random

import pytest

import gdfs
from gdfs.demo import gamecube_packers as cube
from tests.api.support import writing
from tests.formats.gamecube.test_rarc import tables
from tests.support import contents, opened, read, write_files

FOLDERS = {
    name: {f"{name}{n}.bin": f"{name} {n}".encode() for n in range(4)} for name in ("bck", "bdl", "tex")
}
LINK, MENU = "files/res/Object/Link.arc", "files/res/Msg/Link.arc"


def loaded(archive):
    """Return {index: (name, id, bytes)}, as the game's loader fills its list.

    It takes a folder's files to come first, seeks each by its name in lower case, and passes over a miss.
    """
    found, result = tables(archive), {}
    for node in found["nodes"]:
        run = found["entries"][node["first"] :][: node["count"]]
        for index, entry in enumerate(run, node["first"]):
            if "data" not in entry:
                assert not any("data" in later for later in run[index - node["first"] :])
            elif entry["name"] == entry["name"].lower():
                result[index] = entry["name"], entry["id"], entry["data"]
    return result


@pytest.fixture
def game(tmp_path):
    archive = cube.rarc(FOLDERS)
    image = cube.disc({"res": {"Object": {"Link.arc": archive}, "Msg": {"Link.arc": archive}}})
    return write_files(tmp_path, {"game.iso": image}) / "game.iso"


@pytest.mark.filterwarnings("ignore:.*it is deleted")
@pytest.mark.parametrize("seed", range(6))
def test_every_other_file_keeps_its_index_and_id(game, mod, tmp_path, seed):
    random, expected = Random(seed), contents(cube.rarc(FOLDERS))
    gone = random.sample(sorted(expected), random.randrange(5))
    come = [f"{folder}/new{n}.bin" for folder in FOLDERS for n in range(random.randrange(3))]
    with writing(game, mod) as disc:
        for path in random.sample(gone + come, len(gone + come)):
            if expected.pop(path, None):
                (disc / LINK / path).unlink()
            else:
                expected[path] = path.encode()
                (disc / LINK / path).write_bytes(path.encode())
        disc.build(tmp_path / "out.iso")
    archive = read((tmp_path / "out.iso").read_bytes(), LINK)
    before, after = loaded(cube.rarc(FOLDERS)), loaded(archive)
    kept = {index: file for index, file in before.items() if f"{file[0][:3]}/{file[0]}" not in gone}
    assert after.items() >= kept.items() and not (before.keys() - kept.keys()) & after.keys()
    assert len({number for _, number, _ in after.values()}) == len(after) == len(expected)
    assert contents(archive) == expected


def test_a_third_new_file_is_an_error_but_in_the_last_folder(game, mod, tmp_path):
    with writing(game, mod) as disc:
        for number in range(3):
            for folder in f"{LINK}/tex", f"{MENU}/bck":
                (disc / folder / f"{number}").write_bytes(b"new")
        disc.build(tmp_path / "out.iso")
        assert b"DELETED" not in (tmp_path / "out.iso").read_bytes()
        for number in range(3):
            (disc / LINK / f"bck/{number}").write_bytes(b"new")
        with pytest.raises(gdfs.GdfsError, match=r"Link.arc: indexes shift for bdl/bdl0.bin \(11 to 14\)"):
            disc.build(tmp_path / "out.iso")


def test_a_deleted_file_is_a_warning_and_a_renamed_one_is_none(game, mod, tmp_path, cli):
    cli("mv", game, f"{LINK}/bck/bck0.bin", f"{LINK}/bck/walk.bin", "--mod", mod)
    assert cli("build", game, tmp_path / "out.iso", "--mod", mod).err == ""
    cli("rm", game, f"{LINK}/bck/bck1.bin", "--mod", mod)
    said = cli("build", game, tmp_path / "out.iso", "--mod", mod).err
    assert said.count("\n") == 1 and f"{LINK}/bck/bck1.bin: it is deleted" in said


def test_an_extracted_folder_keeps_indexes_too(tmp_path, mod, cli):
    game = write_files(tmp_path / "game", {LINK: cube.compressed(cube.rarc(FOLDERS))})
    cli("add", game, f"{LINK}/bck/hat.bin", game / LINK, "--mod", mod)
    cli("build", game, tmp_path / "out", "--mod", mod)
    archive = opened((tmp_path / "out" / LINK).read_bytes()).data.read()
    assert loaded(archive).items() > loaded(cube.rarc(FOLDERS)).items()
