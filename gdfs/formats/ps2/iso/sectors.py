"""An image whose tables are being rewritten."""

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.layout import align
from gdfs.formats.ps2.iso.records import SECTOR, Span


class Sectors:
    def __init__(self, image: Blob) -> None:
        self.original = image
        self.end = align(image.size, SECTOR)
        self._written: dict[int, bytearray] = {}

    def _sector(self, start: int) -> bytearray:
        return self._written.get(start) or bytearray(self.original.read(start, SECTOR).ljust(SECTOR, b"\0"))

    def read(self, at: int, size: int) -> bytes:
        skip = at % SECTOR
        return b"".join(map(self._sector, range(at - skip, at + size, SECTOR)))[skip : skip + size]

    def write(self, at: int, data: bytes) -> None:
        if at + len(data) > self.end:
            raise PackError("its tables point past its end")
        for start in range(at - at % SECTOR, at + len(data), SECTOR):
            sector = self._written[start] = self._sector(start)
            part, skip = data[max(0, start - at) : start + SECTOR - at], max(0, at - start)
            sector[skip : skip + len(part)] = part

    def reserve(self, size: int) -> int:
        """Return the start of new sectors at the end. One that only looks blank may be part of a game."""
        start = self.end
        self.end += align(size, SECTOR)
        return start

    def store(self, table: bytes, old: Span | None = None) -> int:
        """Write a table in its old sectors if it fits, or else at the end, and return its start."""
        if old and old[0] + len(table) <= align(old[1], SECTOR) <= self.original.size:
            start, table = old[0], table.ljust(old[1] - old[0], b"\0")
        else:
            start = self.reserve(len(table))
        self.write(start, table)
        return start

    def patches(self) -> dict[int, bytes]:
        written = self._written.items()
        return {
            start: bytes(sector) for start, sector in written if sector != self.original.read(start, SECTOR)
        }
