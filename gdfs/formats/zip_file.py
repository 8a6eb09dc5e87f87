"""A stranger's zip, read in place and within limits."""

from __future__ import annotations

import re
import stat
import zipfile
import zlib
from functools import partial
from struct import Struct

from gdfs.core import names
from gdfs.core.blob import Blob, BlobReader
from gdfs.core.computed import computed
from gdfs.core.errors import Damaged, GdfsError
from gdfs.core.hostfile import HostFile
from gdfs.core.limits import MAX_PATH_DEPTH, MAX_ZIP_FILES, MAX_ZIP_MEMBER, MAX_ZIP_SIZE, MIB
from gdfs.core.names import Parts
from gdfs.formats import foreign_mods

MAGIC = b"PK\3\4", b"PK\5\6"  # the second starts an empty one

_LOCAL_HEADER = Struct("<26xHH")  # the sizes of the name and of the extra field
_UNZIP = "unzip it, and give the folder"
_BAD_ZIP = zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError


def read_zip(host: HostFile) -> tuple[dict[Parts, Blob], set[Parts]]:
    """Return a zip's files and folders. Every CRC is checked, so that a bad download fails at once."""
    data = host.data
    foreign_mods.refuse(host.path, data)
    try:
        return _contents(zipfile.ZipFile(BlobReader(data)), data)
    except Damaged as error:
        cause = str(error)
    except _BAD_ZIP as error:
        cause = f"the zip is damaged or cut off ({error}); download it again"
        if data.read(0, 4) == MAGIC[1]:
            cause = "the zip is empty"
        elif data.read(0, 4) != MAGIC[0]:
            cause = "it is neither a folder nor a zip; gdfs import adopts an image, a file or an xdelta patch"
    raise GdfsError(f"{host.path}: {cause}")


def _contents(archive: zipfile.ZipFile, data: Blob) -> tuple[dict[Parts, Blob], set[Parts]]:
    members = archive.infolist()
    if len(members) > MAX_ZIP_FILES:
        raise Damaged(f"it has {len(members):,} files, and the limit is {MAX_ZIP_FILES:,}")
    check_size(sum(member.file_size for member in members))
    if sum(member.compress_size for member in members) > data.size:  # or the same bytes could be read often
        raise Damaged("its files claim more bytes than the zip has")
    files: dict[Parts, Blob] = {}
    folders: set[Parts] = set()
    for member in members:
        name = member.filename.replace("\\", "/")
        path = tuple(part for part in name.split("/") if part not in ("", "."))
        if re.match("/.|[A-Za-z]:", name) or not all(map(names.is_plain, path)):
            raise Damaged(f"the path {name} leads outside the zip")
        if len(path) > MAX_PATH_DEPTH:
            raise Damaged(f"{name[:100]}… is nested deeper than any entry can be")
        if path in files:
            raise Damaged(f"it holds {name} twice")
        if path and "__MACOSX" not in path and not path[-1].startswith("._"):
            folders.update(path[:depth] for depth in range(1, len(path) + name.endswith("/")))
            if not name.endswith("/"):
                files[path] = _content(archive, member, data)
    if both := folders & files.keys():
        raise Damaged(f"it holds {'/'.join(min(both))} as a file and as a folder")
    if not files:
        raise Damaged("the zip is empty")
    return files, folders


def check_size(size: int) -> None:
    if size > MAX_ZIP_SIZE:
        raise Damaged(f"it would unpack to {size:,} bytes, and the limit is {MAX_ZIP_SIZE:,}")


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo, data: Blob) -> Blob:
    is_stored = member.compress_type == zipfile.ZIP_STORED
    # The library bounds what it unpacks only for Deflate.
    if member.flag_bits & 1 or not (is_stored or member.compress_type == zipfile.ZIP_DEFLATED):
        raise Damaged(f"{member.filename}: it is encrypted, or not compressed with Deflate; {_UNZIP}")
    if not is_stored and member.file_size > MAX_ZIP_MEMBER:
        raise Damaged(f"{member.filename}: one compressed file may have {MAX_ZIP_MEMBER:,} bytes; {_UNZIP}")
    if stat.S_ISLNK(member.external_attr >> 16):
        raise Damaged(f"{member.filename}: it is a link, which a mod cannot hold")
    with archive.open(member) as file:
        size = sum(map(len, iter(partial(file.read, MIB), b"")))
    if is_stored:  # it may be too large for memory
        start = (
            member.header_offset + _LOCAL_HEADER.size + sum(data.unpack(_LOCAL_HEADER, member.header_offset))
        )
        return data.slice(start, start + size)
    return computed((data.identity, member), lambda: archive.open(member).read(size), size)
