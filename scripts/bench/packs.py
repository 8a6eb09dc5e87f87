"""A texture pack, whose every picture has to be quantised."""

import io
import shutil
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from scripts.bench import kept
from scripts.bench.edits import RAW
from scripts.bench.kept import PICTURES
from scripts.bench.subjects import (
    Rows,
    Subject,
    as_packed,
    check,
    forget_cache,
    gdfs,
    mounted,
    on_one_core,
    output,
    remove,
    run,
    warm,
)

REPEATS = 3  # of the quick steps, which follow one slow one
MAX_MEAN_ERROR = 12  # of a channel, in 255; the disc's own textures are out by about 80


def mount_pack(work: Path, binding: str) -> Rows:
    disc, mod, zipped = kept.disc(work), work / "mod", work / "pack.zip"
    remove(mod)
    pictures = kept.names_in(shutil.copytree(kept.pack(work), mod))
    bare, packed = gdfs(binding, disc), gdfs(binding, disc, "--mod", mod)

    def use(top: Path) -> None:
        (top / RAW).stat()
        _texture(top / pictures[-1]).read_bytes()

    def mount_time(subject: Subject) -> float:
        with mounted(subject, use) as (_, seconds):
            return seconds

    warm(disc)
    with mounted(packed, use) as (mount, first):
        _check_packed(work, mount.top, pictures)
        wanted = output("cksum", RAW, cwd=mount.top)
    with on_one_core():
        rounds = [(mount_time(bare), mount_time(packed)) for _ in range(REPEATS)]
    without, second = map(median, zip(*rounds, strict=True))
    remove(zipped)
    run("gdfs", "zip", disc, zipped, "--mod", mod)
    forget_cache(work)
    with mounted(gdfs(binding, disc, "--mod", zipped), use) as (mount, from_zip):
        check(output("cksum", RAW, cwd=mount.top) == wanted, "the zip gives another disc")
    return {
        f"first mount of a pack of {PICTURES:,} many-colour PNGs, up to the size of `.raw`, in s": first,
        "first mount of that pack as a zip, against that": from_zip / first,
        "second mount of the pack, in s": second,
        "the same, against a mount with no mod": second / without,
    }


def _texture(picture: Path) -> Path:
    return picture.with_suffix(".tim3")


def _check_packed(work: Path, top: Path, pictures: list[str]) -> None:
    for name in pictures[0], pictures[len(pictures) // 2], pictures[-1]:
        packed = as_packed(top / kept.raw_dat_above(name), name.split("/", 2)[2], work)
        got, wanted = (
            np.asarray(Image.open(io.BytesIO(png)).convert("RGBA"), float)[..., :3]
            for png in (packed, (kept.pack(work) / name).read_bytes())
        )
        check(np.abs(got - wanted).mean() < MAX_MEAN_ERROR, f"{name} is not in its DAT")
