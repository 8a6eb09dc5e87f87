"""Compressing a mod's files again for a patch, which can copy only from the game's streams as they are."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError, Unreadable
from gdfs.core.export import no_progress
from gdfs.formats.base import Changes
from gdfs.jobs import vcdiff
from gdfs.jobs.copies import copies
from gdfs.jobs.delta_sources import Sources
from gdfs.jobs.diff import own_files
from gdfs.mod.delta import WINDOW
from gdfs.tree.lookup import lookup, trail
from gdfs.tree.node import File, Node

_WORTH_IT = 2048  # for fewer bytes of patch than this, a file stays as `build` writes it


class Restreamer:
    """Gives a modded image whose compressed files have the same content, in streams like the game's."""

    def __init__(self, original: File) -> None:
        self._original = original

    def image(self, modded: File) -> Blob:
        return self._stored(modded.holding(modded.stored, 0), self._original)

    def _stored(self, new: File, old: Node | None) -> Blob:
        with suppress(Unreadable, PackError):  # what is damaged or full stays as it is
            if not (isinstance(old, File) and old.stored.has_same_bytes(new.stored)):
                content = self._content(new, old)
                if new.identity.codec:
                    return self._compressed(content, new, old)
                return new.stored if content is new.data else content
        return new.stored

    def _content(self, new: File, old: Node | None) -> Blob:
        """Return a file's unpacked bytes, with new streams for the compressed files in it."""
        changes, blanks = {}, {}
        for path, file in own_files(new):
            if (stored := self._stored(file, old and lookup(old, path))) is not file.stored:
                changes[file.slot], blanks[file.slot] = stored, Blob.zeros(file.stored.size)
        # An entry that has to move leaves its bytes behind, so those are cleared first.
        return _repacked(_repacked(new, blanks), changes).data if changes else new.data

    def _compressed(self, content: Blob, new: File, old: Node | None) -> Blob:
        codec = new.identity.codec
        assert codec
        stream = new.stored if content is new.data else codec.pack(content, new.stored)
        like = old if isinstance(old, File) and _is_akin(old, content) else self._likest(content)
        if not (like and like.identity.codec is codec and _patch_size(like.stored, stream) > _WORTH_IT):
            return stream
        other = codec.pack_like(content, like.stored, copies(like.data, content))
        return (
            other
            if _patch_size(like.stored, other) + _WORTH_IT < _patch_size(like.stored, stream)
            else stream
        )

    def _likest(self, content: Blob) -> File | None:
        """Return the game's compressed file that a new or moved one has most in common with."""
        for pieces in self._sources.sharing_bytes_with(content.read(0, WINDOW)):
            files = (node for node in trail(self._original, pieces[0].range.path) if isinstance(node, File))
            if found := [file for file in files if file.identity.codec]:
                return found[-1]
        return None

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self._original, ())


def _repacked(file: File, changes: Changes) -> File:
    assert file.container
    return file.holding(file.container.repack(changes, file.context).data, 0)


def _is_akin(old: File, content: Blob) -> bool:
    return 2 * _patch_size(old.data, content) < content.size


def _patch_size(old: Blob, new: Blob) -> int:
    return sum(map(len, vcdiff.encode(old, new, no_progress)))
