"""A patch in VCDIFF (RFC 3284), xdelta's format."""

import zlib
from collections.abc import Iterable, Iterator

from gdfs.core.blob import Blob
from gdfs.core.export import Progress
from gdfs.core.limits import MIB
from gdfs.jobs.copies import ZERO_RUN, Copy, copies

HEADER = b"\xd6\xc3\xc4\0\0"
FROM_SOURCE, HAS_CHECKSUM = 1, 4  # the second is xdelta's own: it lets a wrong original be noticed
RUN, ADD, COPY = 0, 1, 19  # in the default code table, with a size to follow; the next codes imply small ones
FIRST_NEAR_MODE, NEAR_MODES = 2, 4  # each counts from the address of one of the latest copies

WINDOW = 8 * MIB  # xdelta3 takes up to 16
MAX_REACH = 1 << 30  # a window's addresses must fit in 32 bits
MAX_COPIES = 1 << 16  # in a window


def encode(original: Blob, modded: Blob, progress: Progress) -> Iterator[bytes]:
    """Yield the bytes of the patch that makes `modded` from `original`."""
    yield HEADER
    for start, end, found in _windows(copies(original, modded), modded.size):
        yield from _window(modded.read(start, end - start), start, found)
        progress(end - start)


def _windows(all_copies: Iterable[Copy], size: int) -> Iterator[tuple[int, int, list[Copy]]]:
    start = 0
    found: list[Copy] = []
    for copy in all_copies:
        while copy.size:
            if copy.start >= start + WINDOW or (
                found and (len(found) == MAX_COPIES or abs(copy.origin - found[0].origin) > MAX_REACH)
            ):
                end = min(copy.start, start + WINDOW)
                yield start, end, found
                start, found = end, []
                continue
            count = min(copy.size, start + WINDOW - copy.start)
            if found and found[-1].end == copy.start and found[-1].origin + found[-1].size == copy.origin:
                found[-1] = found[-1]._replace(size=found[-1].size + count)
            else:
                found.append(Copy(copy.start, count, copy.origin))
            copy = Copy(copy.start + count, copy.size - count, copy.origin + count)
    for rest in range(start, max(1, size), WINDOW):
        yield rest, min(rest + WINDOW, size), found
        found = []


def _window(target: bytes, start: int, found: list[Copy]) -> Iterator[bytes]:
    first = min((copy.origin for copy in found), default=0)
    last = max((copy.origin + copy.size for copy in found), default=0)
    delta, position = _Delta(), 0
    for copy in found:
        delta.add(target[position : copy.start - start])
        delta.copy(copy.origin - first, copy.size)
        position = copy.end - start
    delta.add(target[position:])

    sections = delta.data, delta.instructions, delta.addresses
    head = _number(len(target)) + b"\0" + b"".join(_number(len(section)) for section in sections)
    head += zlib.adler32(target).to_bytes(4, "big")
    source = _number(last - first) + _number(first) if found else b""
    yield bytes([HAS_CHECKSUM | (FROM_SOURCE if found else 0)]) + source
    yield _number(len(head) + sum(map(len, sections))) + head
    yield from map(bytes, sections)


class _Delta:
    """A window's three sections."""

    def __init__(self) -> None:
        self.data, self.instructions, self.addresses = bytearray(), bytearray(), bytearray()
        self._copies = self._last_address = 0

    def add(self, data: bytes) -> None:
        position = 0
        for run in ZERO_RUN.finditer(data):
            self._add_as_it_is(data[position : run.start()])
            self.instructions += bytes([RUN]) + _number(run.end() - run.start())
            self.data.append(0)
            position = run.end()
        self._add_as_it_is(data[position:])

    def _add_as_it_is(self, data: bytes) -> None:
        if size := len(data):
            self.instructions += bytes([ADD + size]) if size <= 17 else bytes([ADD]) + _number(size)
            self.data += data

    def copy(self, address: int, size: int) -> None:
        is_near = address >= self._last_address
        code = COPY + 16 * (FIRST_NEAR_MODE + (self._copies - 1) % NEAR_MODES if is_near else 0)
        self.instructions += bytes([code + size - 3]) if 4 <= size <= 18 else bytes([code]) + _number(size)
        self.addresses += _number(address - self._last_address if is_near else address)
        self._copies, self._last_address = self._copies + 1, address


def _number(value: int) -> bytes:
    """Return an integer as VCDIFF stores it: seven bits to a byte, the highest first."""
    digits = [value & 0x7F]
    while value := value >> 7:
        digits.append(value & 0x7F | 0x80)
    return bytes(reversed(digits))
