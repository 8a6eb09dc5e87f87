"""What gdfs 0.1.0 (commit 48fefcf) did, which every later release must go on doing. See README.md."""

import hashlib
import json
import zipfile
from pathlib import Path

import gdfs

ARCHIVE = Path(__file__).with_name("version1.zip")
PINS = Path(__file__).with_name("pins.json")
DISCS = "GodHand.iso", "WindWaker.iso"


def unpack_mod(disc, folder):
    """The released demo disc named `disc`, and the version 1 mod that was made on it, as two paths."""
    stem = Path(disc).stem
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(folder, [name for name in archive.namelist() if name.startswith(stem)])
    return folder / disc, folder / f"{stem}-mod"


def pinned(*keys):
    found = json.loads(PINS.read_text())
    for key in keys:
        found = found[key]
    return found


def hashes(source, views=True):
    """Of each file under `source`, and of each container's `.raw`, by path."""
    top = gdfs.open(source, views=views)
    found = {}
    for path in top.rglob("*"):
        file = path / ".raw" / path.name if path.is_dir() else path
        if file.exists():
            name = Path(str(file)).relative_to(str(top)).as_posix()
            found[name] = hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    return found
