"""Wind Waker's models and collision, written from nothing."""

from collections.abc import Collection, Mapping, Sequence
from struct import pack
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.demo.ps2_packers import pad
from gdfs.formats.gamecube.bti import Bti
from gdfs.formats.layout import big_words

Point = tuple[float, float, float]
NONE = 0xFFFF


def shorts(*values: int) -> bytes:
    return pack(f">{len(values)}H", *values)


def floats(*values: float) -> bytes:
    return pack(f">{len(values)}f", *values)


def j3d(kind: str, sections: Sequence[bytes]) -> bytes:
    body = b"".join(sections)
    return pack(">4s4sII", b"J3D2", kind.encode(), 32 + len(body), len(sections)) + b"\xff" * 16 + body


def section(tag: str, opening: bytes, tables: Sequence[bytes | None]) -> bytes:
    """Return a section. `opening` comes between the size and the tables' offsets."""
    start = len(pad(bytes(8 + len(opening) + 4 * len(tables)), 32))
    body, offsets = b"", []
    for table in tables:
        offsets.append(0 if table is None else start + len(body))
        body += pad(table or b"", 32)
    return pad(pack(">4sI", tag.encode(), start + len(body)) + opening + big_words(offsets), 32) + body


def name_table(names: Sequence[str]) -> bytes:
    table, strings = shorts(len(names), NONE), b""
    for name in names:
        encoded, hashed = name.encode("cp932"), 0
        for byte in encoded:
            hashed = (3 * hashed + byte) % 0x10000
        table += shorts(hashed, 4 + 4 * len(names) + len(strings))
        strings += encoded + b"\0"
    return table + strings


def named_section(tag: str, records: Mapping[str, bytes], more: Sequence[bytes | None] = ()) -> bytes:
    tables = [b"".join(records.values()), shorts(*range(len(records))), name_table(list(records)), *more]
    return section(tag, shorts(len(records), NONE), tables)


def tex1(textures: Sequence[tuple[str, bytes]]) -> bytes:
    """Return the TEX1 of (name, BTI) pairs. Equal BTIs share their data."""
    headers, body, starts = b"", b"", {}
    for index, (_, bti) in enumerate(textures):
        if bti not in starts:
            starts[bti] = len(body)
            body += pad(bti[32:], 32)
        moved_by = 32 * (len(textures) - index) + starts[bti] - 32
        own = Bti(Blob.of(bti)).header
        palette_at = own.palette_offset + moved_by if own.colours else 0
        headers += own._replace(palette_offset=palette_at, pixel_offset=own.pixel_offset + moved_by).pack()
    names = name_table([name for name, _ in textures])
    return section("TEX1", shorts(len(textures), NONE), [headers + body, names])


def mat3(materials: Mapping[str, int], tinted: Collection[str] = ()) -> bytes:
    """Return opaque, unlit materials that lay on one texture. Those that are `tinted` use vertex colours."""

    def record(number: int, name: str) -> bytes:
        indexes = bytearray(b"\xff" * 0x14C)
        indexes[:8] = 1, 0, 0, 0, 0, 0, 0, 0
        for at in 8, 0x0C, 0x0E, 0x28, 0xBC, 0xE4, 0x146, 0x148:
            indexes[at : at + 2] = shorts(0)
        indexes[0x84:0x86] = shorts(number)
        indexes[0x0C:0x0E] = shorts(name in tinted)
        return bytes(indexes)

    tables = {
        0x1C: big_words([2]),
        0x20: b"\xff" * 4,
        0x24: b"\1",
        0x28: bytes([0, 0, 0, 0, 2, 0, 0xFF, 0xFF, 0, 1, 0, 0, 2, 0, 0xFF, 0xFF]),
        0x34: b"\1",
        0x38: bytes([1, 4, 60, 0xFF]),
        0x48: shorts(*materials.values()),
        0x4C: bytes([0, 0, 4, 0xFF]),
        0x58: b"\1",
        0x5C: bytes([0xFF, 15, 15, 15, 8, 0, 0, 0, 1, 0, 7, 7, 7, 4, 0, 0, 0, 1, 0, 0xFF]),
        0x6C: bytes([7, 0, 0, 7, 0, 0xFF, 0xFF, 0xFF]),
        0x70: bytes([0, 1, 0, 3]),
    }
    records = {name: record(number, name) for number, name in enumerate(materials)}
    return named_section("MAT3", records, [tables.get(field) for field in range(0x18, 0x84, 4)])


def mdl3(materials: Mapping[str, int], textures: Sequence[tuple[str, bytes]]) -> bytes:
    """Return only the commands that give each material's texture, its size and the material's colour."""
    pairs, lists = b"", b""
    for number, index in enumerate(materials.values()):
        bti = textures[index][1]
        picture = Bti(Blob.of(bti))
        across, down = picture.width - 1, picture.height - 1
        loads = [
            (0x94, index),
            (0x88, bti[0] << 20 | down << 10 | across),
            (0x80, 0x190 | bti[7] << 2 | bti[6]),
        ]
        loads += [(0x84, 0)]
        if picture.colours:
            loads += [(0xFE, 0xFFFF00), (0x0F, 0), (0x64, 0), (0x65, 0x4380), (0xFE, 0xFFFF00), (0x0F, 0)]
            loads += [(0x98, bti[9] << 10 | 0x380)]
        loads += [(0x28, 0x73C0), (0xFE, 0x3FFFF), (0x30, across), (0x31, down)]
        commands = b"".join(pack(">BI", 0x61, register << 24 | value) for register, value in loads)
        commands = pad(commands + pack(">BHHI", 0x10, 0, 0x100C, 0xFFFFFFFF), 32)
        pairs += big_words([len(pad(bytes(8 * len(materials)), 32)) - 8 * number + len(lists), len(commands)])
        lists += commands
    count = len(materials)
    tables = [
        pad(pairs, 32) + lists,
        bytes(16 * count),
        bytes(8 * count),
        b"\1" * count,
        shorts(*range(count)),
    ]
    return section("MDL3", shorts(count, NONE), [*tables, name_table(list(materials))])


def joint(
    translation: Point,
    rotation: Sequence[int] = (0, 0, 0),
    scale: Point = (1, 1, 1),
    compensates: bool = False,
) -> bytes:
    return pack(">2x?x3f3h2x3f28x", compensates, *scale, *rotation, *translation)


def evp1(envelopes: Sequence[Mapping[int, float]], inverse_binds: Sequence[Sequence[float]]) -> bytes:
    tables = [
        bytes(map(len, envelopes)),
        b"".join(shorts(*envelope) for envelope in envelopes),
        b"".join(floats(*envelope.values()) for envelope in envelopes),
        b"".join(floats(*matrix) for matrix in inverse_binds),
    ]
    return section("EVP1", shorts(len(envelopes), NONE), tables)


class Shape(NamedTuple):
    attributes: Mapping[int, int]  # each with its form
    groups: Sequence[tuple[Sequence[int], bytes]]  # entries of DRW1, and a list
    kind: int = 3


def shp1(shapes: Sequence[Shape]) -> bytes:
    records = attributes = matrices = lists = groups = ranges = b""
    for shape in shapes:
        first = len(groups) // 8
        records += pack(">Bx4H30x", shape.kind, len(shape.groups), len(attributes), first, first)
        attributes += b"".join(map(big_words, [*shape.attributes.items(), (0xFF, 0)]))
        for entries, commands in shape.groups:
            groups += pack(">HHI", entries[0], len(entries), len(matrices) // 2)
            ranges += big_words([len(pad(commands, 32)), len(lists)])
            matrices += shorts(*entries)
            lists += pad(commands, 32)
    tables = [records, shorts(*range(len(shapes))), None, attributes, matrices, lists, groups, ranges]
    return section("SHP1", shorts(len(shapes), NONE), tables)


def dzb(groups: Mapping[str, Sequence[tuple[Sequence[Point], int]]], exits: Sequence[int]) -> bytes:
    """Return collision. A triangle is its corners and its property's number; a property is only its exit."""
    vertices: dict[Point, int] = {}
    triangles = blocks = nodes = b""
    for number, members in enumerate(groups.values()):
        blocks += shorts(len(triangles) // 10)
        nodes += shorts(0x101, NONE, number, *[NONE] * 7)
        for corners, kind in members:
            triangles += shorts(*(vertices.setdefault(at, len(vertices)) for at in corners), kind, number)
    properties = b"".join(big_words([0x07F800FF | exit << 13, 0xFF, 0xFFFFFF00, 0]) for exit in exits)
    tables = [
        b"".join(floats(*at) for at in vertices),
        *(pad(table, 4) for table in (triangles, blocks, nodes)),
    ]
    # The game walks one root, whose children say what is water. The triangles are in their children.
    root, land, last = len(groups), len(groups) + 1, len(groups) - 1
    links = {name: (land, n + 1 if n < last else NONE, NONE, NONE, 0, n) for n, name in enumerate(groups)}
    links |= {"room": (NONE, NONE, land, 0, 0, NONE), "land": (root, NONE, 0, NONE, 0, NONE)}
    name_at = 0x34 + sum(map(len, tables)) + 0x34 * len(links) + len(properties)
    records = strings = b""
    for name, own in links.items():
        records += big_words([name_at + len(strings)]) + floats(1, 1, 1) + bytes(20) + shorts(*own, 0, 0xFF)
        strings += name.encode("cp932") + b"\0"
    counts = len(vertices), len(triangles) // 10, len(groups), len(groups), len(links), len(exits)
    header, body = b"", b""
    for count, table in zip(counts, [*tables, records, properties], strict=True):
        header += big_words([count, 0x34 + len(body)])
        body += table
    return pad(header + bytes(4) + body + strings, 32)
