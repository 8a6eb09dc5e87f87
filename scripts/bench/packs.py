"""A texture pack, whose every picture has to be quantised."""

import io
import json
import os
import resource
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from random import Random
from statistics import median

import numpy as np
from PIL import Image

from scripts.bench import kept
from scripts.bench.kept import MANIFEST, PICTURES
from scripts.bench.source import FIRST_ENTRY
from scripts.bench.subjects import (
    Rows,
    Subject,
    as_packed,
    check,
    emptied,
    gdfs,
    mounted,
    on_one_core,
    output,
    remove,
    run,
    timed,
    wait_until,
    warm,
    write_files,
)

CHECKED_OUT = PICTURES // 10
REPEATS = 3  # of the quick steps, which follow one slow one
MAX_MEAN_ERROR = 12  # of a channel, in 255; the disc's own textures are out by about 80


def mount_pack(work: Path, binding: str) -> Rows:
    disc, mod = kept.disc(work), work / "mod"
    remove(mod)
    pictures = kept.names_in(shutil.copytree(kept.pack(work), mod))
    bare, packed = gdfs(binding, disc), gdfs(binding, disc, "--mod", mod)

    def use(top: Path) -> None:
        (top / ".raw/disc.iso").stat()
        _texture(top / pictures[-1]).read_bytes()

    def mount_time(subject: Subject) -> float:
        with mounted(subject, use) as (_, seconds):
            return seconds

    def status_time() -> float:
        started = time.perf_counter()
        report = output("gdfs", "status", disc, "--mod", mod, "--json")
        seconds = time.perf_counter() - started
        check(len(json.loads(report)["edits"]) == PICTURES + 1, "`status` does not list every picture")
        return seconds

    warm(disc)
    before = _cpu_of_commands()
    with mounted(packed, use) as (mount, first):
        cpu = mount.cpu_seconds() + _cpu_of_commands() - before
        entry = mount.top / FIRST_ENTRY  # one save leaves the mod in gdfs's own form
        entry.write_bytes(kept.marked(entry.read_bytes(), Random(0)))
    with on_one_core():
        rounds = [(mount_time(bare), mount_time(packed), status_time()) for _ in range(REPEATS)]
    without, second, status = map(median, zip(*rounds, strict=True))
    with mounted(packed) as (mount, _):
        whole = timed(lambda: run("cat", mount.top / ".raw/disc.iso"))
        _check_packed(work, mount.top, pictures)
    return {
        f"first mount of a pack of {PICTURES:,} many-colour PNGs, in s": first,
        f"cores that it kept busy (all {len(os.sched_getaffinity(0))})": cpu / first,
        "second mount of that pack, in s": second,
        "the same, against a mount with no mod (5)": second / without,
        "`status` of that pack, against a mount with no mod (5)": status / without,
        "reading the whole of `.raw` after such a mount, in s": whole,
    }


def checkout(work: Path, binding: str) -> Rows:
    pictures = kept.names_in(kept.pack(work))[:: PICTURES // CHECKED_OUT]
    mod = _repository(work, pictures)
    touched = {kept.raw_dat_above(picture) for picture in pictures}
    unrelated = [path for path in kept.in_dats(work) if kept.raw_dat_above(path) not in touched]
    expected = {path: (kept.plain(work) / path).read_bytes() for path in Random(0).sample(unrelated, 100)}
    warm(kept.disc(work))
    with mounted(gdfs(binding, kept.disc(work), "--mod", mod)) as (mount, _), ThreadPoolExecutor() as pool:
        textures = {path: path.read_bytes() for path in (_texture(mount.top / name) for name in pictures)}

        def bring_in() -> None:
            _git(mod, "checkout", "--force", "pack")
            for path, old in textures.items():
                wait_until(lambda path=path, old=old: path.read_bytes() != old, f"{path} to change")

        running, longest = pool.submit(timed, bring_in), 0.0
        for path, data in cycle(expected.items()):
            started = time.perf_counter()
            check((mount.top / path).read_bytes() == data, f"{path} changed")
            longest = max(longest, time.perf_counter() - started)
            if running.done():
                break
            time.sleep(0.01)
        seconds = running.result()
        _check_packed(work, mount.top, pictures)
    return {
        f"slowest read of an unrelated entry while `git checkout` brings in {CHECKED_OUT} PNGs, in s (0.1)": (
            longest
        ),
        "until all of them are packed, in s": seconds,
    }


def _repository(work: Path, pictures: list[str]) -> Path:
    """An empty mod, whose branch `pack` has the pictures."""
    pack, mod = kept.pack(work), emptied(work / "mod")
    recorded = json.loads((pack / MANIFEST).read_bytes())
    recorded["replaced"] = {name: recorded["replaced"][name] for name in pictures}
    branches = {
        "empty": {MANIFEST: kept.manifest({})},
        "pack": {MANIFEST: json.dumps(recorded).encode()} | {n: (pack / n).read_bytes() for n in pictures},
    }
    _git(mod, "init")
    for branch, files in branches.items():
        _git(mod, "checkout", "-b", branch)
        write_files(mod, files)
        run("git", "add", ".", cwd=mod)
        _git(mod, "commit", "-m", branch)
    _git(mod, "checkout", "empty")
    return mod


def _git(folder: Path, command: str, *arguments: str) -> None:
    settings = "user.name=bench", "user.email=bench@example.invalid", "commit.gpgsign=false"
    run("git", *(word for pair in settings for word in ("-c", pair)), command, "-q", *arguments, cwd=folder)


def _texture(picture: Path) -> Path:
    return picture.with_suffix(".tim3")


def _cpu_of_commands() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _check_packed(work: Path, top: Path, pictures: list[str]) -> None:
    for name in pictures[0], pictures[len(pictures) // 2], pictures[-1]:
        packed = as_packed(top / kept.raw_dat_above(name), name.split("/", 2)[2], work)
        got, wanted = (
            np.asarray(Image.open(io.BytesIO(png)).convert("RGBA"), float)[..., :3]
            for png in (packed, (kept.pack(work) / name).read_bytes())
        )
        check(np.abs(got - wanted).mean() < MAX_MEAN_ERROR, f"{name} is not in its DAT")
