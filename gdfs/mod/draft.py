"""Bytes on their way into the mod folder."""

import os
from contextlib import suppress

from gdfs.core.blob import Blob
from gdfs.core.export import write_all, write_blob
from gdfs.core.limits import MIB
from gdfs.mod.files import Disk, ModFile


class Draft:
    """A file that can be written at any offset, and that is no edit until it is moved into place.

    It is for one thread at a time.
    """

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
        self._file.seek(offset)
        return self._file.readinto(buffer) or 0

    def write(self, offset: int, data: memoryview) -> None:
        self._file.seek(offset)
        while data:
            data = data[self._file.write(data) :]

    def truncate(self, size: int) -> None:
        self._file.truncate(size)

    def finished(self) -> ModFile:
        """Return the bytes so far, as a file that a commit can move into place."""
        if not os.path.exists(self._disk.path(self.path)):  # `git clean` took it while it was open
            lost, (self.path, self._file) = self._file, self._disk.new_file()
            lost.seek(0)
            write_all(self._file, iter(lambda: lost.read(MIB), b""))
        if (
            file := self.as_file()
        ).data.size > MIB:  # or a commit might wait for the disk, with its lock held
            os.fsync(self._file.fileno())
        return file

    def as_file(self) -> ModFile:
        return ModFile(self._disk, self.path, self.status())

    def close(self) -> None:
        self._file.close()

    def discard(self) -> None:
        """Close and delete the draft, unless it has been moved into place."""
        self.close()
        with suppress(OSError):  # the save may stand already, and the next mount clears what is left
            self._disk.remove(self.path)
