"""Soak a writable mount on each binding, checking every byte, the memory and the count of open files."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from random import Random
from struct import Struct
from threading import Event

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
    wanted = version_of(name, version)
    assert data[:size] == wanted and not any(data[size:]), (
        f"{name} has wrong bytes on {os.environ['GDFS_BINDING']}: {len(data):,} for the {len(wanted):,} of "
        f"version {version}, which {'starts' if wanted.startswith(data) else 'does not start'} with them"
    )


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


def ways_to_save(apart: ProcessPoolExecutor) -> list[list[Saver]]:
    """A saver for each. The last two never take a name away, and a rename never alters what is open."""

    def by_command_apart(top: Path, name: str, data: bytes) -> None:
        """A child of ours would close the files that other savers have half written, and so save them."""
        apart.submit(by_command, top, name, data).result()

    apart.submit(os.getpid).result()  # which starts it
    return [*[[in_place, delete_then_create, by_rename]] * 2, [by_rename], [by_command_apart]]


def keep_saving(top: Path, ways: list[Saver], own: list[str], acknowledged: Versions, stop: Event) -> int:
    random, count = Random(own[0]), 0
    while not stop.is_set():
        name = random.choice(own)
        data = version_of(name, acknowledged[name] + 1)
        random.choice(ways)(top, name, data)
        acknowledged[name] += 1
        assert (top / name).read_bytes() == data, f"{name} does not show what was saved"
        count += 1
    return count


def keep_reading(top: Path, whole: list[str], listed: list[str], acknowledged: Versions, stop: Event) -> int:
    count = 0
    while not stop.is_set():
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
        command.append("--allow-broken")  # its versions are random bytes, and no sound motions
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon:
            try:
                while not os.path.ismount(top) and daemon.poll() is None:
                    time.sleep(0.05)
                with ProcessPoolExecutor(1) as apart:
                    summary = exercise(top, daemon.pid, seconds, ways_to_save(apart))
                eventually(lambda: not any(Path(work).glob("mod/.gdfs/local/old/*")))
            finally:
                daemon.terminate()
                log = Path(work, "gdfs/log/gdfs.log").read_text()
                assert "ERROR" not in log, log[log.index("ERROR") :][:20_000]
    return f"{binding}: {summary}"


def exercise(top: Path, pid: int, seconds: float, all_ways: list[list[Saver]]) -> str:
    names = sorted(contents(game()))
    acknowledged = dict.fromkeys(names, 0)
    until, stop, memory, files = time.monotonic() + seconds, Event(), [], []
    with ThreadPoolExecutor(len(all_ways) + READERS) as pool, ExitStack() as ending:
        ending.callback(stop.set)
        *owned, untouched = (names[n :: len(all_ways) + 1] for n in range(len(all_ways) + 1))
        whole, listed = untouched + owned[-2], untouched + owned[-2] + owned[-1]
        savers = [
            pool.submit(keep_saving, top, ways, own, acknowledged, stop)
            for ways, own in zip(all_ways, owned, strict=True)
        ]
        readers = [pool.submit(keep_reading, top, whole, listed, acknowledged, stop) for _ in range(READERS)]
        while time.monotonic() < until and not any(future.done() for future in (*savers, *readers)):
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
