"""Files with a JSON line for each fact, so that a save appends one line, and git can merge them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple, get_args

from gdfs.core.errors import GdfsError
from gdfs.core.limits import MAX_PATH_DEPTH
from gdfs.core.names import Parts
from gdfs.mod.files import MAX_JSON, Disk
from gdfs.overlay.edits import ShapeKind

UNCHECKED = ""  # in place of a hash

_CONFLICT_MARKS = b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>"
_TORN = re.compile(rb"(\{[^\0]*(?<![}\s\0])\s*)?\0*")  # what a kill or a power cut leaves of a last line
_DECLARATIONS = tuple(b'{"kind": "%s"' % kind.encode() for kind in get_args(ShapeKind))


class Record(NamedTuple):
    """One line. A later line of the same kind and path takes its place. docs/mods.md lists the kinds."""

    kind: str
    path: Parts
    depth: int = 0  # of a change of shape: how much of the path is its container's
    origin: Parts = ()
    sha256: str | None = UNCHECKED  # of the game's own bytes there; None where it has none
    is_stacked: bool = False  # its paths are as earlier mods left them, not as the game has them
    text: str = ""
    is_gone: bool = False
    made_on: str = ""  # the hash of what earlier mods had made of its entry, if they had changed it
    is_unmoved: bool = False  # its mod had not moved its entry, so it follows a move from a merge
    plugins: str = ""  # the packages whose formats show its path, with spaces between

    @property
    def key(self) -> Hashable:
        return self.kind, self.path, self.depth

    def line(self) -> bytes:
        fields: dict[str, object] = {
            "kind": self.kind,
            "in": "/".join(self.path[: self.depth]),
            "from": "/".join(self.origin[self.depth :]),
            "path": "/".join(self.path[self.depth :]),
        }
        if self.is_gone:
            fields |= {"from": "", "gone": True}
        else:
            fields |= {"sha256": self.sha256, "made_on": self.made_on, "text": self.text}
            fields |= {"stacked": self.is_stacked, "unmoved": self.is_unmoved, "plugins": self.plugins}
        stated = {key: value for key, value in fields.items() if value or value is None}
        return json.dumps(stated).encode() + b"\n"


def parse(lines: bytes, where: str, first_number: int = 1) -> Iterator[Record]:
    *whole, last = lines.split(b"\n")
    # A declaration has a journal, which mends it. If it is torn even so, the mod has lost something.
    if last.startswith(_DECLARATIONS) or not _TORN.fullmatch(last):
        whole.append(last)
    for number, line in enumerate(whole, first_number):
        if line.startswith(_CONFLICT_MARKS):
            raise GdfsError(
                f"{where}: line {number} marks a conflict; keep the lines of both sides, and remove the marks"
            )
        try:
            if line.strip():
                yield _record(json.loads(line))
        except (ValueError, RecursionError, AttributeError, KeyError, TypeError):
            raise GdfsError(f"{where}: gdfs did not write line {number}; mend or remove that line") from None


def _record(fields: Any) -> Record:
    container, path, origin = (_parts(fields.get(key, "")) for key in ("in", "path", "from"))
    kind, sha256 = fields["kind"], fields.get("sha256", UNCHECKED)
    text, made_on, plugins = (fields.get(key, "") for key in ("text", "made_on", "plugins"))
    stacked, gone, unmoved = flags = [fields.get(key, False) for key in ("stacked", "gone", "unmoved")]
    texts = kind, text, made_on, plugins, "" if sha256 is None else sha256
    if {*map(type, texts)} != {str} or {*map(type, flags)} != {bool}:
        raise ValueError
    if not path or len(container) + max(len(path), len(origin)) > MAX_PATH_DEPTH:
        raise ValueError
    path, origin = (*container, *path), origin and (*container, *origin)
    return Record(kind, path, len(container), origin, sha256, stacked, text, gone, made_on, unmoved, plugins)


def _parts(text: str) -> Parts:
    return tuple(text.split("/")) if text else ()


def lines_for(removed: Iterable[Record], added: Iterable[Record]) -> bytes:
    new = list(added)
    keys = {record.key for record in new}
    gone = [record._replace(is_gone=True) for record in removed if record.key not in keys]
    return b"".join(record.line() for record in [*gone, *new])


class Log:
    """A file of such lines, and how much of it has been read."""

    def __init__(self, disk: Disk, path: Parts) -> None:
        self._disk, self.path, self.where = disk, path, disk.path(path)
        self.seen = bytearray()
        self._stamp: Hashable = None

    def has_changed(self) -> bool:
        return stamp_of(self.where) != self._stamp

    def forget(self) -> None:
        self.seen, self._stamp = bytearray(), object()

    def news(self) -> tuple[bytes, bool]:
        """Return what is new, and whether that follows on from what was read. If not, it is all."""
        stamp, whole = stamp_of(self.where), b""
        if stamp is not None:
            with open(self.where, "rb") as file:
                whole = file.read(MAX_JSON)
        follows = whole.startswith(self.seen) and self.seen.endswith(b"\n")
        new = whole[len(self.seen) :] if follows else whole
        self.seen, self._stamp = bytearray(whole), stamp
        return new, follows

    def append(self, lines: bytes) -> int:
        """Append all of `lines` or none, and return the size to go back to in order to undo that."""
        is_current = not self.has_changed()
        with open(self.where, "a+b", buffering=0) as file:
            end, last = file.seek(0, os.SEEK_END), _unended_line(file)
            if last and _TORN.fullmatch(last):
                end, is_current = file.truncate(end - len(last)), False
            elif last:
                lines = b"\n" + lines
            try:
                done = 0
                while done < len(lines):
                    done += file.write(lines[done:])
            except BaseException:
                file.truncate(end)
                raise
        if is_current:
            self.seen += lines
            self._stamp = stamp_of(self.where)
        return end

    def replace(self, lines: bytes) -> None:
        self._disk.write(self.path, lines)
        self.seen, self._stamp = bytearray(lines), stamp_of(self.where)


def _unended_line(file: BinaryIO) -> bytes:
    file.seek(max(0, file.tell() - 1))
    if file.read(1) in b"\n":
        return b""
    file.seek(0)
    return file.read(MAX_JSON).rpartition(b"\n")[2]


def stamp_of(path: str) -> Hashable:
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
