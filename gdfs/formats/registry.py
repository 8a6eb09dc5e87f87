"""The formats that gdfs opens, and how a file is matched to one: by its structure, never its name."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, FormatError, NotThisFormat, Unreadable, Unsupported, cause_of
from gdfs.formats.base import HEAD_SIZE, Container, Format
from gdfs.formats.gamecube.afc import Afc
from gdfs.formats.gamecube.bmg import Dialogue
from gdfs.formats.gamecube.bti import Bti
from gdfs.formats.gamecube.compression import CODECS, Codec
from gdfs.formats.gamecube.disc import GameCubeDisc
from gdfs.formats.gamecube.j3d.model import J3d
from gdfs.formats.gamecube.rarc import Rarc
from gdfs.formats.godhand.bank import Bank
from gdfs.formats.godhand.dat import TaggedDat
from gdfs.formats.godhand.effects import Efm, Emd, Emm
from gdfs.formats.godhand.event import Event
from gdfs.formats.godhand.menu_picture import MenuPicture
from gdfs.formats.godhand.model import Model
from gdfs.formats.godhand.motion import Motion
from gdfs.formats.godhand.room import WikiMap
from gdfs.formats.godhand.sequence import EventSequence
from gdfs.formats.godhand.sound_bank import SoundBank
from gdfs.formats.images.foreign import ForeignImage
from gdfs.formats.ps2.adx import Adx
from gdfs.formats.ps2.afs import Afs
from gdfs.formats.ps2.iso import Iso
from gdfs.formats.ps2.tim import Tim
from gdfs.formats.windwaker.actor_table import ActorTable
from gdfs.formats.windwaker.collision import Collision
from gdfs.formats.windwaker.item_table import ItemTable
from gdfs.formats.windwaker.stage import Stage

# The first that accepts a file has it. A file with one of these formats' magic is shown to no other.
FORMATS: list[type[Format]] = [
    Afs,
    Rarc,
    Emd,
    Efm,
    Emm,
    ItemTable,
    Bank,
    Tim,
    Model,
    Motion,
    EventSequence,
    SoundBank,
    J3d,
    Dialogue,
    ForeignImage,
    GameCubeDisc,
    ActorTable,
    Stage,
    WikiMap,
    TaggedDat,
    Event,
    Bti,
    Iso,
    Adx,
    MenuPicture,
    Collision,
    Afc,
]

COMPANIONS = {"_data.afs": "godhand.fst"}  # a container, and the sibling that it reads; in lower case

LEAF_MAGIC: set[bytes] = set()
_BY_MAGIC = {magic: [kind] for kind in FORMATS for magic in kind.magic}
_SNIFFED = [kind for kind in FORMATS if not kind.magic]


class Identity(NamedTuple):
    format: Format | None = None
    codec: Codec | None = None
    unpacked: Blob | None = None
    problem: Exception | None = None  # why it has no format, where there is more to say than "it is none"
    is_damaged: bool = False


PLAIN = Identity()


def identify(stored: Blob, opener: Callable[[Blob], Format] | None = None) -> Identity:
    """Reads only headers and tables. Raises only if the host's disk fails."""
    try:
        head = stored.read(0, HEAD_SIZE)
        if opener and stored.is_whole and head[:4] not in CODECS:
            with suppress(FormatError):
                return Identity(opener(stored))
        if (codec := CODECS.get(head[:4])) and stored.is_whole:
            unpacked = codec.unpack(stored)
            found = _match(unpacked, unpacked.read(0, HEAD_SIZE), skip=Iso)  # its mark lies too far in
            return found._replace(codec=codec, unpacked=unpacked)
        return PLAIN if head[:4] in LEAF_MAGIC else _match(stored, head)
    except (Damaged, Unreadable) as error:
        return Identity(problem=Damaged(cause_of(error)), is_damaged=True)


def view_sources(name: str) -> tuple[str, ...]:
    """The names of the siblings that `name` could be a view of."""
    stem, _, suffix = name.rpartition(".")
    return (
        (stem, f"{stem}.tim3", stem.removesuffix(".chests"))
        if suffix.lower() in ("png", "csv", "d", "json", "wav")
        else ()
    )


def _match(data: Blob, head: bytes, skip: type[Format] | None = None) -> Identity:
    found = PLAIN
    size = data.size
    for kind in _BY_MAGIC.get(head[:4]) or [kind for kind in _SNIFFED if kind.sniff(head, size)]:
        if kind is skip or not (data.is_whole or (issubclass(kind, Container) and kind.opens_when_cut_off)):
            continue
        try:
            return Identity(kind(data))
        except Unsupported as error:
            return Identity(problem=Unsupported(str(error)))
        except (FormatError, Unreadable) as error:
            if not isinstance(error, NotThisFormat) and not found.is_damaged:
                problem = Damaged(f"damaged {kind.label}: {cause_of(error)}")
                found = Identity(problem=problem, is_damaged=issubclass(kind, Container))
            elif error.args and not found.problem:
                found = Identity(problem=NotThisFormat(str(error)))
    return found
