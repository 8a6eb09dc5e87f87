"""The tables of an MD or SCR: a header, a mesh of bones and buffers for each node, the nodes' records."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from struct import Struct
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.formats.layout import align, little_words

HEADER = Struct("<4sII4xI")  # magic, version, number of nodes, the first node's offset
NODES_AT = 16
# The mesh's offset from here; an address that falls as this record moves on; name; scale, rotation and
# translation; flags.
RECORD = Struct("<iI8s9fI56s")
MESH = Struct("<4sIHH18sH")  # magic, bones' offset, bones, buffers; 0 at the end in a room
BONE = Struct("<3f2xh")  # offset from its parent, parent
BUFFER = Struct("<5IHH8x")  # each array's offset, vertices, texture
ARRAYS = ("position", "normal", "uv", "colour", "weight")

MAGIC, VERSION = b"scr\0", 3
STARTS_HIDDEN = 0x10
BUFFER_MULTIPLE = 128

MAX_NODES = 4096
MAX_BONES = 128
MAX_BUFFERS = 1 << 14  # over all nodes, as is the next
MAX_VERTICES = 1 << 20


class Bone(NamedTuple):
    offset: Sequence[float]
    parent: int  # -1 for none


class Buffer(NamedTuple):
    at: int
    size: int  # without padding
    arrays: Mapping[str, int]  # the offset of each that it has
    vertices: int
    texture_field: int

    @property
    def texture(self) -> int:
        return self.texture_field & 0xFF


class Node(NamedTuple):
    number: int
    at: int
    name: bytes
    scale: Sequence[float]
    rotation: Sequence[float]
    translation: Sequence[float]
    mesh_at: int
    is_room: bool  # its positions are in whole centimetres
    buffers: Sequence[Buffer]

    @property
    def label(self) -> str:
        return f"{self.number:03}_{self.plain_name}"

    @property
    def plain_name(self) -> str:
        return plain_name(self.name.decode("latin-1"))

    @property
    def is_skinned(self) -> bool:
        return not self.is_room and any("weight" in buffer.arrays for buffer in self.buffers)


class NewNode(NamedTuple):
    name: bytes
    translation: Sequence[float]
    buffers: Sequence[bytes]


def plain_name(name: str) -> str:
    """Return the name with an underscore for each character but ASCII letters, digits and hyphens."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def bone_name(number: int) -> str:
    return f"bone{number:02}"


def number_in(name: str, prefix: str) -> int | None:
    """Return the number in a name such as `bone07` or `tex003.001`."""
    match = re.fullmatch(rf"(?:.*[\W_])?{prefix}([0-9]{{1,6}})(\.[0-9]+)*", name, re.IGNORECASE)
    return int(match[1]) if match else None


def is_model(data: Blob) -> bool:
    """Return whether the header is a model's. Nothing else is read."""
    head = data.read(0, HEADER.size)
    if len(head) < HEADER.size:
        return False
    magic, version, count, first = HEADER.unpack(head)
    is_sound = 0 < count <= MAX_NODES and NODES_AT + 4 * count <= first <= data.size - RECORD.size
    return bool(is_sound and magic == MAGIC and version == VERSION)


class Tables:
    """A model's nodes, bones and buffers. No vertex is read, but all are then known to decode."""

    def __init__(self, data: Blob) -> None:
        self.data = data
        self._buffers = self._vertices = 0
        offsets = data.words(NODES_AT, data.unpack(HEADER)[2])
        self.nodes = [self._node(number, at) for number, at in enumerate(offsets)]
        self.bones = self._bones(self.nodes[0].mesh_at)  # every mesh has a copy, but the game reads this one
        self.is_room = self.nodes[0].is_room
        self.is_skinned = any(node.is_skinned for node in self.nodes)
        self.textures = list(dict.fromkeys(buffer.texture for node in self.nodes for buffer in node.buffers))

    def _node(self, number: int, at: int) -> Node:
        mesh_offset, _, name, *placement, _, _ = self.data.unpack(RECORD, at)
        mesh_at = at + mesh_offset
        magic, bones_at, bones, count, _, kind = self.data.unpack(MESH, mesh_at)
        if magic != b"mdb\0" or not 0 < bones <= MAX_BONES:
            raise Damaged(f"node {number} has no mesh, no bone, or more than the limit of {MAX_BONES} bones")
        self.data.slice(mesh_at + bones_at, mesh_at + bones_at + bones * BONE.size)
        offsets = self.data.words(mesh_at + MESH.size, count)
        buffers = [self._buffer(mesh_at + offset, is_room=not kind) for offset in offsets]
        scale, rotation, translation = placement[:3], placement[3:6], placement[6:]
        return Node(
            number, at, name.split(b"\0")[0], scale, rotation, translation, mesh_at, not kind, buffers
        )

    def _buffer(self, at: int, is_room: bool) -> Buffer:
        *offsets, vertices, texture = self.data.unpack(BUFFER, at)
        self._buffers += 1
        self._vertices += vertices
        if self._buffers > MAX_BUFFERS or self._vertices > MAX_VERTICES:
            raise Damaged(f"it is past the limit of {MAX_BUFFERS:,} buffers or {MAX_VERTICES:,} vertices")
        arrays, size = {}, BUFFER.size
        for name, offset, width in zip(ARRAYS, offsets, (8 if is_room else 16, 4, 4, 4, 8), strict=True):
            if offset:
                arrays[name] = offset
                size = max(size, offset + width * vertices)
        if "position" not in arrays or min(arrays.values()) < BUFFER.size or at + size > self.data.size:
            raise Damaged(f"the buffer at byte {at} has no positions, or an array that is out of place")
        return Buffer(at, size, arrays, vertices, texture)

    def _bones(self, mesh_at: int) -> list[Bone]:
        bones = [Bone(offset, parent) for *offset, parent in BONE.iter_unpack(self.bone_table(mesh_at))]
        if not all(-1 <= bone.parent < number for number, bone in enumerate(bones)):
            raise Damaged("a bone comes before its parent")
        return bones

    def bone_table(self, mesh_at: int) -> bytes:
        _, bones_at, bones, *_ = self.data.unpack(MESH, mesh_at)
        return self.data.read(mesh_at + bones_at, bones * BONE.size)


class Rebuilder:
    """A writer of the model with other buffers. It keeps each part's bytes of unknown meaning."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self._data = tables, tables.data
        starts = {
            at for node in tables.nodes for at in (node.at, node.mesh_at, *(b.at for b in node.buffers))
        }
        self._starts = [*sorted(starts), tables.data.size]

    def stored(self, buffer: Buffer) -> bytes:
        """Return a buffer's bytes, with the padding that it has."""
        room = self._starts[bisect_right(self._starts, buffer.at)] - buffer.at
        return self._data.read(buffer.at, max(buffer.size, min(room, align(buffer.size, BUFFER_MULTIPLE))))

    def rebuild(self, changed: Mapping[int, Sequence[bytes]], added: Sequence[NewNode]) -> bytes:
        """Return the model with other buffers for some nodes, by number, and with more nodes."""
        nodes = self._tables.nodes
        meshes: dict[object, bytes] = {}
        keys = []
        for node in nodes:
            keys.append(
                (node.mesh_at, node.number if node.number in changed else None)
            )  # sharers go on sharing
            meshes[keys[-1]] = self._mesh(node, changed.get(node.number) or [*map(self.stored, node.buffers)])
        for number, new in enumerate(added, len(nodes)):
            keys.append((0, number))
            meshes[keys[-1]] = self._mesh(nodes[0], new.buffers)

        *starts, records_at = accumulate(
            map(len, meshes.values()), initial=align(NODES_AT + 4 * len(keys), 16)
        )
        mesh_at = dict(zip(meshes, starts, strict=True))
        offsets = range(records_at, records_at + RECORD.size * len(keys), RECORD.size)
        sources = [(node.at, self._data.read(node.at, RECORD.size)) for node in nodes]
        sources += [(nodes[0].at, self._new_record(new)) for new in added]
        records = [
            little_words([(mesh_at[key] - at) % 2**32, (RECORD.unpack(record)[1] + was_at - at) % 2**32])
            + record[8:]
            for key, at, (was_at, record) in zip(keys, offsets, sources, strict=True)
        ]
        header = self._data.read(0, 8) + little_words([len(keys)]) + self._data.read(12, 4)
        whole = b"".join(
            [pad(header + little_words(offsets), 16), *meshes.values(), *records, self._trailer()]
        )
        return pad(whole, 16 if self._data.size % 64 else 64)

    def _mesh(self, like: Node, buffers: Sequence[bytes]) -> bytes:
        magic, _, count, _, *rest = self._data.unpack(MESH, like.mesh_at)
        bones_at, bones = MESH.size + align(4 * len(buffers), 16), self._tables.bone_table(like.mesh_at)
        padded = [pad(buffer, 16) for buffer in buffers]
        *offsets, _ = accumulate(map(len, padded), initial=bones_at + len(bones))
        header = MESH.pack(magic, bones_at, count, len(buffers), *rest)
        return b"".join([pad(header + little_words(offsets), 16), bones, *padded])

    def _new_record(self, new: NewNode) -> bytes:
        _, address, *_, flags, rest = self._data.unpack(RECORD, self._tables.nodes[0].at)
        return RECORD.pack(
            0, address, new.name, 1, 1, 1, 0, 0, 0, *new.translation, flags & ~STARTS_HIDDEN, rest
        )

    def _trailer(self) -> bytes:
        nodes = self._tables.nodes
        ends = [node.at + RECORD.size for node in nodes] + [b.at + b.size for n in nodes for b in n.buffers]
        return self._data.read(max(ends)).rstrip(b"\0")


def pad(data: bytes, multiple: int) -> bytes:
    return data + bytes(-len(data) % multiple)
