"""Helpers that work on bytes in memory, and on the command line."""

import hashlib
import io
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.jobs import survey
from gdfs.overlay.apply import Overlay
from gdfs.overlay.diagnostics import Caution, Failed, Ignored
from gdfs.overlay.edits import Edit, Edits
from gdfs.overlay.encode_cache import Encoder
from gdfs.tree.lookup import Tree
from gdfs.tree.node import File, SingleFileRoot, Site

PROJECT = Path(__file__).parent.parent
SHARED = PROJECT.parent / "shared"
GDFS = [sys.executable, "-m", "gdfs"]
TIMEOUT = 60

PLAYER = "_DATA.AFS/pl/pl00.dat"  # on the small discs and on the demo's
DROPS = "files/res/ActorDat/ActorDat.bin"
POTS = "files/res/ItemTable/item_table.bin"
ROOM = "files/res/Stage/sea/Room1.arc/dzr/room.dzr"


def opened(data, name="file"):
    return File(name, 0, data if isinstance(data, Blob) else Blob.of(data), Site())


def node_at(data, path):
    """`path` starts inside `data`; one that starts with `file` reaches the views beside it."""
    file = opened(data)
    return Tree().find(SingleFileRoot(file) if path.startswith("file.") else file, tuple(path.split("/")))


def read(data, path):
    return node_at(data, path).data.read()


def contents(data, views=False):
    """Every file under `data`, by path."""
    found = Tree(views).walk(opened(data))
    return {"/".join(path): node.data.read() for path, node in found if not node.is_folder}


def edited(data, changes):
    """`data` with each path's new bytes packed into it."""
    return edited_with_warnings(data, changes)[0]


def edited_with_warnings(data, changes):
    edits = [
        Edit(tuple((path if path.startswith("file.") else f"file/{path}").split("/")), Blob.of(new), 0)
        for path, new in changes.items()
    ]
    overlay = Overlay(SingleFileRoot(opened(data)), Encoder())
    root, diagnostics, *_ = overlay.apply(Edits().changed((), edits))
    for diagnostic in diagnostics:
        if isinstance(diagnostic, Failed):
            raise PackError(diagnostic.text)
        assert isinstance(diagnostic, Caution | Ignored)
    warnings = [diagnostic.text for diagnostic in diagnostics if isinstance(diagnostic, Caution)]
    return root.entries()["file"].stored.read(), warnings


def faults(data, are_damage=True):
    found = survey.faults(opened(data))
    return {"/".join(path): cause for path, cause, is_damage in found if is_damage == are_damage}


def is_padded(stored, saved):
    return stored.startswith(saved) and not any(stored[len(saved) :]) and len(stored) - len(saved) < 2048


def pixels_of(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGBA"))


def png_of(image, **options):
    out = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(out, "PNG", **options)
    return out.getvalue()


def run(*command, check=True, **options):
    options = {
        "capture_output": True,
        "text": True,
        "errors": "surrogateescape",
        "timeout": TIMEOUT,
    } | options
    if options["text"]:
        options = {"encoding": "utf-8"} | options
    result = subprocess.run([os.fspath(part) for part in command], **options)
    assert not check or result.returncode == 0, (result.stdout, result.stderr)
    return result


def sh(script, **options):
    return run("bash", "-euo", "pipefail", "-c", script, **options)


def gdfs(*arguments, **options):
    result = run(*GDFS, *arguments, **options)
    assert "Traceback" not in str(result.stderr)
    return result


def refusal(*arguments, **options):
    """The one line with which a command fails."""
    result = gdfs(*arguments, check=False, **options)
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1, result.stderr
    return result.stderr


def status(source, *mods):
    """The parts of `gdfs status` that are not empty. A mod is a folder, or an option that names one."""
    options = (f"--mod={mod}" if isinstance(mod, Path) else mod for mod in mods)
    lines = json.loads(gdfs("status", "--json", source, *options, check=False).stdout)
    return {key: found for key, found in lines.items() if found}


def write_files(top, files):
    top.mkdir(parents=True, exist_ok=True)
    for path, data in files.items():
        (top / path).parent.mkdir(parents=True, exist_ok=True)
        (top / path).write_bytes(data)
    return top


def files_in(top):
    """Without a mod folder's own `.gdfs`."""
    found = (path for path in top.rglob("*") if path.is_file())
    return {
        name.as_posix(): (top / name).read_bytes()
        for path in found
        if (name := path.relative_to(top)).parts[0] != ".gdfs"
    }


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def eventually(condition, seconds=10):
    """An OSError counts as "not yet"."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if condition():
                return
        except OSError:
            pass
        time.sleep(0.05)
    assert condition()
