"""God Hand's formats, written from nothing."""

import io
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from struct import pack
from typing import BinaryIO

from pycdlib.pycdlib import PyCdlib

from gdfs.formats.layout import align, little_words

Slot = tuple[str, bytes] | None  # a tag and an entry, or an empty slot


def pad(data: bytes, multiple: int) -> bytes:
    return data + bytes(-len(data) % multiple)


def _lay_out(start: int, entries: Sequence[bytes | None], multiple: int) -> tuple[list[int], bytes]:
    """Return each entry's offset, or 0 for an empty slot, and all their bytes."""
    padded = [pad(entry or b"", multiple) for entry in entries]
    starts = accumulate(map(len, padded), initial=start)
    return [0 if entry is None else at for entry, at in zip(entries, starts, strict=False)], b"".join(padded)


def dat(slots: Sequence[Slot], multiple: int = 64) -> bytes:
    offsets, body = _lay_out(align(4 + 8 * len(slots), 32), [slot and slot[1] for slot in slots], multiple)
    tags = b"".join((slot[0] if slot else "").upper().encode().ljust(4, b"\0") for slot in slots)
    return pad(little_words([len(slots), *offsets]) + tags, 32) + body


def effect_list(magic: bytes, children: Sequence[bytes | None]) -> bytes:
    """Return an EMD or an EMM."""
    offsets, body = _lay_out(align(16 + 4 * len(children), 16), children, 16)
    return pad(magic + little_words([len(children), 0, 0, *offsets]), 16) + body


def efm(model: bytes, textures: bytes, motions: bytes | None) -> bytes:
    offsets, body = _lay_out(16, [model, textures, motions], 16)
    return b"EFM\0" + little_words(offsets) + body


def event(
    cameras: Sequence[bytes], actors: Mapping[str, Sequence[tuple[bytes, bytes]]], effects: bytes
) -> bytes:
    """Return a cutscene. Each cut has a camera's motion, and each actor's motion and sequence."""
    actors_at = align(96 + 12 * len(cameras), 16)
    cuts_at = align(actors_at + 8 * len(actors), 16)
    start = align(cuts_at + 28 * len(actors) * len(cameras), 16)
    played = [part for cuts in actors.values() for cut in cuts for part in cut]
    offsets, body = _lay_out(start, [*cameras, *played, effects], 16)
    header = pack("<4B7I", 1, len(cameras), len(actors), 0, 96, actors_at, cuts_at, start, 0, 0, offsets[-1])
    following = iter(offsets)
    tables = [
        header.ljust(96, b"\0"),
        b"".join(pack("<3I", 30, next(following), 0) for _ in cameras),
        b"".join(pack("<4s4x", name.encode()) for name in actors),
        b"".join(pack("<3I16x", 1, next(following), next(following)) for _ in range(len(played) // 2)),
    ]
    return b"".join(pad(table, 16) for table in tables) + body


def blank_tim(width: int, height: int, bits: int, *, is_swizzled: bool, magic: bytes = b"TIM3") -> bytes:
    pixels, palette = width * height * bits // 8, 4 << bits if bits <= 8 else 0
    tex0 = max(2, width // 64) << 14 | (20 if bits == 4 else 19) << 20
    tex0 |= (width.bit_length() - 1) << 26 | (height.bit_length() - 1) << 30
    kinds = (3 if palette else 0), {16: 1, 24: 2, 32: 3, 4: 4, 8: 5}[bits]
    header = pack("<4sBBH8x", magic, 4, 6 if is_swizzled else 0, 1)
    header += pack("<IIIHH", 48 + pixels + palette, palette, pixels, 48, palette // 4)
    return header + pack("<xBBBHHQQ8x", 1, *kinds, width, height, tex0, 0x260) + bytes(pixels + palette)


def bank(pictures: Mapping[str, bytes]) -> bytes:
    count = len(pictures)
    offsets, body = _lay_out(align(16 + 4 * align(count, 2) + 8 * count, 64), list(pictures.values()), 64)
    names = b"".join(pack("8s", name.encode()) for name in pictures)
    return pad(pad(b"TM3\0" + little_words([count, 4, 0, *offsets]), 8) + names, 64) + body


def afs(
    entries: Sequence[bytes | None],
    names: Sequence[bytes] = (),
    date: Sequence[int] = (2006, 9, 14, 12, 0, 0),
) -> bytes:
    start = align(16 + 8 * len(entries), 2048)
    offsets, body = _lay_out(start, entries, 2048)
    sizes = [len(entry or b"") for entry in entries]
    records = b"".join(pack("<32s6HI", name, *date, size) for name, size in zip(names, sizes, strict=False))
    table = [word for pair in zip(offsets, sizes, strict=True) for word in pair]
    table += [start + len(body), len(records)] if records else [0, 0]
    return b"".join([pad(b"AFS\0" + little_words([len(entries), *table]), 2048), body, pad(records, 2048)])


def fst(files: Mapping[str, int]) -> bytes:
    """Return the FST for an AFS whose entries have these paths and sizes, in this order."""
    strings = bytearray()
    records: list[bytes] = []

    def add_listing(paths: Mapping[tuple[str, ...], tuple[int, int]]) -> int:
        first = len(records)
        heads = list(dict.fromkeys(path[0] for path in paths))
        records.extend([pack("<B11x", 3)] * (len(heads) + 1))
        for number, head in enumerate(heads, first):
            name_at = len(strings)
            strings.extend(head.encode("cp932") + b"\0")
            if (head,) in paths:
                index, size = paths[head,]
                units = -(-size // 16) % (1 << 24)
                records[number] = pack("<BBHII", 2, *divmod(units, 1 << 16), name_at, index)
            else:
                below = {path[1:]: value for path, value in paths.items() if path[0] == head}
                records[number] = pack("<B3xII", 1, name_at, 12 * add_listing(below))
        return first

    add_listing({tuple(path.split("/")): (index, size) for index, (path, size) in enumerate(files.items())})
    text = pad(bytes(strings), 16)
    return pack("<4sfII", b"FST\0", 1.0, 16, 16 + len(text)) + text + b"".join(records)


def elf(code: bytes, address: int = 0x100000) -> bytes:
    """Return an executable of one segment, which starts at its first instruction."""
    header = pack(
        "<4s3B9x2H5I6H", b"\x7fELF", 1, 1, 1, 2, 8, 1, address, 52, 0, 0x20924001, 52, 32, 1, 40, 0, 0
    )
    segment = pack("<8I", 1, 0x100, address, address, len(code), len(code), 7, 0x80)
    return (header + segment).ljust(0x100, b"\0") + code


def write_iso(out: BinaryIO, files: Mapping[str, bytes]) -> None:
    """Write an ISO 9660 image, with UDF tables as the game's has."""
    image = PyCdlib()
    image.new(interchange_level=2, vol_ident="GDFS_DEMO", udf="2.60")
    for folder in dict.fromkeys(above for path in files for above in _folders_above(path)):
        image.add_directory(f"/{folder}", udf_path=f"/{folder}")
    for path, data in files.items():
        image.add_fp(io.BytesIO(data), len(data), f"/{path};1", udf_path=f"/{path}")
    image.write_fp(out, blocksize=1 << 20)
    image.close()


def _folders_above(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[:depth]) for depth in range(1, len(parts)))
