"""Rock Ridge: fields after a directory record's name, which give a long name, a mode and links."""

from collections.abc import Callable, Iterator

from gdfs.core.errors import Damaged, PackError
from gdfs.formats.ps2.iso.records import SECTOR, both_orders, word

NAME, MODE, TIMES, SYMLINK, EXTENSION = b"NM", b"PX", b"TF", b"SL", b"ER"
CHILD_LINK, PARENT_LINK, STUB = b"CL", b"PL", b"RE"
CONTINUATION, PADDING, END = b"CE", b"PD", b"ST"
OPENERS = {b"SP", b"RR", b"ES", b"PN", b"SF", b"AL", NAME, MODE, TIMES, SYMLINK, EXTENSION}
OPENERS |= {CHILD_LINK, PARENT_LINK, STUB, CONTINUATION, PADDING}
CONTINUATION_SIZE = 28
MAX_CONTINUATIONS = 64
XA_SIZE = 14


def tail_start(record: bytes) -> int:
    """Return where a directory record's name ends, padded to an even length."""
    return 33 + (record[32] | 1)


def xa_prefix(record: bytes) -> bytes:
    """Return the attributes that a CD-ROM XA puts before any fields."""
    tail = record[tail_start(record) :]
    return tail[:XA_SIZE] if tail[6:8] == b"XA" and len(tail) >= XA_SIZE else b""


def fields(record: bytes, place: int, read: Callable[[int, int], bytes]) -> Iterator[tuple[int, bytes]]:
    """Yield each field of a record and of the areas that continue it, with its place in the image."""
    area, at = record, tail_start(record) + len(xa_prefix(record))
    if record[at : at + 2] not in OPENERS:
        return
    for _ in range(MAX_CONTINUATIONS):
        continuation = None
        while at + 4 <= len(area) and 4 <= area[at + 2] <= len(area) - at and not area.startswith(END, at):
            field = area[at : at + area[at + 2]]
            if field.startswith(CONTINUATION):
                continuation = field
            elif not field.startswith(PADDING):
                yield place + at, field
            at += len(field)
        if not continuation:
            return
        place = word(continuation, 4) * SECTOR + word(continuation, 12)
        area, at = read(place, min(word(continuation, 20), SECTOR)), 0
    raise Damaged(f"a Rock Ridge record passes the limit of {MAX_CONTINUATIONS} continuations")


def is_declaration(field: bytes) -> bool:
    return field.startswith(EXTENSION) and field.startswith((b"RRIP_1991A", b"IEEE_P1282"), 8)


def name_field(name: str) -> bytes:
    return _field(NAME, b"\0" + name.encode())


def mode_field(of_root: bytes, *, is_folder: bool) -> bytes:
    """Return the mode of a new entry: the root's owner and permissions, and no serial number."""
    permissions = word(of_root, 4) & 0o777
    mode, links = (0o040000 | permissions, 2) if is_folder else (0o100000 | permissions & 0o666, 1)
    return _field(MODE, (both_orders(mode, links) + of_root[20:36]).ljust(len(of_root) - 4, b"\0"))


def packed(wanted: list[bytes], room: int, store: Callable[[bytes], int]) -> bytes:
    """Return the fields in `room` bytes. `store` takes those that do not fit, and returns their place."""
    if sum(map(len, wanted)) <= room:
        return b"".join(wanted)
    kept = rest = b""
    for field in wanted:
        if rest or len(kept) + len(field) + CONTINUATION_SIZE > room:
            rest += field
        else:
            kept += field
    if len(rest) > SECTOR:
        raise PackError(f"a record has over {SECTOR} bytes of Rock Ridge fields, so it cannot be rewritten")
    return kept + _field(CONTINUATION, both_orders(store(rest) // SECTOR, 0, len(rest)))


def _field(signature: bytes, body: bytes) -> bytes:
    return signature + bytes([4 + len(body), 1]) + body
