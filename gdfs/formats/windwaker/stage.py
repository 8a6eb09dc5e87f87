"""DZR (a room) and DZS (a stage): chunks of records whose sizes the file does not store."""

from functools import partial

from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat
from gdfs.formats.base import Context, Entry, Format, Views
from gdfs.formats.windwaker.actors import SCALED_ACTOR, UNSCALED_ACTOR, actor_view
from gdfs.formats.windwaker.chunks import FILLER, Chunk, ChunkFile


def _layers(prefix: str) -> str:
    return " ".join(prefix + layer for layer in "0123456789ab")


_UNSCALED = f"ACTR TRES TGOB PLYR {_layers('ACT')} {_layers('TRE')}"
_SCALED = f"SCOB TGSC DOOR TGDR {_layers('SCO')}"
_ACTOR_TAGS = frozenset(f"{_UNSCALED} {_SCALED}".encode().split())
_TAGS_BY_SIZE = {
    0x38: "2DMA 2Dma",
    0x2C: "Pale",
    SCALED_ACTOR.size: f"{_SCALED} Virt",
    UNSCALED_ACTOR.size: _UNSCALED,
    0x1C: "SOND LGHT LGTV",
    0x18: "EVNT",
    0x14: "CAMR RCAM AROB RARO FLOR STAG",
    0x10: "SHIP PPNT RPPN DMAP",
    0x0C: "SCLS MULT PATH RPAT Colo",
    8: "FILI EnvR",
    4: "MEMA RTBL",
    2: "MECO",
    1: "LBNK",
}
RECORD_SIZES = {tag: size for size, tags in _TAGS_BY_SIZE.items() for tag in tags.encode().split()}


class Stage(ChunkFile):
    label = "DZR/DZS stage"

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self.locate_chunks()

    def is_known(self, tags: set[bytes]) -> bool:
        return bool(tags & RECORD_SIZES.keys())

    def record_size(self, chunk: Chunk) -> int | None:
        return RECORD_SIZES.get(chunk.tag)

    def measure(self, chunk: Chunk, room: int) -> int:
        """Old stages and other games use other record sizes. Such a chunk runs to the next one."""
        if chunk.tag not in RECORD_SIZES:
            return room
        usual = chunk.records * RECORD_SIZES[chunk.tag]
        is_last = chunk.start + room == self.data.size
        divides_evenly = room % (4 * chunk.records) == 0
        if usual > room:
            return usual if is_last else room  # at the end, that is a file that is cut off
        if room - usual < (32 if is_last else 4) or not divides_evenly or chunk.tag == b"RTBL":
            return usual
        rest = self.data.read(chunk.start + usual, min(room - usual, 256))
        return room if rest.strip(FILLER) and rest.strip(b"\0") else usual

    def entries(self, context: Context) -> list[Entry]:
        entries = super().entries(context)
        return [
            entry._replace(opener=partial(Actors, size)) if (size := self._actor_size(entry)) else entry
            for entry in entries
        ]

    def _actor_size(self, entry: Entry) -> int | None:
        tag, records, _ = self.chunks[entry.slot]
        is_usual = tag in _ACTOR_TAGS and entry.data.size == RECORD_SIZES[tag] * records
        return RECORD_SIZES[tag] if is_usual else None


class Actors(Format):
    label = "actor records"

    def __init__(self, record_size: int, data: Blob) -> None:
        super().__init__(data)
        if data.size % record_size:
            raise NotThisFormat
        self._is_scaled = record_size == SCALED_ACTOR.size

    def views(self, context: Context) -> Views:
        return [actor_view(f"{context.name}.csv", self.data, is_scaled=self._is_scaled)]
