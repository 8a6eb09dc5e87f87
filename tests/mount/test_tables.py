"""Tables through a mount: references that follow their rows."""

from gdfs.demo import gamecube_packers as cube
from tests.formats.windwaker.test_references import named, naming, records, walked, with_paths
from tests.support import gdfs, read, sh, write_files


def test_references_follow_their_rows(mount, mod, tmp_path):
    stage = with_paths("abc de", Pale=naming("Pale", [0, 2]), Virt=records("Virt", "abc"))
    game = write_files(tmp_path / "game", {"Stage.arc": cube.rarc({"stage.dzs": stage})})
    top = mount(game, "--mod", mod) / "Stage.arc/stage.dzs"

    def shown():
        data = (top / ".raw/stage.dzs").read_bytes()
        return walked(data), named(data, "Pale")

    paths = (top / "RPAT.bin.csv").read_text()
    sh("sed -i 3d RPPN.bin.csv Virt.bin.csv", cwd=top)
    assert shown() == ("ac de", "ac")
    assert (top / "RPAT.bin.csv").read_text() == paths.replace("\n3,", "\n2,").replace(",48\n", ",32\n")
    sh(f"cp Virt.bin.csv {tmp_path}/kept.csv; sed -i 2d Virt.bin.csv", cwd=top)
    broken = gdfs("status", game, "--mod", mod, check=False)
    assert broken.returncode == 1
    assert "the row of Virt.bin that it named was removed" in broken.stdout + broken.stderr
    sh(f"cp {tmp_path}/kept.csv Virt.bin.csv", cwd=top)
    assert shown() == ("ac de", "ac")
    gdfs("status", game, "--mod", mod)


def test_two_mods_add_paths(mount, tmp_path):
    game = write_files(tmp_path / "game", {"room.dzr": with_paths("abc")})
    for word in "XY", "PQR":
        point = mount(game, "--mod", tmp_path / word)
        for name in "RPPN.bin.csv", "RPAT.bin.csv":
            (point / "room.dzr" / name).write_bytes(read(with_paths(f"abc {word}"), name))
        mount.unmount(point)
    both = mount(game, "--mod", tmp_path / "XY", "--mod", tmp_path / "PQR")
    assert walked((both / "room.dzr/.raw/room.dzr").read_bytes()) == "abc XY PQR"
