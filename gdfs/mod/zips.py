"""The files of a stranger's zip, read in place."""

from __future__ import annotations

import os
import re
import stat
import zipfile
import zlib
from contextlib import suppress
from functools import partial, reduce
from pathlib import Path
from struct import Struct

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.computed import computed
from gdfs.core.errors import Damaged, GdfsError, Unreadable, cause_of
from gdfs.core.hostfile import HostFile
from gdfs.core.limits import MAX_ZIP_FILES, MAX_ZIP_MEMBER, MAX_ZIP_SIZE
from gdfs.core.names import Parts
from gdfs.mod.files import MAX_PATH_DEPTH

MAGIC = b"PK\3\4", b"PK\5\6"  # the second starts an empty one

_LOCAL_HEADER = Struct("<4s22xHH")  # magic, sizes of the name and of the extra field
_ENCRYPTED, _UTF8 = 0x1, 0x800


class Zip:
    """Each file is checked at once, so that a damaged download fails here and not in the game."""

    def __init__(self, path: Path) -> None:
        self.files: dict[Parts, Blob] = {}
        self.folders: set[Parts] = set()
        host = HostFile(str(path), os.stat(path))
        self.mtime = host.mtime
        try:
            self._read(_members(path, host.data), host.data)
        except (Damaged, Unreadable) as error:
            raise GdfsError(f"{path}: {cause_of(error)}") from None

    def _read(self, members: list[zipfile.ZipInfo], data: Blob) -> None:
        _check_limits(members, data)
        for member in members:
            name = _name_of(member)
            path = _path_of(name)
            if not path or "__MACOSX" in path or path[-1].startswith("._"):
                continue
            self.folders.update(path[:depth] for depth in range(1, len(path) + name.endswith("/")))
            if name.endswith("/"):
                continue
            if path in self.files:
                raise Damaged(f"it holds {name} twice")
            try:
                self.files[path] = _content(member, data)
            except (Damaged, Unreadable) as error:
                raise Damaged(f"{name}: {cause_of(error)}") from None
        if both := self.folders & self.files.keys():
            raise Damaged(f"it holds {'/'.join(min(both))} as a file and as a folder")
        if not self.files:
            raise Damaged("the zip is empty")


def _members(path: Path, data: Blob) -> list[zipfile.ZipInfo]:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError):
        if data.read(0, 4) in MAGIC:
            raise Damaged("the zip is damaged or cut off; download it again") from None
        raise Damaged("it is neither a folder nor a zip; gdfs import adopts other kinds of mod") from None


def _check_limits(members: list[zipfile.ZipInfo], data: Blob) -> None:
    if len(members) > MAX_ZIP_FILES:
        raise Damaged(f"it has {len(members):,} files, and the limit is {MAX_ZIP_FILES:,}")
    if (size := sum(member.file_size for member in members)) > MAX_ZIP_SIZE:
        raise Damaged(f"it would unpack to {size:,} bytes, and the limit is {MAX_ZIP_SIZE:,}")
    if sum(member.compress_size for member in members) > data.size:
        raise Damaged("its files claim more bytes than the zip has")
    for member in members:
        if member.compress_type != zipfile.ZIP_STORED and member.file_size > MAX_ZIP_MEMBER:
            raise Damaged(
                f"{member.filename} would unpack to {member.file_size:,} bytes, and the limit for one "
                f"compressed file is {MAX_ZIP_MEMBER:,}; unzip it, and give the folder"
            )


def _name_of(member: zipfile.ZipInfo) -> str:
    """Many programs do not say which encoding they wrote."""
    name = member.orig_filename
    for encoding in () if member.flag_bits & _UTF8 else ("utf-8", "cp932"):
        with suppress(UnicodeError):
            return name.encode("cp437").decode(encoding).replace("\\", "/")
    return name.replace("\\", "/")


def _path_of(name: str) -> Parts:
    path = tuple(part for part in name.split("/") if part not in ("", "."))
    if re.match("/.|[A-Za-z]:", name) or not all(map(names.is_plain, path)):
        raise Damaged(f"the path {name} leads outside the zip")
    if len(path) > MAX_PATH_DEPTH:
        raise Damaged(f"{name[:100]}… is nested deeper than any entry can be")
    return path


def _content(member: zipfile.ZipInfo, data: Blob) -> Blob:
    if member.flag_bits & _ENCRYPTED:
        raise Damaged("it is encrypted; unzip it, and give the folder")
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFIFO):  # zip notes a pipe so
        raise Damaged("it is a link or a special file, which a mod cannot hold")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Damaged("it is compressed with something other than Deflate; unzip it, and give the folder")
    magic, *sizes = data.unpack(_LOCAL_HEADER, member.header_offset)
    start = member.header_offset + _LOCAL_HEADER.size + sum(sizes)
    content = data.slice(start, start + member.compress_size)
    if member.compress_type == zipfile.ZIP_DEFLATED:
        size = member.file_size
        content = computed(("inflated", content.identity, size), partial(_inflated, content, size), size)
    crc = reduce(lambda crc, chunk: zlib.crc32(chunk, crc), content.chunks(), 0)
    if (magic, content.size, crc) != (MAGIC[0], member.file_size, member.CRC):
        raise Damaged("it is damaged: its CRC is wrong; download the zip again")
    return content


def _inflated(packed: Blob, size: int) -> bytes:
    with suppress(zlib.error):
        if len(data := zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed.read(), size + 1)) == size:
            return data
    raise Unreadable("it is damaged: it does not unpack; download the zip again")
