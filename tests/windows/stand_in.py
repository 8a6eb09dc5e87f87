"""In place of WinFsp's DLL. It calls gdfs as WinFsp does, through fusepy's structures for Windows."""

import ctypes
import os
import shutil
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

READ_ONLY, CASE_INSENSITIVE, READDIR_PLUS = 1 << 22, 1 << 29, 1 << 21


class Connection(ctypes.Structure):
    _fields_ = [
        (name, ctypes.c_uint)
        for name in ("major", "minor", "async_read", "max_write", "max_readahead", "capable", "want")
    ]


class Library:
    """With `shows`, that file is copied out to the mount's folder, where other processes can read it."""

    def __init__(self, shows=None):
        self.shows, self.refuses, self.drive = shows, False, None
        self.letters = set()
        self._exit = threading.Event()
        self.fuse_get_context = lambda: SimpleNamespace(contents=SimpleNamespace(fuse=1234))

    def fuse_exit(self, fuse):
        assert fuse.value == 1234
        self._exit.set()

    def ctrl_c(self):
        self._exit.set()

    def fuse_main_real(self, count, arguments, operations, size, data):
        self._exit.clear()
        *flags, options, where = (argument.decode() for argument in arguments[1:count])
        assert flags == ["-f", "-o"]
        drive = Drive(operations.contents, options.split(","), where)
        try:
            drive.room()
            drive.stat("")
            if self.refuses:
                return 1
            with self._appearing(drive):
                self.drive = drive
                self._exit.wait()
            return 0
        finally:
            self.drive = None
            operations.contents.destroy(None)

    @contextmanager
    def _appearing(self, drive):
        if len(drive.where) == 2:
            self.letters.add(f"{drive.where}\\")
            yield
            self.letters.clear()
            return
        made = Path(f"{drive.where}.new")
        made.mkdir()
        if self.shows:
            (made / self.shows).parent.mkdir(parents=True, exist_ok=True)
            (made / self.shows).write_bytes(drive.read(self.shows))
        made.rename(drive.where)  # which fails, as WinFsp does, if something is there
        yield
        shutil.rmtree(drive.where)


class Drive:
    """A program's calls, as WinFsp passes them on."""

    def __init__(self, operations, options, where):
        self._operations, self.options, self.where = operations, options, where
        self._fuse = sys.modules["fuse"]
        operations.init(ctypes.addressof(connection := Connection()))
        self.wants = connection.want

    def call(self, name, path, *arguments):
        result = getattr(self._operations, name)(f"/{path}".encode(), *arguments)
        if result < 0:
            raise OSError(-result, name, path)
        return result

    def has(self, name):
        return bool(getattr(self._operations, name))

    def room(self):
        self.call("statfs", "", result := self._fuse.c_statvfs())
        return result.f_bavail * result.f_frsize

    def stat(self, path, file=None):
        status = self._fuse.c_stat()
        self.call(*(("fgetattr", path, status, file) if file else ("getattr", path, status)))
        return status

    def sizes(self, path):
        """As a listing gives them, with None for a folder."""
        found = {}

        def fill(buffer, name, status, offset):
            found[name.decode()] = None if status.contents.st_mode & 0o40000 else status.contents.st_size
            return 0

        self.call("readdir", path, None, self._operations.readdir.argtypes[2](fill), 0, None)
        assert (found.pop("."), found.pop("..")) == (None, None)
        return found

    def open(self, path, flags=os.O_RDONLY):
        self.call("open", path, file := self._fuse.fuse_file_info(flags=flags))
        return file

    def put(self, path, file, data, offset=0):
        buffer = (ctypes.c_byte * len(data)).from_buffer_copy(data)
        assert self.call("write", path, buffer, len(data), offset, file) == len(data)

    def close(self, path, file):
        """WinFsp discards both results."""
        for name in "flush", "release":
            with suppress(OSError):
                if self.has(name):
                    self.call(name, path, file)

    def read(self, path):
        file = self.open(path)
        buffer = (ctypes.c_byte * (self.stat(path, file).st_size + 512))()
        count = self.call("read", path, buffer, len(buffer), 0, file)
        self.close(path, file)
        return bytes(buffer)[:count]

    def write(self, path, data, flags=os.O_WRONLY):
        """CREATE_ALWAYS, which never comes as O_TRUNC."""
        try:
            self.stat(path)
        except FileNotFoundError:
            self.call("create", path, 0o644, file := self._fuse.fuse_file_info(flags=os.O_RDWR))
        else:
            self.call("ftruncate", path, 0, file := self.open(path, flags))
        self.put(path, file, data)
        self.close(path, file)

    def rename(self, old, new):
        self.call("rename", old, f"/{new}".encode())


def install(shows=None):
    """Before fusepy is imported, and for the rest of the process."""
    library, real = Library(shows), ctypes.CDLL
    os.environ["FUSE_LIBRARY_PATH"] = "stand-in"
    ctypes.CDLL = lambda name: library
    try:
        import fuse  # noqa: F401
    finally:
        ctypes.CDLL = real
        del os.environ["FUSE_LIBRARY_PATH"]
    return library
