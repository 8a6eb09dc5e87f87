"""Soak a writable mount on each binding, checking every byte, the memory and the count of open files."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from random import Random
from struct import Struct

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from tests.support import contents

STAMP = Struct("<4sII")  # magic, version, size
SAVERS, READERS = 3, 3
MAX_GROWTH_MIB, MAX_OPEN_FILES = 20, 150
Versions = dict[str, int]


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


def keep_saving(top: Path, own: list[str], acknowledged: Versions, until: float) -> int:
    random, count = Random(own[0]), 0
    while time.monotonic() < until:
        name = random.choice(own)
        path, data = top / name, version_of(name, acknowledged[name] + 1)
        way = random.choice(["in place", "by rename", "delete, then create"])
        if way == "by rename":
            Path(f"{path}.tmp").write_bytes(data)
            Path(f"{path}.tmp").replace(path)
        else:
            if way != "in place":
                path.unlink()
            path.write_bytes(data)
        acknowledged[name] += 1
        assert path.read_bytes() == data, f"{name} does not show what was saved"
        count += 1
    return count


def keep_reading(top: Path, untouched: list[str], acknowledged: Versions, until: float) -> int:
    count = 0
    while time.monotonic() < until:
        before = dict(acknowledged)
        packed = contents((top / ".raw/game.afs").read_bytes())
        assert packed.keys() == before.keys()
        for name, data in packed.items():
            check(name, data, before[name])
        for name in untouched:
            check(name, (top / name).read_bytes(), 0)
            assert Path(name).name in os.listdir((top / name).parent)
        count += 1
    return count


def soak(binding: str, seconds: float) -> str:
    with tempfile.TemporaryDirectory() as work:
        source, top = Path(work, "game.afs"), Path(work, "mount")
        source.write_bytes(game())
        environment = os.environ | {"GDFS_BINDING": binding, "XDG_STATE_HOME": work}
        command = ["gdfs", "mount", "--foreground", source, top, "--mod", Path(work, "mod")]
        with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as daemon:
            try:
                while not os.path.ismount(top) and daemon.poll() is None:
                    time.sleep(0.05)
                summary = exercise(top, daemon.pid, seconds)
            finally:
                daemon.terminate()
                log = Path(work, "gdfs/log/gdfs.log").read_text()
                assert "ERROR" not in log, log[log.index("ERROR") :][:2000]
    return f"{binding}: {summary}"


def exercise(top: Path, pid: int, seconds: float) -> str:
    names = sorted(contents(game()))
    acknowledged = dict.fromkeys(names, 0)
    until, memory, files = time.monotonic() + seconds, [], []
    with ThreadPoolExecutor(SAVERS + READERS) as pool:
        *owned, untouched = (names[n :: SAVERS + 1] for n in range(SAVERS + 1))
        savers = [pool.submit(keep_saving, top, own, acknowledged, until) for own in owned]
        readers = [pool.submit(keep_reading, top, untouched, acknowledged, until) for _ in range(READERS)]
        while time.monotonic() < until:
            memory.append(
                int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20
            )
            files.append(len(os.listdir(f"/proc/{pid}/fd")))
            time.sleep(0.5)
    saves, reads = (sum(future.result() for future in futures) for futures in (savers, readers))
    first, second = max(memory[: len(memory) // 2]), max(memory[len(memory) // 2 :])
    summary = (
        f"{saves:,} saves and {reads:,} whole reads in {seconds:.0f} s, all bytes right; "
        f"at most {first} MiB in the first half, {second} in the second; at most {max(files)} open files"
    )
    assert second - first <= MAX_GROWTH_MIB and max(files) <= MAX_OPEN_FILES, summary
    return summary


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as both:
        length = float(sys.argv[1]) if sys.argv[1:] else 600
        print(*both.map(soak, ["mfusepy", "fusepy"], [length] * 2), sep="\n")
