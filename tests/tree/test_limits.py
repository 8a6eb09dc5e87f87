"""Files that ask for too much, tried under a cap on memory and time."""

from struct import pack

import pytest

from gdfs.demo import gamecube_packers as cube
from gdfs.demo import ps2_packers as ps2
from gdfs.formats.layout import big_words, little_words
from tests.formats.gamecube.test_containers import DISC, RARC
from tests.formats.specimens import payload
from tests.support import GDFS, contents, run, write_files


def nested(depth, wrap):
    data = payload(64)
    for _ in range(depth):
        data = wrap(data)
    return data


def in_a_dat(data):
    return ps2.dat([("dat", data)])


def many_times_over(count):
    def wrap(data):
        start = 16 + 8 * count
        return (b"AFS\0" + little_words([count, *[start, len(data)] * count])).ljust(start, b"\0") + data

    return wrap


HOSTILE = {
    "deep nesting": (nested(33, in_a_dat), "limit of 32 levels"),
    "a huge count": (b"AFS\0\xff\xff\xff\x7f" + bytes(999), "does not fit"),
    "a RARC that loops": (RARC[:0x7C] + bytes(4) + RARC[0x80:], "loops"),
    "a disc that loops": (DISC[:0x2814] + big_words([1]) + DISC[0x2818:], "loops"),
    "overlap that multiplies bytes": (many_times_over(5000)(payload(1 << 20)), "overlap"),
    "overlap that multiplies the tree": (nested(25, many_times_over(3)), "overlap"),
    "a Yaz0 that claims too much": (
        b"Yaz0" + pack(">I8x", (256 << 20) + 1) + bytes(4 << 20),
        "limit is 256 MiB",
    ),
    "Yaz0 inside Yaz0": (
        cube.compressed(
            cube.rarc({"a": cube.compressed(cube.rarc({"b": cube.compressed(bytes(30 << 20))}))})
        ),
        "expands",
    ),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_quick_clear_refusal(tmp_path, name):
    data, cause = HOSTILE[name]
    write_files(tmp_path, {"hostile": data})
    capped = ["prlimit", f"--as={300 << 20}", "--cpu=10", *GDFS]
    result = run(*capped, "check", tmp_path, check=False)
    assert (result.returncode, result.stderr) == (1, "")
    assert cause in result.stdout
    assert run(*capped, "ls", "-lR", tmp_path).stdout.count("\n") < 1000


def test_nesting_up_to_the_limit_opens():
    assert list(contents(nested(32, in_a_dat))) == ["/".join(["000.dat"] * 32)]
