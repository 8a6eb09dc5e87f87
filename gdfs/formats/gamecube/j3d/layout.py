"""New geometry laid out as sections. The tree, the joints' poses and the order of the shapes stay."""

from collections.abc import Mapping, Sequence
from struct import pack

import numpy as np

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.gamecube.j3d import hierarchy, shapes, skeleton
from gdfs.formats.gamecube.j3d.geometry import Geometry, Part
from gdfs.formats.gamecube.j3d.groups import groups_of
from gdfs.formats.gamecube.j3d.sections import ALIGNMENT, NONE, Table, new_section, shorts
from gdfs.formats.gamecube.j3d.shapes import BILLBOARDS, MANY_MATRICES, ONE_MATRIX, Group
from gdfs.formats.gamecube.j3d.vertices import (
    ARRAYS_AT,
    END,
    MATRIX,
    NORMAL,
    POSITION,
    Array,
    Bytes,
    name_of,
    vertex_section,
    width_of,
)
from gdfs.formats.layout import big_words
from gdfs.media.models.points import number_rows
from gdfs.media.models.scene import Floats, Integers
from gdfs.media.models.space import inverse

MAX_SLOTS = 10  # matrices in the graphics chip
MAX_VALUES = 0xFFFF  # in an array of VTX1, and entries in DRW1


def sections_of(geometry: Geometry, changed: Mapping[int, Part]) -> dict[str, Blob]:
    """Return the sections that hold the geometry, with other parts for some shapes."""
    return _Layout(geometry, changed).sections()


class _Layout:
    def __init__(self, geometry: Geometry, changed: Mapping[int, Part]) -> None:
        self._geometry, self._changed = geometry, changed
        self._parts = [changed.get(shape, part) for shape, part in enumerate(geometry.parts)]
        self._groups = [self._grouped(shape) for shape in range(len(self._parts))]
        self._used = [
            np.unique([vertex for group in groups for strip in group.strips for vertex in strip]).astype(int)
            for groups in self._groups
        ]
        self._indexes: list[dict[int, Integers]] = [{} for _ in self._parts]

    def sections(self) -> dict[str, Blob]:
        geometry, groups = self._geometry, [group for groups in self._groups for group in groups]
        order = geometry.bindings.in_order({binding for group in groups for binding in group.slots})
        envelopes = sum(geometry.bindings.all[binding].is_envelope for binding in order)
        self._check(len(order) + envelopes, MAX_VALUES, "matrices, two for each different set of weights")
        self._check(len(groups), shapes.LIMITS["matrix groups"], "groups of 10 sets of weights")
        self._check(
            sum(len(strip) for group in groups for strip in group.strips),
            shapes.LIMITS["vertices"],
            "vertices",
        )
        arrays = {key: self._array(key) for key in geometry.arrays.formats if key in ARRAYS_AT}
        counts = big_words([len(groups), len(arrays[POSITION].rows)])
        return {
            "INF1": geometry.sections["INF1"].data.overwrite({hierarchy.COUNTS_AT: counts}),
            "VTX1": vertex_section(arrays),
            "JNT1": self._joints(),
            "SHP1": self._shapes({binding: entry for entry, binding in enumerate(order)}),
            **geometry.bindings.sections(order),
        }

    def _check(self, count: int, limit: int, what: str) -> None:
        if count > limit:
            largest = max(self._changed, key=lambda shape: len(self._parts[shape].triangles))
            raise PackError(
                f"{self._geometry.label(largest)} takes the model to {count:,} {what}; the limit is {limit:,}"
            )

    def _grouped(self, shape: int) -> list[Group]:
        part, stored, label = self._parts[shape], self._geometry.shapes[shape], self._geometry.label(shape)
        if not stored.fields.keys() <= {MATRIX, *ARRAYS_AT} or (
            NORMAL in stored.fields and self._geometry.arrays.has_tangents
        ):
            raise PackError(f"{label} has texture matrices or tangents, which gdfs cannot write")
        if not len(part.triangles):
            return [Group({int(part.bindings[0]): 0}, [])]
        if stored.kind not in BILLBOARDS:
            return groups_of(part, MAX_SLOTS)
        bindings = part.bindings[part.triangles]
        if (bindings != bindings[:, :1]).any():
            raise PackError(f"{label} turns to face the camera, so the limit is one bone for each triangle")
        return groups_of(part, 1)

    def _array(self, attribute: int) -> Array:
        """Return an attribute's different values, and note where each vertex's is."""
        users = [shape for shape, part in enumerate(self._parts) if attribute in part.vertices]
        values, owners, ranks = [np.zeros((0, width_of(attribute)))], [np.zeros(0, int)], [np.zeros(0, int)]
        for shape in users:
            part, used = self._parts[shape], self._used[shape]
            values.append(part.vertices[attribute][used])
            # Skinning on the processor keeps one matrix for each position and each normal.
            owners.append(part.bindings[used] * (attribute in (POSITION, NORMAL)))
            ranks.append(part.indexes[attribute][used] if attribute in part.indexes else 0 * used + NONE)
        array = self._geometry.arrays.encoded(attribute, np.concatenate(values))
        in_order = np.argsort(np.concatenate(ranks), kind="stable")
        keys = np.hstack([array.rows, np.concatenate(owners).astype(">u4")[:, None].view(np.uint8)])
        firsts, numbers = number_rows(keys[in_order])
        self._check(len(firsts), MAX_VALUES, name_of(attribute))
        places = _places(np.concatenate(ranks)[in_order[firsts]], firsts)
        indexes = places[numbers][np.argsort(in_order)]
        ends = np.cumsum([len(self._used[shape]) for shape in users])
        for shape, own in zip(users, np.split(indexes, ends), strict=False):
            self._indexes[shape][attribute] = np.zeros(len(self._parts[shape].bindings), int)
            self._indexes[shape][attribute][self._used[shape]] = own
        return array._replace(rows=array.rows[in_order[firsts[np.argsort(places)]]])

    def _kind(self, shape: int) -> int:
        if (kind := self._geometry.shapes[shape].kind) in BILLBOARDS:
            return kind
        first, *others = {binding for group in self._groups[shape] for binding in group.slots}
        return MANY_MATRICES if others or self._geometry.bindings.all[first].is_envelope else ONE_MATRIX

    def _shapes(self, entries: Mapping[int, int]) -> Blob:
        records, groups, ranges, matrices, lists = (
            bytearray(),
            bytearray(),
            bytearray(),
            bytearray(),
            bytearray(),
        )
        descriptions: dict[bytes, int] = {}
        for shape, own in enumerate(self._groups):
            kind, attributes = self._kind(shape), sorted(self._indexes[shape])
            forms = [(MATRIX, shapes.DIRECT)] * (kind == MANY_MATRICES)
            forms += [(attribute, shapes.SHORT_INDEX) for attribute in attributes]
            description = b"".join(map(big_words, [*forms, (END, shapes.ABSENT)]))
            described_at = descriptions.setdefault(description, sum(map(len, descriptions)))
            self._check(described_at, NONE, "bytes of lists of attributes")
            first = len(groups) // shapes.GROUP.size
            records += shapes.SHAPE.pack(
                kind, 0xFF, len(own), described_at, first, first, NONE, self._bounds(shape)
            )
            indexes = (
                np.stack([self._indexes[shape][key] for key in attributes], 1).astype(">u2").view(np.uint8)
            )
            bindings = self._parts[shape].bindings.tolist() if kind == MANY_MATRICES else None
            for group in own:
                loaded = {slot: entries[binding] for binding, slot in group.slots.items()}
                table = [loaded.get(slot, min(loaded.values())) for slot in range(max(loaded) + 1)]
                table = table if kind == MANY_MATRICES else table[:1]
                commands = _display_list(group, indexes, bindings)
                groups += shapes.GROUP.pack(table[0], len(table), len(matrices) // 2)
                ranges += shapes.RANGE.pack(len(commands), len(lists))
                matrices += shorts(table)
                lists += commands
        self._check(len(lists), shapes.LIMITS["bytes of lists"], "bytes of display lists")
        section = self._geometry.sections["SHP1"]
        names = (
            section.data.slice(*section.names_extent(shapes.NAMES_AT)).read()
            if section.offset(shapes.NAMES_AT)
            else None
        )
        tables = [
            Table(bytes(records)),
            Table(shorts(range(len(self._parts)))),
            Table(names),
            Table(b"".join(descriptions)),
            Table(bytes(matrices)),
            Table(bytes(lists), ALIGNMENT),
            Table(bytes(groups)),
            Table(bytes(ranges)),
        ]
        return new_section("SHP1", len(self._parts), tables)

    def _bounds(self, shape: int) -> bytes:
        if shape not in self._changed:
            return self._geometry.shapes[shape].bounds
        return _bounds(self._parts[shape].vertices[POSITION][self._used[shape]])

    def _joints(self) -> Blob:
        """Return JNT1 with new boxes around the joints' own shapes, by which the game culls a room."""
        geometry, patches = self._geometry, {}
        section, owners = geometry.sections["JNT1"], geometry.hierarchy.owners
        records = section.remapping(skeleton.JOINTS_AT)
        for joint in {owners.get(shape) for shape in self._changed}:
            if joint is not None:
                own = [shape for shape, owner in owners.items() if owner == joint]
                points = np.concatenate(
                    [
                        geometry.at_rest(self._parts[shape].vertices)[POSITION][self._used[shape]]
                        for shape in own
                    ]
                )
                to_joint = inverse(geometry.skeleton.worlds[joint])
                at = (
                    section.offset(skeleton.JOINTS_AT)
                    + skeleton.JOINT.size * records[joint]
                    + skeleton.BOUNDS_AT
                )
                patches[at] = _bounds(points @ to_joint[:3, :3].T + to_joint[:3, 3])
        return section.data.overwrite(patches)


def _places(stored: Integers, ranks: Integers) -> Integers:
    """Return an index for each value: its stored one if that is free, or else a gap, by order of rank.

    If the indexes shifted, every display list would differ, and a shared mod would have to hold them all.
    """
    count, by_rank = len(stored), np.argsort(ranks)
    wanted, firsts = np.unique(stored[by_rank], return_index=True)
    places = np.full(count, -1)
    places[by_rank[firsts[wanted < count]]] = wanted[wanted < count]
    places[by_rank[places[by_rank] < 0]] = np.setdiff1d(np.arange(count), wanted)
    return places


def _display_list(group: Group, indexes: Bytes, bindings: Sequence[int] | None) -> bytes:
    """Return a group's strips as commands. With `bindings`, each vertex names its matrix's first row."""
    commands = bytearray()
    for strip in group.strips:
        rows = indexes[strip]
        if bindings is not None:
            slots = np.array([3 * group.slots[bindings[vertex]] for vertex in strip], np.uint8)
            rows = np.hstack([slots[:, None], rows])
        commands += pack(">BH", shapes.STRIP, len(strip)) + rows.tobytes()
    return bytes(commands + bytes(-len(commands) % ALIGNMENT)) or bytes(ALIGNMENT)


def _bounds(points: Floats) -> bytes:
    """Return the radius from the origin, and then the box's least and greatest corners."""
    points = points if len(points) else np.zeros((1, 3))
    return (
        np.array([np.linalg.norm(points, axis=1).max(), *points.min(0), *points.max(0)])
        .astype(">f4")
        .tobytes()
    )
