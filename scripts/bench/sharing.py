"""`diff` and `patch`, which mount nothing."""

import json
import time
from pathlib import Path
from random import Random

from gdfs.demo import gamecube_packers as cube
from scripts.bench import kept
from scripts.bench.source import FIRST_ENTRY
from scripts.bench.subjects import (
    Rows,
    check,
    emptied,
    offset_of,
    on_one_core,
    output,
    remove,
    run,
    timed,
    warm,
    write_files,
)

PATCH_SLACK = 32 << 10
_CHANGED_AT = 40  # in the entry


def diff(work: Path, binding: str) -> Rows:
    disc, other = kept.disc(work), work / "out"

    def diff_time() -> float:
        warm(other)
        started = time.perf_counter()
        report = output("gdfs", "diff", "--json", disc, other, status=1)
        seconds = time.perf_counter() - started
        named = {line["path"] for line in json.loads(report)} - {"GODHAND.FST"}  # which has its DAT's size
        check(named == {FIRST_ENTRY}, f"`diff` names {sorted(named)[:5]}")
        return seconds

    remove(other)
    run("cp", "--reflink=never", disc, other)
    with on_one_core():
        equal = timed(lambda: run("cmp", disc, other))
        _change_byte(other, offset_of(disc / FIRST_ENTRY) + _CHANGED_AT)
        in_place = diff_time()
        grown = (kept.plain(work) / FIRST_ENTRY).read_bytes() + Random(0).randbytes(100_032)
        remove(other)
        run("gdfs", "build", disc, other, "--mod", write_files(emptied(work / "mod"), {FIRST_ENTRY: grown}))
        shifted = diff_time()
    remove(other)
    return {
        "`gdfs diff` of two discs that differ in one entry, against `cmp` of equal ones": in_place / equal,
        "the same, where the entry grew and all that follows it shifted": shifted / equal,
    }


def patch(work: Path, binding: str) -> Rows:
    disc, mod = kept.disc(work), emptied(work / "mod")
    wanted, at = work / "out", offset_of(disc / FIRST_ENTRY) + _CHANGED_AT
    remove(wanted)
    run("cp", disc, wanted)
    _change_byte(wanted, at)
    allowed, their_seconds = _allowance(disc, wanted)

    (mod / ".raw").mkdir()
    (mod / ".raw" / disc.name).hardlink_to(wanted)
    whole_size, whole_seconds = _patch(disc, mod, wanted)
    dat = kept.raw_dat_above(FIRST_ENTRY)
    write_files(emptied(mod), {str(dat): output("gdfs", "cat", wanted / dat)})
    dat_size, dat_seconds = _patch(disc, mod, wanted)

    island, member = _write_island(work, emptied(mod))
    remove(wanted)
    run("gdfs", "build", island, wanted, "--mod", mod)
    check(output("gdfs", "cat", wanted / member) == (mod / member).read_bytes(), "the build lacks the edit")
    member_size, _ = _patch(island, mod, wanted, is_compressed=True)
    member_allowed, _ = _allowance(island, wanted)
    remove(wanted)
    return {
        "patch of one byte through the disc's `.raw`, in bytes": whole_size,
        "the same, against twice xdelta3's plus 32 KiB": whole_size / allowed,
        "its time, in s": whole_seconds,
        "that time, against xdelta3's": whole_seconds / their_seconds,
        "patch of that byte through its DAT's `.raw`, against that size": dat_size / allowed,
        "that patch's time, in s": dat_seconds,
        "patch of one byte in a member of a Yaz0 archive, likewise": member_size / member_allowed,
    }


def _write_island(work: Path, mod: Path) -> tuple[Path, str]:
    """A GameCube disc with one compressed archive, and in `mod` the edit of a member."""
    random = Random(0)
    words = [random.randbytes(random.randrange(3, 9)) for _ in range(3000)]
    members = {f"part{n}.bin": b"".join(random.choices(words, k=20_000)) for n in range(8)}
    island, member = work / "island.iso", "files/room.arc/part3.bin"
    island.write_bytes(cube.disc({"room.arc": cube.compressed(cube.rarc(members))}))
    _change_byte(write_files(mod, {member: members["part3.bin"]}) / member, _CHANGED_AT)
    return island, member


def _change_byte(path: Path, at: int) -> None:
    with path.open("r+b") as file:
        file.seek(at)
        (byte,) = file.read(1)
        file.seek(at)
        file.write(bytes([byte ^ 1]))


def _allowance(source: Path, wanted: Path) -> tuple[int, float]:
    """The size that a patch may have, and xdelta3's time to write its own."""
    theirs = wanted.with_name("theirs.xdelta")
    with on_one_core():
        seconds = timed(lambda: run("xdelta3", "-f", "-e", "-S", "none", "-s", source, wanted, theirs))
    return 2 * theirs.stat().st_size + PATCH_SLACK, seconds


def _patch(source: Path, mod: Path, wanted: Path, is_compressed: bool = False) -> tuple[int, float]:
    """Its size and its time, once xdelta3 has made `wanted` from it."""
    remove(ours := wanted.with_name("ours.xdelta"))
    with on_one_core():
        seconds = timed(lambda: run("gdfs", "patch", source, ours, "--mod", mod))
    run("xdelta3", "-d", "-f", "-s", source, ours, patched := wanted.with_name("patched"))
    if is_compressed:  # a patch may compress otherwise than a build, which changes sizes in `sys` too
        run("gdfs", "diff", patched / "files", wanted / "files")
    else:
        run("cmp", patched, wanted)
    remove(patched)
    return ours.stat().st_size, seconds
