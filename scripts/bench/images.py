"""Compressed images, against the plain image and the tools that wrote them."""

import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np

from gdfs.core.limits import MIB
from gdfs.demo.games import god_hand_disc, wind_waker_disc
from gdfs.formats.images import junk
from scripts.bench.source import SHRINK
from scripts.bench.subjects import TIMEOUT, gdfs, mounted, remove, warm

GAMECUBE_SIZE, DVD_SIZE = 1_459_978_240, 4_700_372_992
DOLPHIN_TOOL = shutil.which("dolphin-tool") or "/usr/games/dolphin-tool"

_random = np.random.default_rng(0)


def _noise() -> bytes:
    return _random.bytes(MIB)


def _junk() -> bytes:
    runs = [junk.Run(_random.bytes(68), 0, junk.PERIOD) for _ in range(MIB // junk.PERIOD)]
    return b"".join(junk.generate(runs))


@cache
def _vocabulary() -> np.ndarray:
    return _random.normal(size=(96, 3)).astype("f4")


def _records() -> bytes:
    """Like models and motions: it packs to about a third, and no block is a copy of another."""
    return _vocabulary()[_random.integers(96, size=MIB // 12 + 1)].tobytes()[:MIB]


def _write_image(out: Path, disc: bytes, size: int, quarters: Sequence[Callable[[], bytes]]) -> None:
    """A demo disc, and then a mebibyte of each quarter in turn."""
    size = size // SHRINK[out.parents[1].name] // 2048 * 2048
    with out.open("wb") as file:
        file.write(disc.ljust(-(-len(disc) // MIB) * MIB, b"\0"))
        for start, make in zip(range(file.tell(), size, MIB), cycle(quarters)):
            file.write(make()[: size - start])


def prepare(work: Path) -> Path:
    """What is in `work` already is used again."""
    folder = work / "images"
    (folder / "mod").mkdir(parents=True, exist_ok=True)
    cube, dvd = folder / "cube.iso", folder / "dvd.iso"
    rvz = [DOLPHIN_TOOL, "convert", "-f", "rvz", "-c", "zstd", "-l", "5", "-b", "131072", "-i", cube, "-o"]
    chd = ["chdman", "createraw", "-hs", "4096", "-us", "2048", "-i", dvd, "-o"]  # as createdvd does
    recipes: dict[Path, Callable[[Path], object]] = {
        cube: lambda out: _write_image(
            out, wind_waker_disc(), GAMECUBE_SIZE, [_noise, _junk, _records, _records]
        ),
        dvd: lambda out: _write_image(out, god_hand_disc(), DVD_SIZE, [_noise, _records, _records, _records]),
        folder / "cube.rvz": lambda out: subprocess.run([*rvz, out], check=True, capture_output=True),
        folder / "dvd.chd": lambda out: subprocess.run([*chd, out], check=True, capture_output=True),
    }
    for path, make in recipes.items():
        if not path.exists():
            remove(partial := folder / "partial")
            make(partial)
            partial.rename(path)
    return folder


def _conversion(out: Path, plain: Path, *command: str | Path) -> tuple[float, float]:
    """Its seconds, and its peak memory in MiB."""
    remove(out)
    os.sync()
    report = out.with_name("usage")
    measured = ["timeout", str(TIMEOUT), "time", "-f", "%e %M", "-o", report, *command]
    subprocess.run(measured, check=True, capture_output=True)
    subprocess.run(["cmp", out, plain], check=True)
    remove(out)
    seconds, kib = report.read_text().split()
    return float(seconds), int(kib) / 1024


def images(work: Path, binding: str) -> dict[str, float]:
    """On all cores, since gdfs decodes on several."""
    folder = prepare(work)
    cube, rvz, dvd, chd, out = (
        folder / name for name in ("cube.iso", "cube.rvz", "dvd.iso", "dvd.chd", "out.iso")
    )
    own_cache = ["env", f"XDG_CACHE_HOME={folder / 'cache'}"]
    remove(folder / "cache")
    peaks = []

    def first_listing(image: Path) -> float:
        subject = gdfs(binding, image)
        with mounted(subject._replace(command=[*own_cache, *subject.command])) as (mount, seconds):
            peaks.append(mount.peak_mib())
            return seconds

    def build(image: Path, plain: Path) -> float:
        seconds, peak = _conversion(
            out, plain, *own_cache, "gdfs", "build", image, out, "--mod", folder / "mod"
        )
        peaks.append(peak)
        return seconds

    for image in cube, rvz, chd:
        warm(image)
    plain, from_rvz, from_chd, again = map(first_listing, (cube, rvz, chd, chd))
    dolphin, _ = _conversion(out, cube, DOLPHIN_TOOL, "convert", "-f", "iso", "-i", rvz, "-o", out)
    chdman, _ = _conversion(out, dvd, "chdman", "extractraw", "-i", chd, "-o", out)
    return {
        "RVZ: mount, to the first listing, against the plain image": from_rvz / plain,
        "CHD: mount, to the first listing, in s": from_chd,
        "CHD: the same with its map cached, against the plain image": again / plain,
        "`gdfs build` from RVZ, against `dolphin-tool convert`": build(rvz, cube) / dolphin,
        "`gdfs build` from CHD, against `chdman extractraw`": build(chd, dvd) / chdman,
        "RVZ and CHD: peak memory of any of those, in MiB": max(peaks),
    }
