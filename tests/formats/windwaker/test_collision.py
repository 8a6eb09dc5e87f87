from random import Random
from struct import pack

import numpy as np
import pytest

from gdfs.core.errors import Unreadable
from gdfs.formats.windwaker.collision import Collision
from tests.formats import specimens
from tests.formats.gamecube.j3d.support import Glb, faces
from tests.media.gltf_validator import validate
from tests.small_games import loose
from tests.support import PROJECT, faults, opened

ISLAND = loose("island.dzb")
CORNERS = [(0, 0, 0), (0, 0, 100), (100, 0, 0), (0, 80, 0)]
# Three groups, the second of them empty, and a property with every field that is shown.
LITERAL = b"".join(
    [
        pack(">13I", 4, 0x34, 3, 0x64, 0, 0, 0, 0, 3, 0x84, 2, 0x120, 0),
        pack(">12f", *np.ravel(CORNERS)),
        bytes.fromhex("0000 0001 0002 0000 0002  0000 0002 0003 0001 0002  0000 0003 0001 0000 0000  ffff"),
        pack(">I48xI48xI48x", 0, 0x140, 0x140),
        bytes.fromhex("07ffe0ff 000000ff ffffff00 00000000  fff8bfff fff3f4ff ffffff00 00000000"),
        "床\0".encode("cp932"),
    ]
)


def is_collision(data):
    return isinstance(opened(data).identity.format, Collision)


def test_a_mesh_for_each_group_and_a_material_for_each_kind_of_ground():
    glb = Glb(LITERAL)
    assert glb.names("meshes") == ["000_group", "002_床"]
    assert glb.names("materials") == [
        "surface00_wall00",
        "surface19_wall04_exit05_x777777774dyp777774aaaaaaaa",
    ]
    assert [part["material"] for part in glb.primitives()] == [0, 0, 1]
    assert faces(glb.corners()) == faces(np.array(CORNERS)[[(0, 1, 2), (0, 2, 3), (0, 3, 1)],])


def test_a_triangle_that_names_what_is_missing_is_unreadable():
    with pytest.raises(Unreadable, match="triangle 1 names"):
        Glb(LITERAL[:0x6E] + b"\0\4" + LITERAL[0x70:])


def test_no_other_format_takes_collision_of_any_size():
    """Its counts are where other formats have theirs."""
    random = Random(1)
    for vertices in [*range(3, 300), *range(512, 0x10001, 1024), 0xFFFF, 0x10000]:
        counts = [vertices, *(random.choice([1, 2, 32, 256, random.randrange(1, 900)]) for _ in range(5))]
        starts, body = {}, b""
        for table in random.choice([(0, 1, 2, 3, 4, 5), (0, 1, 3, 5, 2, 4)]):
            starts[table] = 0x34 + len(body)
            body += bytes(counts[table] * (12, 10, 2, 0x14, 0x34, 16)[table])
            body += bytes(-len(body) % 4)
        data = b"".join(pack(">II", counts[table], starts[table]) for table in range(6)) + bytes(4) + body
        assert is_collision(data), counts
        assert faults(data) == {}


def test_no_ordinary_file_is_taken_for_collision():
    random = Random(1)
    small_numbers = [
        pack(">64I", *random.choices([0, 0, 1, 3, 0x34, 64, 128, 200], k=64)) for _ in range(3000)
    ]
    sources = [path.read_bytes() for path in (PROJECT / "docs").rglob("*") if path.is_file()]
    others = [*specimens.containers().values(), *specimens.pictures().values(), *map(bytes, range(80))]
    assert not any(map(is_collision, small_numbers + sources + others))


@pytest.mark.parametrize(
    ("at", "word"), [(0, 5), (4, 0x30), (8, 0), (0x24, 0x1000), (0x30, 1), (0x64, 4), (0x68, 0x20002)]
)
def test_tables_that_do_not_fit_together_are_no_collision_and_no_fault(at, word):
    data = LITERAL[:at] + pack(">I", word) + LITERAL[at + 4 :]
    assert not is_collision(data)
    assert faults(data) == {}


def test_the_demos_ground_faces_up():
    a, b, c = Glb(ISLAND).corners().swapaxes(0, 1)
    assert (np.cross(b - a, c - a)[:, 1] > 0).all()


@pytest.mark.heavy
@pytest.mark.parametrize("data", [LITERAL, ISLAND], ids=["literal", "demo"])
def test_the_validator_finds_nothing(data):
    assert validate(Glb(data).bytes)["issues"]["numWarnings"] == 0
