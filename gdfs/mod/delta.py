"""Deltas: an entry's new bytes, less all that can be copied from the game.

A delta is a line of JSON and then a zstd frame for each window of the result. A frame's prefix is the ranges
of the game's entries that the line names for it. Windows keep memory flat for an entry of any size.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.computed import computed
from gdfs.core.digests import digest
from gdfs.core.errors import Damaged, PackError, Unreadable, cause_of
from gdfs.core.limits import MAX_ZIP_SIZE, MIB
from gdfs.core.names import Parts
from gdfs.formats.registry import codec_of
from gdfs.overlay.encode_cache import Encoder
from gdfs.tree.lookup import lookup
from gdfs.tree.node import File, Node
from gdfs.tree.views import PackedFile

SUFFIX = ".gdfs-delta"
WINDOW = 4 * MIB  # the size of each window but the last
MAX_RANGES, MAX_PREFIX = 1024, 15 * WINDOW  # for one window, which with its prefix fits in 64 MiB

_MAX_HEADER = 4 * MIB
_CODEC_HEADER, _PADDING = 16, 32
_ANOTHER_RELEASE = "it is damaged, or was made for another release of the game"


class Range(NamedTuple):
    """Part of an entry of the unedited game, unpacked."""

    path: Parts
    start: int
    size: int


class Window(NamedTuple):
    ranges: Sequence[Range]
    frame: Blob


class Compression(NamedTuple):
    """How a delta's result is compressed, where the game has no compressed entry at its path to tell that."""

    header: bytes  # how the compressed file starts, which names its codec
    is_padded: bool

    @staticmethod
    def of(stored: Blob) -> Compression:
        return Compression(stored.read(0, _CODEC_HEADER), stored.size % _PADDING == 0)

    def applied_to(self, content: Blob) -> Blob:
        codec = codec_of(self.header)
        assert codec
        stored = Encoder().compress(codec, content, Blob.of(self.header))
        return stored.padded(_PADDING) if self.is_padded else stored


class Delta(NamedTuple):
    size: int
    sha256: str
    windows: Sequence[Window]
    compression: Compression | None = None

    def stored(self) -> Blob:
        """Return the delta as a file."""
        windows = [
            [frame.size, [["/".join(path), *at] for path, *at in used]] for used, frame in self.windows
        ]
        header = {"size": self.size, "sha256": self.sha256, "windows": windows}
        if self.compression:
            header |= {"compression": self.compression.header.hex(), "padded": self.compression.is_padded}
        line = json.dumps(header, separators=(",", ":")) + "\n"
        return Blob.join([Blob.of(line.encode()), *(window.frame for window in self.windows)])


def parse(file: Blob) -> Delta:
    """Return what a delta's header says, once it is known to be within the limits. Nothing is unpacked."""
    line = file.read(0, _MAX_HEADER).partition(b"\n")[0]
    at, windows = len(line) + 1, []
    try:
        header = json.loads(line)
        for length, named in header["windows"]:
            ranges = [Range(tuple(path.split("/")), *map(_count, extent)) for path, *extent in named]
            windows.append(Window(ranges, file.slice(at, at := at + _count(length))))
        delta = Delta(_count(header["size"]), header["sha256"], windows, _compression(header))
    except (ValueError, RecursionError, AttributeError, KeyError, TypeError, Damaged):
        raise Damaged("it is no delta that gdfs wrote, or it is cut off") from None
    if delta.size > MAX_ZIP_SIZE:
        raise Damaged(f"it would unpack to {delta.size:,} bytes, and the limit is {MAX_ZIP_SIZE:,}")
    if len(windows) != len(range(0, delta.size, WINDOW)) or not all(fit(ranges) for ranges, _ in windows):
        raise Damaged("its windows do not fit its size")
    return delta


def fit(ranges: Sequence[Range]) -> bool:
    """Return whether one window may copy from all of these."""
    return len(ranges) <= MAX_RANGES and sum(one.size for one in ranges) <= MAX_PREFIX


def cost_of(file: Blob) -> int:
    """Return how many bytes resolving a delta takes: its result's, or the game's if those are more."""
    try:
        size, _, windows, _ = parse(file)
    except Damaged:
        return 0  # `resolve` refuses it at no cost
    return max(size, sum(one.size for ranges, _ in windows for one in ranges))


def resolve(delta: Blob, game: Node) -> Blob:
    """Return the bytes that a delta stands for, or raise Damaged. `game` is the root without edits."""
    size, expected, windows, compression = parse(delta)
    parts = []
    for start, (ranges, frame) in zip(range(0, size, WINDOW), windows, strict=True):
        prefix, length = [_bytes_of(one, game) for one in ranges], min(WINDOW, size - start)
        key = "delta", length, frame.identity, *(part.identity for part in prefix)
        parts.append(computed(key, partial(_unpacked, frame, prefix, length), length))
    result = Blob.join(parts)
    try:
        if digest(result) == expected:
            return compression.applied_to(result) if compression else result
    except (Unreadable, PackError) as error:
        raise Damaged(cause_of(error)) from None
    raise Damaged(f"its result has the wrong hash: {_ANOTHER_RELEASE}")


def packed(window: bytes, prefix: Sequence[Blob]) -> bytes:
    """Return the frame of a window."""
    from gdfs.core.zstd import zstd

    option = zstd.CompressionParameter
    options = {option.compression_level: 9, option.window_log: 26, option.enable_long_distance_matching: 1}
    known = zstd.ZstdDict(_joined(prefix), is_raw=True).as_prefix
    return zstd.compress(window, options=dict(options.items()), zstd_dict=known)


def _unpacked(frame: Blob, prefix: Sequence[Blob], size: int) -> bytes:
    from gdfs.core.zstd import zstd

    known = zstd.ZstdDict(_joined(prefix), is_raw=True).as_prefix
    try:
        data = zstd.ZstdDecompressor(known).decompress(frame.read(0, 2 * WINDOW), size + 1)
        if len(data) == size:
            return data
    except zstd.ZstdError:
        pass
    raise Unreadable(f"it does not unpack: {_ANOTHER_RELEASE}")


def _joined(prefix: Sequence[Blob]) -> bytes:
    return Blob.join([Blob.zeros(8), *prefix]).read()  # the library takes no shorter prefix


def _bytes_of(wanted: Range, game: Node) -> Blob:
    entry = lookup(game, wanted.path)
    if not isinstance(entry, File | PackedFile) or wanted.start + wanted.size > entry.data.size:
        raise Damaged(f"the game lacks what it copies from {'/'.join(wanted.path)}: {_ANOTHER_RELEASE}")
    return entry.data.slice(wanted.start, wanted.start + wanted.size)


def _compression(header: Any) -> Compression | None:
    if "compression" not in header:
        return None
    start = bytes.fromhex(header["compression"])
    if len(start) != _CODEC_HEADER or not codec_of(start):
        raise ValueError
    return Compression(start, header["padded"] is True)


def _count(number: object) -> int:
    if type(number) is not int or number < 0:
        raise ValueError
    return number
