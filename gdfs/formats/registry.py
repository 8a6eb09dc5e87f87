"""The formats that gdfs opens, and how a file is matched to one: by its structure, never its name."""

from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, FormatError, NotThisFormat, Unreadable, Unsupported, cause_of
from gdfs.formats.base import HEAD_SIZE, Container, Format, Opener
from gdfs.formats.catalog import animations, pictures, tables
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

__all__ = ["CODECS", "FILE_MAGIC", "FORMATS", "PLAIN", "Codec", "Identity", "identify", "register"]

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
    *animations.FORMATS,
    *tables.FORMATS,
    *pictures.FORMATS,
]

_by_magic: dict[bytes, list[type[Format]]] = {}
_sniffed: list[type[Format]] = []
FILE_MAGIC: set[bytes] = set()  # of files that are never folders, which a listing need not parse


def register(kind: type[Format]) -> None:
    for magic in kind.magic:
        _by_magic[magic] = [kind]
    if not kind.magic:
        _sniffed.append(kind)
    if not issubclass(kind, Container):
        FILE_MAGIC.update(kind.magic)


for _kind in FORMATS:
    register(_kind)


class Identity(NamedTuple):
    format: Format | None = None
    codec: Codec | None = None
    unpacked: Blob | None = None
    problem: Exception | None = None  # why it has no format, where there is more to say than "it is none"
    is_damaged: bool = False


PLAIN = Identity()


def identify(stored: Blob, opener: Opener | None = None) -> Identity:
    """Reads only headers and tables. Raises only if the host's disk fails."""
    try:
        head = stored.read(0, HEAD_SIZE)
        if (codec := CODECS.get(head[:4])) and stored.is_whole:
            unpacked = codec.unpack(stored)
            # An ISO's mark lies too far in to peek at.
            found = _match(unpacked, unpacked.read(0, HEAD_SIZE), opener, skip=Iso)
            return found._replace(codec=codec, unpacked=unpacked)
        return _match(stored, head, opener)
    except (Damaged, Unreadable) as error:
        return Identity(problem=Damaged(cause_of(error)), is_damaged=True)


def _match(data: Blob, head: bytes, opener: Opener | None, skip: type[Format] | None = None) -> Identity:
    found, size, is_whole = PLAIN, data.size, data.is_whole
    if opener and is_whole:
        try:
            return Identity(opener(data))
        except FormatError as error:
            found = Identity(problem=type(error)(str(error))) if error.args else PLAIN
    for kind in _by_magic.get(head[:4]) or [kind for kind in _sniffed if kind.sniff(head, size)]:
        if kind is skip or not (is_whole or (issubclass(kind, Container) and kind.opens_when_cut_off)):
            continue
        try:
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
