"""Entries that tell of their container's layout, which gdfs lays out in its own way."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.core.names import Parts
from gdfs.formats.base import Changes
from gdfs.jobs.diff import stored
from gdfs.overlay.diagnostics import as_pack_error
from gdfs.overlay.file import culprits
from gdfs.tree.lookup import lookup
from gdfs.tree.node import File

_WORD = 4
_MAX_SIZE, _MAX_RUNS = 64 * 1024, 64  # of a header, and of the places where it differs


def takes_no_edit(holder: File, entry: File) -> bool:
    """Return whether the container refuses any change to an entry, because it writes that by itself."""
    data, last = entry.stored, entry.stored.size - 1
    if not (data.size and _takes(holder, {})):
        return False
    return not _takes(holder, {entry.slot: data.overwrite({last: bytes([data.read(last)[0] ^ 1])})})


def accepted_part(holder: File, path: Parts, new: Blob) -> Blob | None:
    """Return a header with those of its changed fields that the container lets change."""
    entry = lookup(holder, path)
    if not (isinstance(entry, File) and entry.stored.size == new.size <= _MAX_SIZE):
        return None
    ours, theirs = entry.stored.read(), new.read()
    words = groupby(range(0, len(ours), _WORD), lambda at: ours[at : at + _WORD] != theirs[at : at + _WORD])
    runs = [tuple(run) for differs, run in words if differs]
    if len(runs) > _MAX_RUNS:
        return None

    def read_back(some: Sequence[tuple[int, ...]]) -> Blob:
        patched = entry.stored.overwrite({run[0]: theirs[run[0] : run[-1] + _WORD] for run in some})
        return stored(lookup(_repacked(holder, {entry.slot: patched}), path) or entry)

    refused = culprits(runs, read_back)
    return read_back([run for run in runs if run not in refused])


def _takes(holder: File, changes: Changes) -> bool:
    with suppress(PackError):
        return bool(_repacked(holder, changes))
    return False


def _repacked(holder: File, changes: Changes) -> File:
    assert holder.container
    with as_pack_error():
        return holder.holding(holder.container.repack(changes, holder.context).data, holder.mtime)
