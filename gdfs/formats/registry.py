"""How a file is matched to a format: by its structure, never its name.

The built-in formats with the file's magic are tried first, so that no plug-in replaces one. Plug-ins come
next, because a built-in format with no magic can mistake another game's file for its own.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, FormatError, NotThisFormat, Unreadable, Unsupported, cause_of
from gdfs.formats import built_in, plugins
from gdfs.formats.base import HEAD_SIZE, Container, Format, Opener
from gdfs.formats.built_in import BuiltIn, ByMagic, BySign

if TYPE_CHECKING:
    from gdfs.formats.gamecube.compression import Codec as Codec

_BY_SIGN = [row for row in built_in.FORMATS if isinstance(row, BySign)]
_BY_MAGIC: dict[bytes, list[ByMagic]] = {}
for _row in built_in.FORMATS:
    if isinstance(_row, ByMagic):
        for _magic in _row.magic:
            _BY_MAGIC.setdefault(_magic, []).append(_row)


class Identity(NamedTuple):
    """What a file turned out to be."""

    format: Format | None = None
    codec: Codec | None = None
    unpacked: Blob | None = None
    problem: Exception | None = None  # why it has no format, where there is more to say than "it is none"
    is_damaged: bool = False


PLAIN = Identity()


def formats() -> list[type[Format]]:
    """Import every built-in format, and return them."""
    return [row.kind for row in built_in.FORMATS]


def formats_with_from_view() -> Iterator[type[Format]]:
    """Yield the formats that may make a new file from a view of it."""
    yield from (row.kind for row in built_in.FORMATS if row.has_from_view)
    yield from filter(None, (plugin.load() for plugin in plugins.installed()))


@cache
def file_magic() -> frozenset[bytes]:
    """Return the magics of files that are never folders, which a listing need not parse."""
    found = {magic for magic, rows in _BY_MAGIC.items() if not any(row.is_container for row in rows)}
    for plugin in plugins.installed():
        if not plugin.magic and (kind := plugin.load()):
            found -= set(kind.magic)
        found -= set(plugin.magic)
    return frozenset(found)


def codec_of(head: bytes) -> Codec | None:
    """Return the codec of a file that starts with these bytes, if it is compressed."""
    if head[:4] not in built_in.COMPRESSED:
        return None
    from gdfs.formats.gamecube.compression import CODECS

    return CODECS[head[:4]]


def identify(stored: Blob, opener: Opener | None = None) -> Identity:
    """Return what a file is, from its headers and tables. It raises only if the host's disk fails."""
    try:
        head = stored.read(0, HEAD_SIZE)
        if (codec := codec_of(head)) and stored.is_whole:
            unpacked = codec.unpack(stored)
            # An ISO's mark lies too far in to peek at.
            found = _match(unpacked, unpacked.read(0, HEAD_SIZE), opener, skip=built_in.ISO)
            return found._replace(codec=codec, unpacked=unpacked)
        return _match(stored, head, opener)
    except (Damaged, Unreadable) as error:
        return Identity(problem=Damaged(cause_of(error)), is_damaged=True)


def _match(data: Blob, head: bytes, opener: Opener | None, skip: BuiltIn | None = None) -> Identity:
    found, size, is_whole = PLAIN, data.size, data.is_whole
    if opener and is_whole:
        try:
            return Identity(opener(data))
        except FormatError as error:
            found = Identity(problem=type(error)(str(error))) if error.args else PLAIN
    for kind in _candidates(head, data, skip):
        if not (is_whole or (issubclass(kind, Container) and kind.opens_when_cut_off)):
            continue
        try:
            if kind.magic or kind.sniff(head, size):
                return Identity(kind(data))
        except Unsupported as error:
            return Identity(problem=Unsupported(str(error)))
        except NotThisFormat as error:
            if error.args and not found.problem:
                found = Identity(problem=NotThisFormat(str(error)))
        except Exception as error:
            is_expected = isinstance(error, FormatError | Unreadable)
            if isinstance(error, OSError) and not is_expected:
                raise
            if not found.is_damaged:
                problem = Damaged(f"damaged {kind.label}: {cause_of(error)}")
                found = Identity(problem=problem, is_damaged=issubclass(kind, Container) or not is_expected)
    return found


def _candidates(head: bytes, data: Blob, skip: BuiltIn | None) -> Iterator[type[Format]]:
    """Yield the formats that a file may be of. Each is imported only once those before it have declined."""
    magic = head[:4]
    claimants = _BY_MAGIC.get(magic, ())
    for claimant in claimants:
        yield claimant.kind
    for plugin in plugins.installed():
        kind = plugin.load() if magic in plugin.magic or not plugin.magic else None
        if kind and (magic in kind.magic if kind.magic else not claimants):
            yield kind
    for row in () if claimants else _BY_SIGN:
        if row is not skip and row.sign(head, data):
            yield row.kind
