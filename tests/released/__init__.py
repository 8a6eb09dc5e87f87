"""Mods that released versions of gdfs stored, which every later one must open whole. See README.md."""

import hashlib
import json
import struct
import zipfile
from pathlib import Path

import numpy as np

import gdfs

HERE = Path(__file__).parent
PINS = HERE / "pins.json"
DISCS = "GodHand.iso", "WindWaker.iso"


def unpack_mod(disc, folder, version=1):
    """Unpack a stored disc with all that was made on it, and return its path and that of its first mod."""
    stem = Path(disc).stem
    with zipfile.ZipFile(HERE / f"version{version}.zip") as archive:
        archive.extractall(folder, [name for name in archive.namelist() if name.startswith(stem)])
    return folder / disc, folder / f"{stem}-mod"


def pinned(name):
    return json.loads(PINS.read_text())[name]


def hashes(source, views=True):
    """Return a short hash of each file under `source`, by path, in the containers' own order."""

    def walk(folder):
        for path in folder.iterdir():
            yield from walk(path) if path.is_dir() else [path]

    with gdfs.open(source, views=views) as top:
        return {
            Path(str(file)).relative_to(str(top)).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()[
                :16
            ]
            for file in walk(top)
        }


def vertices_in(glb):
    """Return each primitive's positions, as arrays that write through to `glb` if it is a bytearray."""
    (size,) = struct.unpack_from("<I", glb, 12)
    scene = json.loads(glb[20 : 20 + size])
    arrays = []
    for index in {part["attributes"]["POSITION"] for mesh in scene["meshes"] for part in mesh["primitives"]}:
        accessor = scene["accessors"][index]
        view = scene["bufferViews"][accessor["bufferView"]]
        start = 28 + size + view.get("byteOffset", 0) + accessor.get("byteOffset", 0)
        arrays.append(np.ndarray((accessor["count"], 3), "<f4", glb, start, (view.get("byteStride", 12), 4)))
    return arrays
