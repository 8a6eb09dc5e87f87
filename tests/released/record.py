"""Makes version2.zip and its pins with gdfs 0.2.0. README.md says how to run it."""

import io
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from PIL import Image
from released import DISCS, HERE, PINS, hashes, vertices_in

import gdfs

# The demo's loose files are put on its discs, so that those have every view that can be saved.
LOOSE = {
    "GodHand.iso": ["_DATA.AFS/em/em01.dat", "_DATA.AFS/st1/r101.dat", "_DATA.AFS/bgm/theme.adx"],
    "WindWaker.iso": [
        "files/res/Object/lighthouse.bdl",
        "files/res/Object/lighthouse.bmt",
        "files/res/Msg/island.bmg",
        "files/res/Stage/sea/island.dzs",
    ],
}


def command(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "gdfs", *arguments], check=True, stdout=subprocess.PIPE, text=True, timeout=60
    )
    return done.stdout


def replace_in(path, old, new):
    data = path.read_bytes()
    assert old in data
    path.write_bytes(data.replace(old, new, 1))


def mirror(png):
    """Mirror a picture, which keeps its colours and so fits its palette."""
    Image.open(io.BytesIO(png.read_bytes())).rotate(180).save(out := io.BytesIO(), "PNG")
    png.write_bytes(out.getvalue())


def shrink(glb):
    data = bytearray(glb.read_bytes())
    for positions in vertices_in(data):
        positions *= 0.75
    glb.write_bytes(bytes(data))


def silence_the_start(wav):
    data = wav.read_bytes()
    start = data.index(b"data") + 8
    wav.write_bytes(data[:start] + bytes(20_000) + data[start + 20_000 :])


def edit_god_hand(top):
    afs = top / "_DATA.AFS"
    player = afs / "pl/pl00.dat"
    replace_in(top / "SYSTEM.CNF", b"NTSC", b"PAL ")
    replace_in(player / "003.mot", b"punch", b"kicks")
    (player / "002.seq").write_bytes(b"SEQ\0in the empty slot\n")
    replace_in(afs / "ev/ev00.dat/002_pl00_cut00.mot", b"pl00", b"a much longer name than it had")
    (player / "000.tm3.d/002_star.tim3").write_bytes((player / "000.tm3.d/003_waves.tim3").read_bytes())

    mirror(afs / "em/em01.dat/000.tm3.d/000_head.png")
    mirror(afs / "id/title.idd/000.tm2.png")
    shrink(afs / "em/em01.dat/001.md.d/model.glb")
    shrink(afs / "st1/r101.dat/003.scp/001.scr.d/model.glb")
    silence_the_start(afs / "bgm/theme.adx.wav")
    replace_in(afs / "em/em01.dat/004.seq.json", b'"factor": 1.0', b'"factor": 1.5')

    replace_in(afs / "em/em00.dat/.raw/em00.dat", b"thug", b"boss")
    replace_in(afs / "em/em00.dat/002.mot", b"taunt", b"cheer")  # on top of the whole container
    replace_in(afs / "bgm/bgm00.afs/.raw/bgm00.afs", b"no music", b"a melody")

    (top / "EXTRAS").mkdir()
    (top / "EXTRAS/NEW.TXT").write_bytes(b"added to the disc\n")
    (afs / "pl/pl01.bin").write_bytes(b"added to the archive\n")
    (top / "MODULES/README.TXT").unlink()
    (player / "004.seq").unlink()
    (player / "003.mot").rename("008.mot")  # with its edit
    (afs / "ev").rename("events")


def edit_god_hand_again(top):
    afs = top / "_DATA.AFS"
    (top / "SYSTEM.CNF").write_bytes((top / "SYSTEM.CNF").read_bytes() + b"LATER = 1\r\n")
    replace_in(afs / "events/ev00.dat/004_pl00_cut01.mot", b"pl00", b"in a folder that has moved")
    replace_in(afs / "pl/pl00.dat/001.md", b"hero", b"idol")
    (afs / "pl/pl01.bin").rename("pl02.bin")
    (top / "EXTRAS/MORE.TXT").write_bytes(b"added to an added folder\n")


def edit_wind_waker(top):
    res = top / "files/res"
    room, stage = res / "Stage/sea/Room1.arc/dzr/room.dzr", res / "Stage/sea/island.dzs"
    (top / "files/readme.txt").write_bytes(b"A longer note.\n" * 40)
    replace_in(room / "SCLS.bin", b"sea\0\0\0\0\0\0\1\0", b"sea\0\0\0\0\0\0\1\2")

    replace_in(res / "ActorDat/ActorDat.bin/table.csv", b"Bk,0,Heart", b"Bk,0,Red Rupee")
    replace_in(res / "ItemTable/item_table.bin/table.json", b"[1, 2, 3", b"[9, 9, 9")
    replace_in(room / "ACTR.bin.csv", b"100.5", b"-7.25")
    replace_in(stage / "TRES.bin.chests.csv", b"Red Rupee", b"Heart")
    replace_in(stage / "LGHT.bin.csv", b"255,200,120", b"10,20,30")
    replace_in(stage / "RPPN.bin.csv", b"-35.5", b"64")
    replace_in(res / "Msg/island.bmg.csv", b"The kettle is on.", "{red}Thé{white} is served.".encode())
    mirror(res / "Msg/menu.arc/timg/map.bti.png")
    mirror(res / "Stage/sea/Room1.arc/tex/sea.bti.png")
    mirror(res / "Object/lighthouse.bdl.d/000_wall.png")
    mirror(res / "Object/lighthouse.bmt.d/001_roof.png")

    (res / "Msg/menu.arc/timg/new.bin").write_bytes(b"added to the archive\n")
    (room / "TRES.bin.csv").write_bytes((stage / "TRES.bin.csv").read_bytes())  # adds a chunk by its view
    (room / "SCOB.bin").unlink()
    (res / "Msg/menu.arc/timg/logo.bti").rename("title.bti")
    (top / "files/readme.txt").rename("res/notes.txt")


def edit_wind_waker_again(top):
    res = top / "files/res"
    replace_in(res / "ActorDat/ActorDat.bin/table.csv", b"keeth", b"Bb")
    mirror(res / "Msg/menu.arc/timg/title.bti.png")
    (res / "Msg/menu.arc/timg/new.bin").write_bytes(b"an edit of what the first mod added\n")


def leave_names_pending(disc, mod):
    command("mount", disc, "mnt", "--mod", mod)
    try:
        Path("mnt/notes.txt").write_bytes(b"never packed\n")
        Path("mnt/_DATA.AFS/st1/r100.dat/004.ems").unlink()
    finally:
        command("unmount", "mnt")


def pins_of(disc, *mods):
    options = [f"--mod={mod}" for mod in mods]
    command("build", disc, "built.iso", *options)
    status = json.loads(command("status", "--json", disc, *options))
    assert not status["errors"]
    return {"entries": hashes("built.iso", views=False), "status": status}


def record():
    assert gdfs.__version__ == "0.2.0"
    command("demo", "demo")
    pins = json.loads(PINS.read_text())
    editors = (edit_god_hand, edit_god_hand_again), (edit_wind_waker, edit_wind_waker_again)
    with zipfile.ZipFile(HERE / "version2.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for disc, edits in zip(DISCS, editors, strict=True):
            stem = Path(disc).stem
            for path in LOOSE[disc]:
                command("add", f"demo/{disc}", path, f"demo/loose/{Path(path).name}", "--mod", stem)
            command("build", f"demo/{disc}", disc, "--mod", stem)
            mods = [Path(f"{stem}-mod"), Path(f"{stem}-later")]
            for count, edit in enumerate(edits, 1):
                with gdfs.open(disc, mods=mods[:count], writable=True) as top:
                    edit(top)
            (mods[0] / "README.md").write_bytes(b"It matches no entry.\n")
            if edits[0] is edit_god_hand:
                leave_names_pending(disc, mods[0])
            command("zip", disc, f"{mods[0]}.zip", "--mod", mods[0])
            for path in (
                Path(disc),
                Path(f"{mods[0]}.zip"),
                *(path for mod in mods for path in mod.rglob("*")),
            ):
                if path.name != "reserve":  # 32 KiB of noise
                    archive.write(path)
            alone, stacked = pins_of(disc, mods[0]), pins_of(disc, *mods)
            kept = "edits", "added", "deleted", "moved", "removed", "scratch"
            alone["status"] = {key: alone["status"][key] for key in kept}
            later = {
                path: new for path, new in stacked["entries"].items() if alone["entries"].get(path) != new
            }
            gone = [path for path in alone["entries"] if path not in stacked["entries"]]
            pins[f"2/{disc}"] = alone | {"later": later | dict.fromkeys(gone)}
    PINS.write_text(json.dumps(pins, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        record()
