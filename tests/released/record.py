"""Makes version1.zip and pins.json with the released gdfs. README.md says how to run it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from released import ARCHIVE, DISCS, PINS, hashes

import gdfs


def command(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "gdfs", *arguments], check=True, stdout=subprocess.PIPE, text=True, timeout=60
    )
    return done.stdout


@contextmanager
def mounted(disc, mod):
    command("mount", disc, "mnt", "--mod", mod)
    try:
        yield Path("mnt")
    finally:
        command("unmount", "mnt")


def replace_in(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new, 1))


def flip(png):
    """It keeps its colours, so it fits its palette."""
    with Image.open(png) as image:
        flipped = image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
    flipped.save(png)


def edit_god_hand(top):
    afs = top / "_DATA.AFS"
    player = afs / "pl/pl00.dat"
    replace_in(top / "SYSTEM.CNF", b"NTSC", b"PAL ")
    replace_in(player / "003.mot", b"punch", b"kicks")
    (player / "001.md").write_bytes(b"scr\0" + b"a longer model\n" * 400)
    (player / "002.seq").write_bytes(b"SEQ\0in the empty slot\n")
    (player / "007.mot").write_bytes(b"mtb3past the end\n")
    replace_in(afs / "ev/ev00.dat/002_pl00_cut00.mot", b"pl00", b"a much longer name than it had")
    flip(player / "000.tm3.d/001_sunset.png")
    flip(afs / "id/title.idd/000.tm2.png")

    replace_in(afs / "em/em00.dat/002.mot", b"taunt", b"aside")
    replace_in(afs / "em/em00.dat/.raw/em00.dat", b"thug", b"boss")  # which sets the last edit aside
    replace_in(afs / "em/em00.dat/002.mot", b"aside", b"on top")

    (player / "004.seq").unlink()
    (player / "notes.txt").write_bytes(b"never packed\n")
    try:
        (afs / "st1/r100.dat/.raw/r100.dat").write_bytes(b"not a container")
    except OSError:
        pass
    else:
        raise AssertionError("the save was not refused")


def edit_wind_waker(top):
    res = top / "files/res"
    (top / "files/readme.txt").write_bytes(b"A longer note.\n" * 40)
    replace_in(res / "ActorDat/ActorDat.bin/table.csv", b"Bk,0,Heart", b"Bk,0,Red Rupee")
    replace_in(res / "ItemTable/item_table.bin/table.csv", b"Heart", b"Nothing")
    replace_in(res / "ItemTable/item_table.bin/table.json", b"[1, 2, 3", b"[9, 9, 9")  # sets the CSV aside
    replace_in(res / "Stage/sea/Room1.arc/dzr/room.dzr/ACTR.bin.csv", b"100.5", b"-7.25")
    replace_in(res / "Stage/sea/Room1.arc/dzr/room.dzr/SCLS.bin", b"sea", b"Sub")
    flip(res / "Msg/menu.arc/timg/logo.bti.png")
    flip(res / "Msg/menu.arc/timg/map.bti.png")


def put_by_hand(mod):
    """A mount makes neither of these: a container without `.raw`, and another letter case."""
    music = gdfs.open("GodHand.iso/_DATA.AFS/bgm/bgm00.afs/.raw/bgm00.afs").read_bytes()
    files = {
        "_DATA.AFS/bgm/bgm00.afs": music.replace(b"no music", b"a melody"),
        "modules/readme.txt": b"In another letter case.\n",
        "README.md": b"It matches no entry.\n",
    }
    for name, data in files.items():
        (mod / name).parent.mkdir(parents=True, exist_ok=True)
        (mod / name).write_bytes(data)


def record():
    command("demo", "demo")
    pins = {"demo": hashes("demo"), "built": {}, "status": {}}
    with zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for disc, edit in zip(DISCS, (edit_god_hand, edit_wind_waker), strict=True):
            mod = Path(f"{Path(disc).stem}-mod")
            shutil.copy(f"demo/{disc}", disc)
            with mounted(disc, mod) as top:
                edit(top)
            if edit is edit_god_hand:
                put_by_hand(mod)
            (mod / ".gdfs/local/reserve").unlink(missing_ok=True)  # 32 KiB of noise
            for path in Path(disc), *sorted(mod.rglob("*")):
                archive.write(path)
            command("build", disc, f"built/{disc}", "--mod", mod)
            pins["built"][disc] = hashes(f"built/{disc}", views=False)
            lines = command("status", "--json", disc, "--mod", mod)
            pins["status"][disc] = json.loads(lines.replace(f"{os.getcwd()}/", ""))
    PINS.write_text(json.dumps(pins, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        os.mkdir("built")
        record()
