"""Making the deltas for an entry, so that they hold nothing that the game can supply.

A window is first compared with the same part of the entry that it replaces. While its frame is large, other
entries are tried: those of its own container, of the containers around that, and at last of the whole game.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import chain

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.digests import digest
from gdfs.core.errors import Unreadable
from gdfs.core.names import Parts
from gdfs.jobs.delta_sources import Piece, Sources, is_small_container, pieces_of
from gdfs.jobs.diff import own_files
from gdfs.mod.delta import WINDOW, Compression, Delta, Window, fit, packed
from gdfs.overlay.apply import Overlay
from gdfs.overlay.edits import Edit, Edits
from gdfs.overlay.encode_cache import Encoder
from gdfs.tree.lookup import lookup, trail
from gdfs.tree.node import File, Node

_RANGE_COST = 32  # about what one more range adds to a zip, in bytes
_SMALL_FRAME = 128  # one below this size holds too little to search for
_MAX_FAILURES = 3


class DeltaEncoder:
    def __init__(self, source: Node, encoder: Encoder) -> None:
        self._source, self._encoder = source, encoder
        self._in_container = lru_cache(maxsize=8)(self._sources_in)  # entries come in the order of paths

    def deltas(self, path: Parts, new: File, origin: Parts) -> Iterator[tuple[Parts, Delta]]:
        """Yield the deltas that put `new` at `path`. `origin` is that entry's path in the game."""
        old = lookup(self._source, origin)
        return self._deltas(path, new, origin, old if isinstance(old, File) and old.identity.codec else None)

    def _deltas(
        self, path: Parts, new: File, origin: Parts, compressed: File | None
    ) -> Iterator[tuple[Parts, Delta]]:
        """`compressed` is the compressed entry that the delta will land on, if there is one.

        A compressed stream hides the game's bytes from a delta. So such a file goes unpacked, and in a
        container it goes apart, unless its very stream is the game's or it has nothing of the game in it.
        """
        apart = {
            inner: file
            for inner, file in _compressed_within(new)
            if not self._as_stored(file, (*origin, *inner))
        }
        has_own_stream = new.identity.codec and not (apart or self._is_compressed_like(new, compressed))
        if has_own_stream and (exact := self._as_stored(new, origin)):
            yield path, exact
            return
        delta = self._encode(self._without(new, list(apart)), origin)
        needs_telling = new.identity.codec and not compressed
        yield path, delta._replace(compression=Compression.of(new.stored)) if needs_telling else delta
        for inner, file in apart.items():
            yield from self._deltas((*path, *inner), file, (*origin, *inner), None)

    def _is_compressed_like(self, new: File, old: File | None) -> bool:
        codec = old and old.identity.codec
        return bool(
            old and codec and self._encoder.compress(codec, new.data, old.stored).has_same_bytes(new.stored)
        )

    def _as_stored(self, new: File, origin: Parts) -> Delta | None:
        """Return the delta of a compressed file's stream, unless that would hold bytes of the game."""
        stream = self._encode(new.stored, origin)
        with suppress(Unreadable):
            content = self._encode(new.data, origin)
            if any(window.ranges for window in content.windows):
                return stream if stream.stored().size <= content.stored().size + _SMALL_FRAME else None
        return stream

    def _without(self, file: File, emptied: Sequence[Parts]) -> Blob:
        """Return a file's unpacked bytes, with nothing in these entries."""
        if not emptied:
            return file.data
        edits = Edits().changed((), [Edit(path, EMPTY, 0) for path in emptied])
        return Overlay(file.holding(file.data, 0), self._encoder).apply(edits).node.data

    def _encode(self, new: Blob, origin: Parts) -> Delta:
        old = lookup(self._source, origin)
        own = pieces_of(origin, old.data) if isinstance(old, File) and old.data.is_whole else ()
        windows = [self._window(data, own[at : at + 1], origin) for at, data in enumerate(new.chunks(WINDOW))]
        return Delta(new.size, digest(new), windows)

    def _window(self, data: bytes, own: Sequence[Piece], origin: Parts) -> Window:
        search = _Search(data)
        search.try_with(own)
        holders = reversed(list(enumerate(trail(self._source, origin[:-1]))))
        for container in [origin[:depth] for depth, node in holders if is_small_container(node)]:
            if not search.is_small:
                search.try_each(self._in_container(container).sharing_bytes_with(data))
        if not search.is_small:
            search.try_each(self._in_the_game.sharing_bytes_with(data))
        return Window([piece.range for piece in search.used], Blob.of(search.frame))

    def _sources_in(self, container: Parts) -> Sources:
        return Sources(trail(self._source, container)[-1], container)

    @cached_property
    def _in_the_game(self) -> Sources:
        return Sources(self._source, ())


class _Search:
    """The smallest frame that is known for one window, and the pieces of the game that it copies from."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.used: list[Piece] = []
        self.frame = packed(data, ())

    @property
    def is_small(self) -> bool:
        return len(self.frame) < _SMALL_FRAME + len(self._data) // 4096  # even copying takes a few bytes

    def try_each(self, entries: Sequence[Sequence[Piece]]) -> None:
        """Try entries in batches that grow, since a window may be made of hundreds."""
        start, size, failures = 0, 1, 0
        while start < len(entries) and failures < _MAX_FAILURES and not self.is_small:
            is_better = self.try_with(list(chain.from_iterable(entries[start : start + size])))
            start += size
            size, failures = (2 * size, failures) if is_better else (1, failures + 1)

    def try_with(self, pieces: Sequence[Piece]) -> bool:
        """Keep these pieces too if they are worth naming. Return False if they were tried in vain."""
        known = [piece.range for piece in self.used]
        new = [piece for piece in pieces if piece.range not in known]
        if not new:
            return True
        if not fit([*known, *(piece.range for piece in new)]):
            return False
        with suppress(Unreadable):
            frame = packed(self._data, [piece.data for piece in (*new, *self.used)])
            if len(frame) + _RANGE_COST * len(new) < len(self.frame):
                self.frame, self.used = frame, [*new, *self.used]
                return True
        return False


def _compressed_within(file: File, top: Parts = ()) -> Iterator[tuple[Parts, File]]:
    for path, entry in own_files(file, top):
        if entry.identity.codec:
            yield path, entry
        else:
            yield from _compressed_within(entry, path)
