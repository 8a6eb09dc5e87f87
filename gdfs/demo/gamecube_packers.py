"""Wind Waker's formats, written from nothing."""

from collections.abc import Mapping, Sequence
from struct import pack
from typing import TypeAlias

from crunch64 import yaz0

from gdfs.demo.ps2_packers import pad
from gdfs.formats.gamecube.bti import ENCODINGS
from gdfs.formats.layout import align, big_words

Files: TypeAlias = Mapping[str, "bytes | Files"]

ACTOR_FIELDS = ["ARG", *(f"N_ITEM{n}" for n in range(16)), "percent", *(f"ITEM{n}" for n in range(8))]
IDLE_LOADER = pack(">16s3I4x", b"2003/03/24", 0x81200000, 32, 0) + b"no boot code".ljust(32)
IDLE_DOL = pack(">I140xI108x", 0x100, 0x100) + b"no game".ljust(0x100)


def compressed(data: bytes) -> bytes:
    return bytes(yaz0.compress(data))


def item_table(rows: Sequence[Sequence[int]]) -> bytes:
    return pack(">10sH4x", b"ITEM_TABLE", len(rows)) + b"".join(map(bytes, rows))


def actor_table(actors: Sequence[tuple[str, Sequence[int]]]) -> bytes:
    names = [*ACTOR_FIELDS, *(name for name, _ in actors)]
    cells = b"".join(bytes(row) for _, row in actors)
    actors_at, cells_at = 40 + 4 * len(ACTOR_FIELDS), 40 + 4 * len(names)
    strings, offsets = b"", []
    for name in names:
        offsets.append(cells_at + len(cells) + len(strings))
        strings += name.encode("cp932") + b"\0"
    chunks = b"ACFN", len(ACTOR_FIELDS), 40, b"ACNA", len(actors), actors_at, b"ACDS", len(cells), cells_at
    return pad(pack(">I4sII4sII4sII", 3, *chunks) + big_words(offsets) + cells + strings, 32)


def actor(
    name: str, params: int, position: tuple[float, float, float], heading: int = 0, spawn: int = 0
) -> bytes:
    return pack(">8sI3f4H", name.encode(), params, *position, 0, heading, spawn, 0xFFFF)


def chest(position: tuple[float, float, float], item: int) -> bytes:
    return pack(">8sI3f2HBBH", b"takara", 0xFF000080, *position, 0, 0x4000, item, 0xFF, 0xFFFF)


def stage(chunks: Mapping[str, Sequence[bytes]]) -> bytes:
    table, body = big_words([len(chunks)]), b""
    for tag, records in chunks.items():
        table += pack(">4sII", tag.encode(), len(records), 4 + 12 * len(chunks) + len(body))
        body = pad(body + b"".join(records), 4)
    return (table + body).ljust(align(len(table + body), 32), b"\xff")


def blank_bti(width: int, height: int, encoding: str, levels: int = 1) -> bytes:
    kind, layout = next(item for item in ENCODINGS.items() if item[1].name == encoding)
    pixels = sum(layout.size(max(1, width >> n), max(1, height >> n)) for n in range(levels))
    colours = min(layout.capacity, 256)
    header = pack(">BBHHBB", kind, 1, width, height, 1, 1)
    header += pack(">BBHI4x", bool(colours), 2 if colours else 0, colours, 32 + pixels if colours else 0)
    return header + pack(">BBxBB3xI", 1, 1, 8 * (levels - 1), levels, 32) + bytes(pixels + 2 * colours)


def banner(*languages: Sequence[bytes], pixels: bytes = bytes(6144)) -> bytes:
    """Return a BNR. Each language is its five texts."""
    texts = b"".join(pack("32s32s64s64s128s", *language) for language in languages)
    return (b"BNR1" if len(languages) == 1 else b"BNR2") + bytes(28) + pixels + texts


def dol(
    sections: Mapping[int, tuple[int, bytes]],
    entry: int = 0x80003100,
    bss: tuple[int, int] = (0x80500000, 0x100),
) -> bytes:
    """Return a DOL. `sections` has an address and bytes for each slot in use, in the file's order."""
    offsets, addresses, sizes = ([0] * 18 for _ in range(3))
    body = b""
    for slot, (address, data) in sections.items():
        offsets[slot], addresses[slot], sizes[slot] = 0x100 + len(body), address, len(data)
        body += pad(data, 32)
    return pack(">57I28x", *offsets, *addresses, *sizes, *bss, entry) + body


def rarc(files: Files) -> bytes:
    strings, data = bytearray(b".\0..\0"), bytearray()
    folders: list[tuple[str, Files, int]] = [("archive", files, 0xFFFFFFFF)]
    nodes: list[bytes] = []
    members: list[bytes] = []

    def stored(name: str) -> tuple[int, int]:
        """Add a name to the strings, and return its hash and its offset."""
        encoded, hashed = name.encode("cp932"), 0
        for byte in encoded:
            hashed = (3 * hashed + byte) % 0x10000
        strings.extend(encoded + b"\0")
        return hashed, len(strings) - len(encoded) - 1

    for index, (name, children, parent) in enumerate(folders):  # which grows as it goes
        hashed, name_at = stored(name)
        kind = name.upper().encode("cp932").ljust(4) if index else b"ROOT"
        nodes.append(pack(">4sIHHI", kind, name_at, hashed, len(children) + 2, len(members)))
        for child, content in children.items():
            hashed, name_at = stored(child)
            if isinstance(content, bytes):
                flags = 0x95 if content.startswith(b"Yaz0") else 0x11
                members.append(
                    pack(">HHIII4x", len(members), hashed, flags << 24 | name_at, len(data), len(content))
                )
                data += pad(content, 32)
            else:
                members.append(pack(">HHIII4x", 0xFFFF, hashed, 2 << 24 | name_at, len(folders), 16))
                folders.append((child, content, index))
        for hashed, name_at, node in (0x2E, 0, index), (0xB8, 2, parent):
            members.append(pack(">HHIII4x", 0xFFFF, hashed, 2 << 24 | name_at, node, 16))

    tables = [pad(table, 32) for table in (b"".join(nodes), b"".join(members), bytes(strings))]
    members_at, strings_at, data_at = (32 + sum(map(len, tables[:n])) for n in (1, 2, 3))
    header = pack(">4s5I8x", b"RARC", 32 + data_at + len(data), 32, data_at, len(data), len(data))
    info = pack(
        ">6IHB5x", len(nodes), 32, len(members), members_at, len(tables[2]), strings_at, len(members), 1
    )
    return header + info + b"".join(tables) + bytes(data)


def disc(files: Files, loader: bytes = IDLE_LOADER, dol: bytes = IDLE_DOL) -> bytes:
    records: list[list[int]] = [[1 << 24, 0, 0]]
    strings, contents = bytearray(), {}

    def add(children: Files, folder: int) -> None:
        for name, content in children.items():
            index = len(records)
            records.append([len(strings), folder, 0])
            strings.extend(name.encode("cp932") + b"\0")
            if isinstance(content, bytes):
                contents[index] = content
            else:
                records[index][0] |= 1 << 24
                add(content, index)
        records[folder][2] = len(records)

    add(files, 0)
    dol_at = align(0x2440 + len(loader), 0x100)
    table_at, table_size = align(dol_at + len(dol), 0x100), 12 * len(records) + len(strings)
    start, body = align(table_at + table_size, 32), bytearray()
    for index, content in contents.items():
        records[index][1:] = start + len(body), len(content)
        body += pad(content, 32)
    boot = pack(">6s22xI992s32x", b"GDFS01", 0xC2339F3D, b"An invented sea") + big_words(
        [dol_at, table_at, table_size, table_size]
    )
    image = (boot.ljust(0x2440, b"\0") + loader).ljust(dol_at, b"\0") + pad(dol, 0x100)
    image += b"".join(map(big_words, records)) + strings
    return pad(image.ljust(start, b"\0") + body, 2048)
