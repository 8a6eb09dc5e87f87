"""Soak a writable mount on each binding, checking every byte, the memory and the count of open files."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from random import Random
from struct import Struct

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from tests.support import GDFS, contents, eventually, gdfs

STAMP = Struct("<4sII")  # magic, version, size
READERS = 3
MAX_GROWTH_MIB, MAX_OPEN_FILES = 20, 150
Versions = dict[str, int]
Saver = Callable[[Path, str, bytes], None]


def version_of(name: str, version: int) -> bytes:
    """Bytes that say which version they are, so that any mix of two is seen."""
    random = Random(f"{name} {version}")
    body = random.randbytes(random.choice([0, 100, 5000, 300_000]))
    return STAMP.pack(b"mtb3", version, STAMP.size + len(body)) + body


def check(name: str, data: bytes, at_least: int) -> None:
    _, version, size = STAMP.unpack_from(data)
    assert version >= at_least, f"{name} is at version {version}, after {at_least} was acknowledged"
    assert data[:size] == version_of(name, version) and not any(data[size:]), f"{name} has wrong bytes"


def game() -> bytes:
    def dat(path: str) -> bytes:
        return ps2.dat([("mot", version_of(f"{path}/{slot:03}.mot", 0)) for slot in range(4)])

    archive = cube.rarc({name: version_of(f"0002.bin/{name}", 0) for name in "abcd"})
    return ps2.afs([dat("0000.bin"), ps2.dat([("dat", dat("0001.bin/000.dat"))]), cube.compressed(archive)])


def in_place(top: Path, name: str, data: bytes) -> None:
    (top / name).write_bytes(data)


def delete_then_create(top: Path, name: str, data: bytes) -> None:
    (top / name).unlink()
    (top / name).write_bytes(data)


def by_rename(top: Path, name: str, data: bytes) -> None:
    (top / f"{name}.tmp").write_bytes(data)
    (top / f"{name}.tmp").replace(top / name)


def by_command(top: Path, name: str, data: bytes) -> None:
    gdfs("put", top, name, "-", input=data, text=False, errors=None)


# A saver for each. The last two never take a name away, and a rename never alters what a reader has open.
WAYS: list[list[Saver]] = [*[[in_place, delete_then_create, by_rename]] * 2, [by_rename], [by_command]]


def keep_saving(top: Path, ways: list[Saver], own: list[str], acknowledged: Versions, until: float) -> int:
    random, count = Random(own[0]), 0
    while time.monotonic() < until:
        name = random.choice(own)
        data = version_of(name, acknowledged[name] + 1)
        random.choice(ways)(top, name, data)
        acknowledged[name] += 1
        assert (top / name).read_bytes() == data, f"{name} does not show what was saved"
        count += 1
    return count


def keep_reading(top: Path, whole: list[str], listed: list[str], acknowledged: Versions, until: float) -> int:
    count = 0
    while time.monotonic() < until:
        before = dict(acknowledged)
        packed = contents((top / ".raw/game.afs").read_bytes())
        assert packed.keys() == before.keys()
        for name, data in packed.items():
            check(name, data, before[name])
        for name in whole:
            check(name, (top / name).read_bytes(), before[name])
        for name in listed:
            assert Path(name).name in os.listdir((top / name).parent)
        count += 1
    return count


def soak(binding: str, seconds: float) -> str:
    with tempfile.TemporaryDirectory() as work:
        source, top = Path(work, "game.afs"), Path(work, "mount")
        source.write_bytes(game())
        os.environ.update(GDFS_BINDING=binding, XDG_STATE_HOME=work, XDG_CACHE_HOME=work)
        command = [*GDFS, "mount", "--foreground", source, top, "--mod", Path(work, "mod")]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon:
            try:
                while not os.path.ismount(top) and daemon.poll() is None:
                    time.sleep(0.05)
                summary = exercise(top, daemon.pid, seconds)
                eventually(lambda: not any(Path(work).glob("mod/.gdfs/local/old/*")))
            finally:
                daemon.terminate()
                log = Path(work, "gdfs/log/gdfs.log").read_text()
                assert "ERROR" not in log, log[log.index("ERROR") :][:20_000]
    return f"{binding}: {summary}"


def exercise(top: Path, pid: int, seconds: float) -> str:
    names = sorted(contents(game()))
    acknowledged = dict.fromkeys(names, 0)
    until, memory, files = time.monotonic() + seconds, [], []
    with ThreadPoolExecutor(len(WAYS) + READERS) as pool:
        *owned, untouched = (names[n :: len(WAYS) + 1] for n in range(len(WAYS) + 1))
        whole, listed = untouched + owned[-2], untouched + owned[-2] + owned[-1]
        savers = [
            pool.submit(keep_saving, top, ways, own, acknowledged, until)
            for ways, own in zip(WAYS, owned, strict=True)
        ]
        readers = [pool.submit(keep_reading, top, whole, listed, acknowledged, until) for _ in range(READERS)]
        while time.monotonic() < until:
            memory.append(
                int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20
            )
            files.append(len(os.listdir(f"/proc/{pid}/fd")))
            time.sleep(0.5)
    saves, reads = (sum(future.result() for future in futures) for futures in (savers, readers))
    first, second = max(memory[: len(memory) // 2]), max(memory[len(memory) // 2 :])
    summary = (
        f"{saves:,} saves ({savers[-1].result()} by `gdfs put`) and {reads:,} whole reads "
        f"in {seconds:.0f} s, all bytes right; at most {first} MiB in the first half, "
        f"{second} in the second; at most {max(files)} open files"
    )
    assert second - first <= MAX_GROWTH_MIB and max(files) <= MAX_OPEN_FILES, summary
    return summary


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as both:
        length = float(sys.argv[1]) if sys.argv[1:] else 600
        print(*both.map(soak, ["mfusepy", "fusepy"], [length] * 2), sep="\n")
