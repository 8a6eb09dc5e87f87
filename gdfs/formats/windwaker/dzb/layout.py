"""A DZB's content, read from its tables and laid out as new ones."""

from collections.abc import Sequence
from itertools import accumulate
from struct import Struct, pack
from typing import NamedTuple

import numpy as np

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.formats.windwaker.dzb.grounds import PROPERTY_SIZE, Ground
from gdfs.formats.windwaker.dzb.groups import GROUP, MAX_NAME, Group, Groups
from gdfs.formats.windwaker.dzb.header import HEADER, NONE, RECORD_SIZES, read_tables
from gdfs.media.models.points import is_collapsed
from gdfs.media.models.scene import Floats, Integers

NODE = Struct(">10H")  # flags, parent, and eight children; a leaf's first is its block
BRANCH, LEAF = 0x100, 0x101
BLOCK_TRIANGLES = 8
ALIGNMENT = 32


class Owner(NamedTuple):
    """What the triangles of one primitive share."""

    group: int
    ground: Ground


class Content(NamedTuple):
    vertices: Floats
    triangles: Integers  # counter-clockwise
    owners: Sequence[Owner]  # of each triangle
    groups: Groups


def read_content(data: Blob) -> Content:
    """Return the content, less the triangles that have a vertex twice and so cannot be touched."""
    tables = read_tables(data)
    vertices = np.frombuffer(tables.vertices.read(data), ">f4").reshape(-1, 3).astype(float)
    records = np.frombuffer(tables.triangles.read(data), ">u2").reshape(-1, 5).astype(int)
    counts = [tables.vertices.length] * 3 + [tables.properties.length, tables.groups.length]
    if (is_wrong := (records >= counts).any(axis=1)).any():
        raise Damaged(f"triangle {is_wrong.argmax()} names a vertex, property or group that is missing")
    groups = Groups(
        Group(data.read(at, MAX_NAME).partition(b"\0")[0] if at else b"", *fields)
        for at, *fields in GROUP.iter_unpack(tables.groups.read(data))
    )
    properties = np.frombuffer(tables.properties.read(data), f"V{PROPERTY_SIZE}").tolist()
    codes = [int.from_bytes(stored, "big") for stored in properties]
    vertices[~np.isfinite(vertices)] = 0
    places = np.unique(vertices, axis=0, return_inverse=True)[1].ravel()
    records = records[~is_collapsed(places[records[:, :3]])]
    owners = [
        Owner(group, Ground(codes[kind], groups.medium(group))) for kind, group in records[:, 3:].tolist()
    ]
    return Content(vertices, records[:, :3], owners, groups)


def with_moved_vertices(data: Blob, numbers: Integers, positions: Floats) -> Blob:
    """Return the file with only these vertices changed. The game works out every bound by itself."""
    table = read_tables(data).vertices
    vertices = np.frombuffer(table.read(data), ">f4").reshape(-1, 3).copy()
    vertices[numbers] = positions
    return data.overwrite({table.start: vertices.tobytes()})


def laid_out(content: Content) -> Blob:
    """Return a new file, with a tree of nodes for each group that has triangles."""
    codes = {code: n for n, code in enumerate(dict.fromkeys(owner.ground.code for owner in content.owners))}
    records = np.hstack(
        [content.triangles, [(codes[ground.code], group) for group, ground in content.owners]]
    )
    tree, groups = _Tree(content.vertices[content.triangles].mean(1)), content.groups.all
    by_group = np.argsort(records[:, 4], kind="stable")
    members = np.split(by_group, np.searchsorted(records[by_group, 4], range(1, len(groups))))
    groups = [
        group._replace(first_vertex=content.triangles[own].min(), root_node=tree.add(own, NONE))
        if len(own)
        else group._replace(first_vertex=0, root_node=NONE)
        for group, own in zip(groups, members, strict=True)
    ]
    tables = [
        content.vertices.astype(">f4").tobytes(),
        records[tree.order].astype(">u2").tobytes(),
        pack(f">{len(tree.blocks)}H", *tree.blocks),
        b"".join(tree.nodes),
        bytes(GROUP.size * len(groups)),
        b"".join(code.to_bytes(PROPERTY_SIZE, "big") for code in codes),
    ]
    counts = [len(table) // size for table, size in zip(tables, RECORD_SIZES, strict=True)]
    tables = [table + bytes(-len(table) % 4) for table in tables]
    *starts, names_at = accumulate(map(len, tables), initial=HEADER.size)
    names = [group.name + b"\0" for group in groups]
    offsets = accumulate(map(len, names), initial=names_at)
    tables[4] = b"".join(GROUP.pack(at, *group[1:]) for at, group in zip(offsets, groups, strict=False))
    header = HEADER.pack(*(word for pair in zip(counts, starts, strict=True) for word in pair))
    return Blob.of(b"".join([header, *tables, *names])).padded(ALIGNMENT)


class _Tree:
    """Nodes of up to eight children. A leaf has a block: a run of the triangles, once they are in `order`."""

    def __init__(self, centres: Floats) -> None:
        self._centres = centres
        self.nodes: list[bytes] = []
        self.blocks: list[int] = []  # where each starts
        self.order: list[int] = []

    def add(self, triangles: Integers, parent: int) -> int:
        """Add a node with these triangles below it, and return its number."""
        number = len(self.nodes)
        self.nodes.append(b"")
        if len(triangles) <= BLOCK_TRIANGLES:
            flags, children = LEAF, [len(self.blocks)]
            self.blocks.append(len(self.order))
            self.order += sorted(triangles.tolist())
        else:
            parts = [triangles]
            for _ in range(3):
                parts = [half for part in parts for half in self._halves(part)]
            flags, children = BRANCH, [self.add(part, number) for part in parts]
        self.nodes[number] = NODE.pack(flags, parent, *children, *[NONE] * (8 - len(children)))
        return number

    def _halves(self, triangles: Integers) -> list[Integers]:
        """Return the triangles cut in two across their longest side, unless a block can hold them."""
        if len(triangles) <= BLOCK_TRIANGLES:
            return [triangles]
        centres = self._centres[triangles]
        along = centres[:, np.ptp(centres, axis=0).argmax()]
        return np.array_split(triangles[np.argsort(along, kind="stable")], 2)
