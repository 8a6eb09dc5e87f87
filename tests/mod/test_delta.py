import json
from random import Random

import pytest

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.demo import gamecube_packers as cube
from gdfs.mod import delta
from gdfs.mod.delta import Delta, Range, Window
from tests.support import opened, sha256

OWN, OTHER = Random(1).randbytes(5000), Random(2).randbytes(3000)
FILES = {"own": OWN, "other": OTHER}
NEW = OWN[:2000] + b"changed" + OTHER + OWN[2000:]


def delta_of(new):
    ranges = [Range(("a.arc", name), 0, len(data)) for name, data in FILES.items()]
    frame = Blob.of(delta.packed(new, list(map(Blob.of, FILES.values()))))
    return Delta(len(new), sha256(new), [Window(ranges, frame)]).stored().read()


def resolved(file, files=FILES):
    return delta.resolve(Blob.of(file), opened(cube.rarc({"a.arc": cube.rarc(files)}))).read()


def with_header(**fields):
    line, _, frames = delta_of(NEW).partition(b"\n")
    return json.dumps(json.loads(line) | fields).encode() + b"\n" + frames


def test_a_delta_holds_only_what_is_new():
    file = delta_of(NEW)
    assert resolved(file) == NEW and len(file) < 250


def test_a_delta_laid_out_by_hand():
    """The frame is one raw block of five bytes, as RFC 8878 lays it out."""
    frame = bytes.fromhex("28b52ffd 20 05 290000") + b"hello"
    header = {"size": 5, "sha256": sha256(b"hello"), "windows": [[len(frame), [["a.arc/own", 10, 20]]]]}
    assert resolved(json.dumps(header).encode() + b"\n" + frame) == b"hello"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"size": 1 << 40}, "the limit is"),
        ({"size": 1 << 30}, "do not fit its size"),
        ({"size": len(NEW) - 1}, "does not unpack"),
        ({"size": len(NEW) + 1}, "does not unpack"),
        ({"size": -1}, "no delta"),
        ({"size": 1.5}, "no delta"),
        ({"sha256": "0" * 64}, "wrong hash"),
        ({"windows": [[1 << 20, []]]}, "cut off"),
        ({"windows": [[9, [["a.arc/own", 0, 1]] * 1025]]}, "do not fit"),
        ({"windows": [[9, [["a.arc/own", 0, 61 << 20]]]]}, "do not fit"),
        ({"compression": "00" * 16, "padded": False}, "no delta"),
        ({"compression": b"Yaz0".hex(), "padded": False}, "no delta"),
        ({"windows": [[9, [["a.arc/own", 4999, 2]]]]}, "lacks what it copies from a.arc/own"),
        ({"windows": [[9, [["../../etc", 0, 1]]]]}, "lacks what it copies"),
    ],
)
def test_a_bad_header(fields, cause):
    with pytest.raises(Damaged, match=cause):
        resolved(with_header(**fields))


@pytest.mark.parametrize("magic", [b"Yaz0", b"Yay0"])
def test_a_result_can_be_compressed(magic):
    stored = resolved(with_header(compression=(magic + bytes(12)).hex(), padded=True))
    assert stored[:4] == magic and len(stored) % 32 == 0 and opened(stored).data.read() == NEW


def test_another_release_is_noticed():
    with pytest.raises(Damaged, match="another release"):
        resolved(delta_of(NEW), FILES | {"other": bytes(3000)})


def test_damage_gives_a_message_or_the_right_bytes():
    sound, random, refused = delta_of(NEW), Random(3), 0
    for _ in range(500):
        data = bytearray(sound)
        data[random.randrange(len(data))] = random.randrange(256)
        try:
            assert resolved(data[: random.choice([None, None, random.randrange(len(data))])]) == NEW
        except Damaged:
            refused += 1
    assert refused > 400
