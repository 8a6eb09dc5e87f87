"""Bytes on their way into the mod folder."""

import os

from gdfs.core.blob import Blob
from gdfs.core.export import write_blob
from gdfs.mod.disk import Disk, ModFile


class Draft:
    """A file that can be written at any offset, and that is no edit until it is moved into place."""

    def __init__(self, disk: Disk, content: Blob) -> None:
        self._disk = disk
        self.path, self._file = disk.new_file()
        try:
            write_blob(self._file, content)
        except BaseException:
            self.discard()
            raise

    def status(self) -> os.stat_result:
        return os.fstat(self._file.fileno())

    def read_into(self, buffer: memoryview, offset: int) -> int:
        return os.preadv(self._file.fileno(), [buffer], offset)

    def write(self, offset: int, data: memoryview) -> None:
        while data:
            count = os.pwrite(self._file.fileno(), data, offset)
            offset, data = offset + count, data[count:]

    def truncate(self, size: int) -> None:
        self._file.truncate(size)

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def as_file(self) -> ModFile:
        """The bytes so far. Whoever moves the draft tells this file its new path."""
        return ModFile(self._disk.path(self.path), self.status())

    def discard(self) -> None:
        """Harmless once it has been moved."""
        self._file.close()
        self._disk.remove(self.path)
