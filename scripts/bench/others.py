"""Mounting, scale and the plain commands. Each function measures one round, and gives its rows."""

import io
import os
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from PIL import Image

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.demo.art import paint
from gdfs.formats.ps2.tim import Tim
from scripts.bench import kept
from scripts.bench.source import FIRST_ENTRY, shrunk
from scripts.bench.subjects import (
    Rows,
    check,
    gdfs,
    mounted,
    offset_of,
    on_one_core,
    remove,
    run,
    timed,
    warm,
)


def first_entry(work: Path, binding: str) -> Rows:
    subject = gdfs(binding, kept.disc(work))
    warm(subject.backing)
    with on_one_core(), mounted(subject, lambda top: (top / FIRST_ENTRY).read_bytes()) as (_, seconds):
        return {"mount, to the first DAT entry, in s (0.6)": seconds}


def bytes_read(work: Path, binding: str) -> Rows:
    subject, trace = gdfs(binding, kept.disc(work)), work / "trace"
    reads = "trace=read,pread64,readv,preadv,preadv2"
    tracer = ["strace", "--daemonize", "-f", "-qq", "-e", reads, "-P", subject.backing, "-o", trace]
    with mounted(
        subject._replace(command=[*tracer, *subject.command]), lambda top: (top / FIRST_ENTRY).read_bytes()
    ):
        pass
    counts = re.findall(r"= ([0-9]+)$", trace.read_text(), re.MULTILINE)
    return {"read from the image until then, in MiB (1)": sum(map(int, counts)) / 2**20}


def ten_times_the_entries(work: Path, binding: str) -> Rows:
    def measure(disc: Path) -> tuple[float, float, float]:
        warm(disc)
        with on_one_core(), mounted(gdfs(binding, disc, "--no-views")) as (mount, seconds):
            walk = timed(lambda: run("find", mount.top, "-fls", work / "found"))
            return seconds, walk / (work / "found").read_bytes().count(b"\n"), mount.peak_mib()

    usual, large = measure(kept.disc(work)), measure(kept.disc10(work))
    return {
        "ten times the entries: mount time, against the usual (flat)": large[0] / usual[0],
        "ten times the entries: `find -ls` for each entry, against the usual (1.3)": large[1] / usual[1],
        "ten times the entries: peak memory, in MiB (250)": large[2],
    }


def save_and_build(work: Path, binding: str) -> Rows:
    disc, mod, out = kept.disc(work), work / "mod", work / "out"
    remove(mod)
    warm(disc)
    with on_one_core():
        with mounted(gdfs(binding, disc, "--mod", mod)) as (mount, _):
            grown = (mount.top / FIRST_ENTRY).read_bytes() + os.urandom(100_000)
            # The AFS is last on the disc, so it grows where it is.
            offset = offset_of(disc / FIRST_ENTRY)
            os.sync()

            def save_and_read() -> None:
                (mount.top / FIRST_ENTRY).write_bytes(grown)
                with open(mount.top / ".raw/disc.iso", "rb", buffering=0) as image:
                    check(os.pread(image.fileno(), len(grown), offset) == grown, "`.raw` lacks the save")

            save = timed(save_and_read)
        _timed_writing(out, "cp", disc, out)  # whoever first touches that much memory pays extra for it
        copy = _timed_writing(out, "cp", disc, out)
        build = _timed_writing(out, "gdfs", "build", disc, out, "--mod", mod)
    return {
        "save a grown entry and read it in `.raw`, in ms": 1000 * save,
        "the same, against `cp` of the image (0.02)": save / copy,
        "`gdfs build`, against `cp` of the image (1.2)": build / copy,
    }


def extract(work: Path, binding: str) -> Rows:
    out = work / "out"
    warm(kept.disc(work))
    warm(kept.plain(work))
    with on_one_core():
        _timed_writing(out, "cp", kept.disc(work), out)  # as above
        copy = _timed_writing(out, "cp", "-r", kept.plain(work), out)
        ours = _timed_writing(out, "gdfs", "extract", kept.disc(work), out)
    return {"`gdfs extract`, against `cp -r` of the plain folder (1.2)": ours / copy}


def _timed_writing(out: Path, *command: str | Path) -> float:
    remove(out)
    os.sync()
    seconds = timed(lambda: run(*command))
    remove(out)
    return seconds


def picture(work: Path, binding: str) -> Rows:
    """The first read of each of many, after one that imports NumPy."""
    source = work / "pictures.tm3"
    texture = paint(Tim, ps2.blank_tim(512, 512, 8, is_swizzled=True), "sunset")
    source.write_bytes(ps2.bank({f"p{n}": texture for n in range(21)}))
    with on_one_core(), mounted(gdfs(binding, source)) as (mount, _):
        first, *rest = sorted(mount.top.glob("*.d/*.png"))
        png = first.read_bytes()
        ours = timed(lambda: [path.read_bytes() for path in rest])
        Image.open(io.BytesIO(png)).save(io.BytesIO(), "PNG")
        pillow = timed(lambda: [Image.open(io.BytesIO(png)).save(io.BytesIO(), "PNG") for _ in rest])
    return {"serve a swizzled 512x512 picture, against Pillow's load and save (2)": ours / pillow}


def listing_while_busy(work: Path, binding: str) -> Rows:
    source, mod, random = work / "slow.arc", work / "mod", Random(0)
    words = [random.randbytes(random.randrange(3, 9)) for _ in range(300)]
    content = b"".join(random.choices(words, k=shrunk(200_000))) * 60
    source.write_bytes(cube.rarc({"slow": {"large": cube.compressed(content)}, "other": {"a": b"a"}}))
    remove(mod)
    with mounted(gdfs(binding, source, "--mod", mod)) as (mount, _), ThreadPoolExecutor() as pool:

        def longest_listing(slow: Callable[[], object]) -> tuple[float, float]:
            running, longest = pool.submit(timed, slow), 0.0
            while not running.done():
                longest = max(longest, timed(lambda: os.listdir(mount.top / "other")))
                time.sleep(0.002)
            return running.result(), longest

        large = mount.top / "slow/large"
        unpack, during_unpack = longest_listing(large.read_bytes)
        save, during_save = longest_listing(lambda: large.write_bytes(content + b"more"))
    return {
        "unpack and read 66 MB of Yaz0, in s": unpack,
        "the slowest listing meanwhile, in s": during_unpack,
        "save and compress it, in s": save,
        "the slowest listing during that, in s": during_save,
    }
