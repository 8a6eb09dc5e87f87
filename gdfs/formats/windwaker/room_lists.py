"""RTBL, the one chunk that holds offsets into the file. Each leads to a head, and that to a list of rooms."""

from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.formats.windwaker.chunks import ChunkFile

TAG = b"RTBL"
MAX_ROOMS = 256  # the game has 64
HEAD = Struct(">B3xI")  # number of rooms, their settings, offset of a byte for each room
_WORD = Struct(">I")


class RoomLists:
    """The lists of rooms that a stage's RTBL points at. Raises Damaged if they are not in the file."""

    def __init__(self, stage: ChunkFile, slot: int) -> None:
        _, count, start = stage.chunks[slot]
        if count > MAX_ROOMS:
            raise Damaged(f"chunk RTBL has {count} rows, and the limit is {MAX_ROOMS}")
        self.pointers: dict[int, int] = {}  # where an offset is stored: the offset
        self.extents: set[tuple[int, int]] = set()
        self.contents: list[bytes] = []  # for each row, all that it leads to but the offsets
        for row, head_at in enumerate(stage.data.words(start, count, "big") if count else ()):
            head = _part(stage, head_at, HEAD.size).read()
            size, rooms_at = HEAD.unpack(head)
            self.pointers[start + _WORD.size * row] = head_at
            self.extents.add((head_at, head_at + HEAD.size))
            self.contents.append(head[:4] + (_part(stage, rooms_at, size).read() if size else b""))
            if size:
                self.pointers[head_at + 4] = rooms_at
                self.extents.add((rooms_at, rooms_at + size))

    def overlaps(self, start: int, end: int) -> bool:
        return any(a < end and start < b for a, b in self.extents)


def of(stage: ChunkFile) -> list[RoomLists]:
    """Return the lists of each RTBL chunk that the stage has. Raises Damaged."""
    return [RoomLists(stage, slot) for slot, chunk in enumerate(stage.chunks) if chunk.tag == TAG]


def _part(stage: ChunkFile, at: int, size: int) -> Blob:
    if not stage.table_end <= at <= stage.data.size - size:
        raise Damaged(f"chunk RTBL points outside the file's data, at byte {at}")
    return stage.data.slice(at, at + size)
