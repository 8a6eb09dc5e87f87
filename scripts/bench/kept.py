"""The sources that are slow to make. Each is made when it is first asked for, and kept in the work folder."""

import hashlib
import io
import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from random import Random

import numpy as np
from PIL import Image

from scripts.bench.source import SHRINK, write_disc
from scripts.bench.subjects import BINDINGS, gdfs, mounted, remove, run, write_files

EDITS, STACKED_MODS, COPIES, PICTURES = 10_000, 20, 2_000, 2_000
MARK_SIZE = 64  # what an edit adds to its entry, which then needs no padding
MANIFEST = ".gdfs/manifest.json"

Source = Callable[[Path], Path]  # takes the work folder


def _kept(name: str) -> Callable[[Callable[[Path, Path], object]], Source]:
    def decorate(make: Callable[[Path, Path], object]) -> Source:
        def source(work: Path) -> Path:
            if not (work / name).exists():
                print(f"Making {name}", file=sys.stderr)
                remove(partial := work / f"{name}.partial")
                make(work, partial)
                partial.rename(work / name)
            return work / name

        return source

    return decorate


@_kept("disc.iso")
def disc(work: Path, out: Path) -> None:
    write_disc(out, SHRINK[work.name])


@_kept("plain")
def plain(work: Path, out: Path) -> None:
    run("gdfs", "extract", disc(work), out)


@_kept("files")
def files(work: Path, out: Path) -> None:
    """The entries' paths, for `xargs -0`."""
    out.write_text("".join(f"{name}\0" for name in names_in(plain(work))))


@_kept("tree.tar")
def tar(work: Path, out: Path) -> None:
    run("tar", "-cf", out, "-C", plain(work), ".")


@_kept("tree.squashfs")
def squash(work: Path, out: Path) -> None:
    uncompressed = "-noI", "-noD", "-noF", "-noX", "-no-duplicates", "-no-sparse"
    run("mksquashfs", plain(work), out, *uncompressed, "-quiet", "-no-progress", "-noappend")


@_kept("edits")
def edits(work: Path, out: Path) -> None:
    """A mod of entries from all over the disc, each a little longer than the game's."""
    random = Random(1)
    originals = {path: (plain(work) / path).read_bytes() for path in random.sample(in_dats(work), EDITS)}
    write_files(out, {path: marked(data, random) for path, data in originals.items()})
    write_files(out, {MANIFEST: manifest(originals)})


@_kept("stacked")
def stacked(work: Path, out: Path) -> None:
    """The same edits, dealt out among several mods."""
    names = names_in(edits(work))
    for number in range(STACKED_MODS):
        own = names[number::STACKED_MODS]
        mod = write_files(out / f"{number:02}", {name: (edits(work) / name).read_bytes() for name in own})
        write_files(mod, {MANIFEST: manifest({name: (plain(work) / name).read_bytes() for name in own})})


@_kept("copies")
def copies(work: Path, out: Path) -> None:
    """Edited entries in their folders, to copy into a mount."""
    random = Random(2)
    for path in random.sample(in_dats(work), COPIES):
        write_files(out, {path: marked((plain(work) / path).read_bytes(), random)})


@_kept("pack")
def pack(work: Path, out: Path) -> None:
    """A mod of pictures that each have far more colours than their texture's palette."""
    random = Random(3)
    banks = [path for path in paths(work) if path.endswith(".tm3")]
    with mounted(gdfs(BINDINGS[0], disc(work))) as (mount, _):
        views = sorted(view for bank in banks for view in (mount.top / f"{bank}.d").glob("*.png"))
        originals = {
            str(view.relative_to(mount.top)): view.with_suffix(".tim3").read_bytes()
            for view in random.sample(views, PICTURES)
        }
    write_files(out, {path: _painting(random) for path in originals})
    write_files(out, {MANIFEST: manifest(originals)})


def paths(work: Path) -> list[str]:
    """Of every entry of the disc."""
    return files(work).read_text().split("\0")[:-1]


def in_dats(work: Path) -> list[str]:
    return [path for path in paths(work) if ".dat/" in path]


def raw_dat_above(path: str) -> Path:
    dat = Path(*Path(path).parts[:3])
    return dat / ".raw" / dat.name


def names_in(folder: Path) -> list[str]:
    """Its files, less a mod's own."""
    found = (str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in found if not name.startswith("."))


def marked(entry: bytes, random: Random) -> bytes:
    return entry + random.randbytes(MARK_SIZE)


def manifest(originals: Mapping[str, bytes]) -> bytes:
    hashes = {path: hashlib.sha256(data).hexdigest() for path, data in originals.items()}
    return json.dumps({"version": 1, "replaced": hashes}).encode()


def _painting(random: Random) -> bytes:
    """Smooth blots with grain on them."""
    blots = Image.frombytes("RGB", (5, 5), random.randbytes(75)).resize((128, 128), Image.Resampling.BICUBIC)
    grain = np.random.default_rng(random.getrandbits(32)).normal(0, 4, (128, 128, 3))
    png = io.BytesIO()
    Image.fromarray((np.asarray(blots) + grain).clip(0, 255).astype(np.uint8)).save(png, "PNG")
    return png.getvalue()
