"""Adding, deleting and renaming a stage's chunks. Those that stay keep their order and padding."""

import re
from bisect import bisect_right
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.base import NEW, Entry, Listing, Packed
from gdfs.formats.layout import big_words, check_offset
from gdfs.formats.windwaker import room_lists
from gdfs.formats.windwaker.chunks import CHUNK, COUNT, FILLER, MAX_CHUNKS, ChunkFile, entry_name
from gdfs.formats.windwaker.layouts import RECORD_SIZES, layout_of
from gdfs.formats.windwaker.room_lists import RoomLists

_MULTIPLE = 32  # of a file's size, where it is one
_NAME = re.compile(r"(?i)([0-9a-z]{4})(~[0-9]+)?\.bin")  # `~9` tells SCOb from SCOB where case does not


class Wanted(NamedTuple):
    """A chunk that the stage is to have."""

    slot: int  # from NEW up if it is added
    tag: bytes


def reshape(stage: ChunkFile, listing: Listing) -> Packed:
    if not all(isinstance(item, Entry) for item in listing):
        raise PackError("a stage has no folders")
    wanted = [Wanted(item.slot, _tag(stage, item.slot, item.name)) for item in listing]
    tags = [tag for _, tag in wanted]
    for slot, tag in wanted:
        if (slot >= NEW or tag != stage.chunks[slot].tag) and tags.count(tag) > 1:
            raise PackError(f"it has a {tag.decode()} chunk already, and the game reads only the first")
    return Packed(with_chunks(stage, wanted))


def _tag(stage: ChunkFile, slot: int, name: str) -> bytes:
    old = stage.chunks[slot] if slot < NEW else None
    if old and name == entry_name(old.tag):
        return old.tag
    typed = match[1].encode() if (match := _NAME.fullmatch(name)) else b""
    tags = [typed] if typed in RECORD_SIZES else [tag for tag in RECORD_SIZES if tag.lower() == typed.lower()]
    if not tags:
        raise PackError(f'"{name}" is not TAG.bin for a chunk that the game loads, such as TRES.bin')
    if len(tags) > 1:
        raise PackError(f'"{name}" could be {" or ".join(map(entry_name, tags))}; letter case counts')
    (tag,) = tags
    if (
        old
        and old.records
        and not (old.tag in RECORD_SIZES and layout_of(old.tag.decode()) == layout_of(tag.decode()))
    ):
        raise PackError(f"{entry_name(old.tag)} cannot become {name}, whose records have other fields")
    return tag


def with_chunks(stage: ChunkFile, wanted: Sequence[Wanted]) -> Blob:
    """Return the stage with these chunks, shifted to make room for the table and to close up any gaps."""
    if len(wanted) > MAX_CHUNKS:
        raise PackError(f"it would have {len(wanted)} chunks, and the limit is {MAX_CHUNKS}")
    if not stage.is_known({tag for _, tag in wanted}):
        raise PackError("a stage must keep one chunk that the game loads")
    kept = [slot for slot, _ in wanted if slot < NEW and stage.chunks[slot].records]
    lists = [RoomLists(stage, slot) for slot in kept if stage.chunks[slot].tag == room_lists.TAG]
    needed = [*(stage.extents[slot] for slot in kept), *(extent for one in lists for extent in one.extents)]
    cuts = _cuts(stage, set(stage.extents).difference(kept), needed)
    table_end = COUNT.size + CHUNK.size * len(wanted)
    growth = table_end - stage.table_end - sum(end - start for start, end in cuts)
    gap = -growth % _MULTIPLE if stage.data.size % _MULTIPLE == 0 else 0  # at the end, it could join a chunk
    check_offset(stage.data.size + growth + gap)

    def moved(offset: int) -> int:
        cut = sum(min(end, offset) - start for start, end in cuts if start < offset)
        return offset + table_end + gap - stage.table_end - cut

    table = COUNT.pack(len(wanted))
    for slot, tag in wanted:
        _, records, start = stage.chunks[slot] if slot < NEW else (tag, 0, stage.data.size)
        table += CHUNK.pack(tag, records, moved(start) if stage.table_end <= start <= stage.data.size else 0)
    data = stage.data.overwrite(
        {at: big_words([moved(to)]) for one in lists for at, to in one.pointers.items()}
    )
    edges = [stage.table_end, *(edge for cut in cuts for edge in cut), data.size]
    body = (data.slice(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True))
    return Blob.join([Blob.of(table + FILLER * gap), *body])


def _cuts(
    stage: ChunkFile, deleted: Collection[int], needed: Sequence[tuple[int, int]]
) -> list[tuple[int, int]]:
    """Return the ranges to cut: each deleted chunk and the table's padding, up to what is needed next."""
    stops = sorted({stage.data.size, *(start for start, _ in needed)})
    starts = [stage.chunks[slot].start for slot in deleted if stage.chunks[slot].records]
    first = min([stops[0], *starts]) - stage.table_end
    if 0 < first < _MULTIPLE and not stage.data.read(stage.table_end, first).strip(FILLER):
        starts.append(stage.table_end)
    cuts: dict[int, int] = {}
    for start in sorted(starts):
        if not any(a <= start < b for a, b in needed):
            cuts.setdefault(stops[bisect_right(stops, start)], start)
    return [(start + (end - start) % 4, end) for end, start in cuts.items()]  # what follows stays aligned
