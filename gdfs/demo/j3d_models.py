"""A BDL, put together from joints and strips that are given in metres, as God Hand's are."""

from collections.abc import Sequence
from struct import pack
from typing import NamedTuple, TypeVar

from gdfs.demo import j3d_packers as j3d
from gdfs.demo.figure.packers import Strip, Vector, Vertex
from gdfs.demo.j3d_packers import NONE, Point, Shape, floats, section, shorts

T = TypeVar("T")
_Weights = tuple[tuple[int, int], ...]  # joints, each with its percentage

_MATRIX, _POSITION, _NORMAL, _UV, _END = 0, 9, 10, 13, 0xFF
_DOWN, _UP = (1, 0), (2, 0)


class Joint(NamedTuple):
    name: str
    parent: int | None
    place: Vector  # in the model


class Part(NamedTuple):
    """A shape, with its material and its texture, which have one name."""

    name: str
    texture: bytes  # a BTI
    strips: Sequence[Strip]  # of an even length; a vertex with no weights follows the first joint


def offset(joints: Sequence[Joint], joint: Joint) -> Point:
    """Return a joint's place from its parent's, in centimetres."""
    return _centimetres(joint.place, (0, 0, 0) if joint.parent is None else joints[joint.parent].place)


def bdl(joints: Sequence[Joint], parts: Sequence[Part]) -> bytes:
    arrays = _Arrays(joints)
    shapes = [
        Shape({_MATRIX: 1, _POSITION: 3, _NORMAL: 3, _UV: 3}, [arrays.group(strip) for strip in part.strips])
        for part in parts
    ]
    opening = pack(">HHII", 0, NONE, sum(len(shape.groups) for shape in shapes), len(arrays.positions))
    drawn = [node for n in range(len(parts)) for node in ((0x11, n), _DOWN, (0x12, n), _UP)]
    tree = [*_tree(joints, 0, drawn), (0, 0)]
    materials = {part.name: n for n, part in enumerate(parts)}
    textures = [(part.name, part.texture) for part in parts]
    sections = [
        section("INF1", opening, [b"".join(shorts(*node) for node in tree)]),
        *arrays.sections(),
        j3d.named_section("JNT1", {joint.name: j3d.joint(offset(joints, joint)) for joint in joints}),
        j3d.shp1(shapes),
        j3d.mat3(materials),
        j3d.mdl3(materials, textures),
        j3d.tex1(textures),
    ]
    return j3d.j3d("bdl4", sections)


class _Arrays:
    """The values that the strips name by number. No two matrices share a position or a normal."""

    def __init__(self, joints: Sequence[Joint]) -> None:
        self._joints = joints
        self._matrices: dict[_Weights, int] = {((n, 100),): n for n in range(len(joints))}
        self.positions: dict[tuple[int, bytes], int] = {}
        self._normals: dict[tuple[int, bytes], int] = {}
        self._uvs: dict[bytes, int] = {}

    def group(self, strip: Strip) -> tuple[list[int], bytes]:
        """Return a strip's matrices and its commands. Each pair is swapped, as front faces are clockwise."""
        slots: dict[int, int] = {}
        commands = pack(">BH", 0x98, len(strip))
        for n in range(len(strip)):
            matrix, *indexes = self._indexes(strip[n ^ 1])
            commands += pack(">B3H", 3 * _number(slots, matrix), *indexes)
        return list(slots), commands

    def _indexes(self, vertex: Vertex) -> tuple[int, int, int, int]:
        matrix = _number(self._matrices, tuple((vertex.weights or {0: 100}).items()))
        origin = self._joints[matrix].place if matrix < len(self._joints) else (0, 0, 0)
        return (
            matrix,
            _number(self.positions, (matrix, floats(*_centimetres(vertex.position, origin)))),
            _number(self._normals, (matrix, floats(*vertex.normal))),
            _number(self._uvs, floats(*vertex.uv)),
        )

    def sections(self) -> list[bytes]:
        """Return VTX1, EVP1 and DRW1."""
        counts = {_POSITION: 1, _NORMAL: 0, _UV: 1, _END: 1}
        formats = b"".join(pack(">3I4x", attribute, count, 4) for attribute, count in counts.items())
        positions, normals = (
            b"".join(value for _, value in keys) for keys in (self.positions, self._normals)
        )
        rigid = len(self._joints)
        envelopes = [{n: percent / 100 for n, percent in one} for one in list(self._matrices)[rigid:]]
        origins = (_centimetres((0, 0, 0), joint.place) for joint in self._joints)
        targets = shorts(*range(rigid), *range(len(envelopes)))
        return [
            section(
                "VTX1", b"", [formats, positions, normals, *[None] * 3, b"".join(self._uvs), *[None] * 7]
            ),
            j3d.evp1(envelopes, [(1, 0, 0, x, 0, 1, 0, y, 0, 0, 1, z) for x, y, z in origins]),
            section(
                "DRW1", shorts(len(self._matrices), NONE), [bytes(rigid) + b"\1" * len(envelopes), targets]
            ),
        ]


def _tree(
    joints: Sequence[Joint], index: int, drawn: Sequence[tuple[int, int]] = ()
) -> list[tuple[int, int]]:
    children = (n for n, joint in enumerate(joints) if joint.parent == index)
    below = [*drawn, *(node for child in children for node in _tree(joints, child))]
    return [(0x10, index), *([_DOWN, *below, _UP] if below else [])]


def _number(numbers: dict[T, int], value: T) -> int:
    return numbers.setdefault(value, len(numbers))


def _centimetres(place: Vector, origin: Vector) -> Point:
    x, y, z = (round(100 * (at - start), 3) for at, start in zip(place, origin, strict=True))
    return x, y, z
