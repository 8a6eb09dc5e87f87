"""The merge of several mods' versions of a stage, chunk by chunk."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.base import NEW, Context, Packed
from gdfs.formats.windwaker import room_lists
from gdfs.formats.windwaker.chunks import FILLER, ChunkFile, entry_name
from gdfs.formats.windwaker.layouts import LINKED, RECORD_SIZES
from gdfs.formats.windwaker.records import Records
from gdfs.formats.windwaker.reference_merge import merge_references
from gdfs.formats.windwaker.stage_shape import Wanted, with_chunks

_Key = tuple[bytes, int]  # a tag, and how many chunks before this one have it


class _Content(NamedTuple):
    """A chunk without what depends on its place in the file."""

    records: int
    data: bytes


def merge(original: ChunkFile, versions: Sequence[ChunkFile]) -> Packed:
    """Return the merged stage. Raises PackError if it cannot be stored."""
    old = _contents(original, {})
    changed = [_contents(version, old) for version in versions]
    frame, in_frame = original, old
    merged: dict[_Key, _Content] = {}
    linked = _merge_linked([old, *changed])
    warnings = []
    for key in dict.fromkeys(key for contents in (old, *changed) for key in contents):
        changes = [contents.get(key) for contents in changed if contents.get(key) != old.get(key)]
        content, clashes = linked.get(key) or _merge_chunk(key[0], old.get(key), changes)
        warnings += [f"{entry_name(key[0])}: {clash}" for clash in clashes]
        if content:
            merged[key] = content
        if key[0] == room_lists.TAG and content and changes:  # it points into its own file, so that is kept
            frame, in_frame = next(
                pair for pair in zip(versions, changed, strict=True) if pair[1].get(key) == content
            )
    return Packed(_stored(frame, in_frame, merged), warnings)


def _keys(stage: ChunkFile) -> Iterator[_Key]:
    seen: Counter[bytes] = Counter()
    for tag, _, _ in stage.chunks:
        yield tag, seen[tag]
        seen[tag] += 1


def _contents(stage: ChunkFile, original: dict[_Key, _Content]) -> dict[_Key, _Content]:
    lists = room_lists.of(stage)
    if any(
        one.overlaps(*extent) for one in lists for extent in stage.extents.values() if extent[0] < extent[1]
    ):
        raise PackError("RTBL points into another chunk")
    contents = {}
    for slot, key in enumerate(_keys(stage)):
        tag, records, _ = stage.chunks[slot]
        if tag == room_lists.TAG:
            data = b"".join(lists[key[1]].contents)
        else:
            data = _unpadded(tag, _Content(records, stage.chunk_data(slot).read()), original.get(key))
        contents[key] = _Content(records, data)
    return contents


def _unpadded(tag: bytes, new: _Content, old: _Content | None) -> bytes:
    """Return a chunk's bytes without the file's padding, into which the last chunk can seem to run on."""
    if old and old.records == new.records:
        size = len(old.data)
    elif not old or _spare(tag, old) == 0:
        size = new.records * RECORD_SIZES.get(tag, len(new.data))
    else:
        return new.data
    return new.data if new.data[size:].strip(FILLER + b"\0") else new.data[:size]


def _spare(tag: bytes, content: _Content) -> int | None:
    return len(content.data) - content.records * RECORD_SIZES[tag] if tag in RECORD_SIZES else None


def _merge_linked(stages: Sequence[dict[_Key, _Content]]) -> dict[_Key, tuple[_Content, Sequence[str]]]:
    """Merge the chunks that refer to one another. `stages` are the original, and then each version."""
    tables = {}
    for tag in LINKED:
        contents = [stage.get((tag.encode(), 0)) for stage in stages]
        is_deleted = contents[0] and not all(contents)
        if any(contents) and not is_deleted and all(_spare(tag.encode(), c) == 0 for c in contents if c):
            tables[tag] = [Records(tag, 0, Blob.of(content.data if content else b"")) for content in contents]
    merged = merge_references({tag: [table.rows() for table in versions] for tag, versions in tables.items()})
    return {
        (tag.encode(), 0): (_Content(len(one.rows), tables[tag][0].with_rows(one.rows).read()), one.warnings)
        for tag, one in merged.items()
    }


def _merge_chunk(
    tag: bytes, old: _Content | None, changes: Sequence[_Content | None]
) -> tuple[_Content | None, Sequence[str]]:
    """Return the merged chunk and its clashes. None stands for a chunk that is absent."""
    edits = [change for change in changes if change]
    if not changes:
        return old, []
    if not changes[-1]:
        return None, ["one mod changes it, and a later one deletes it"] * bool(edits)
    clashes = ["one mod deletes it, and a later one changes it, so it stays"] * (None in changes)
    if len(set(edits)) == 1:
        return edits[0], clashes
    if not (merged := _merge_records(tag, old or _Content(0, b""), edits)):
        return edits[-1], [*clashes, "two mods change it, and as it has no rows to merge, the later wins"]
    return merged[0], [*clashes, *merged[1]]


def _merge_records(
    tag: bytes, old: _Content, edits: Sequence[_Content]
) -> tuple[_Content, Sequence[str]] | None:
    contents = [old, *edits]
    spare, *others = {_spare(tag, content) for content in contents}
    is_long_stag = tag == b"STAG" and all(content.records == 1 for content in contents)
    if tag == room_lists.TAG or others or spare is None or spare < 0 or (spare and not is_long_stag):
        return None
    table = Records(tag.decode(), spare, Blob.of(old.data))
    if not (packed := table.merge([Blob.of(edit.data) for edit in edits], Context())):
        return None
    return _Content((packed.data.size - spare) // RECORD_SIZES[tag], packed.data.read()), packed.warnings


def _stored(frame: ChunkFile, present: dict[_Key, _Content], merged: dict[_Key, _Content]) -> Blob:
    if list(present) != list(merged):
        slots = {key: slot for slot, key in enumerate(present)}
        frame = type(frame)(with_chunks(frame, [Wanted(slots.get(key, NEW), key[0]) for key in merged]))
    changes = {
        slot: Blob.of(content.data)
        for slot, (key, content) in enumerate(merged.items())
        if content != present.get(key)
    }
    result = type(frame)(frame.repack(changes, Context()).data)
    if [chunk.records for chunk in result.chunks] != [content.records for content in merged.values()]:
        raise PackError("a chunk of unknown records has another number of them")
    return result.data
