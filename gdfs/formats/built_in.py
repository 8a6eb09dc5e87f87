"""The formats that come with gdfs, each with the sign of a file that may be of it.

A format is imported when a file first shows its sign. The format's own `sniff` and constructor then decide.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from importlib import import_module

from gdfs.core.blob import Blob
from gdfs.core.errors import Unreadable
from gdfs.formats.base import Format
from gdfs.formats.images.compressed import LABELS, is_wii

Sign = Callable[[bytes, Blob], object]  # true of the first bytes and the whole of every file of a format


class BuiltIn:
    """A format that may not have been imported yet. Its name is `module:Class`, within this package."""

    def __init__(self, name: str, has_from_view: bool) -> None:
        self.name, self.has_from_view = name, has_from_view

    @cached_property
    def kind(self) -> type[Format]:
        module, _, name = self.name.partition(":")
        kind: type[Format] = getattr(import_module(f"gdfs.formats.{module}"), name)
        return kind


class ByMagic(BuiltIn):
    """A format whose sign is its first four bytes."""

    def __init__(
        self, name: str, *magic: bytes, is_container: bool = False, has_from_view: bool = False
    ) -> None:
        super().__init__(name, has_from_view)
        self.magic, self.is_container = magic, is_container


class BySign(BuiltIn):
    """A format with no magic. Every entry of every listing may be asked for its sign."""

    def __init__(self, name: str, sign: Sign, has_from_view: bool = False) -> None:
        super().__init__(name, has_from_view)
        self.sign = sign


def _has_iso_mark(head: bytes, data: Blob) -> bool:
    try:
        return data.size > 0x8000 and data.read(0x8000, 6) == b"\1CD001"
    except Unreadable:
        return True  # the format will say what is wrong


def _is_chunked(head: bytes, data: Blob) -> bool:
    return head[:3] == b"\0\0\0" and head[3:4] > b"\0" and head[4:5] >= b" "  # a small count, then a tag


def _has_texture_header(head: bytes, data: Blob) -> bool:
    return head[:1] <= b"\x0e" and any(head[4:6]) and head[6:7] <= b"\2"  # pixel format, height, wrapping


def _has_tiles(head: bytes, data: Blob) -> bool:
    return int.from_bytes(head[12:14], "little") % 0x2000 == 0x100  # whole tiles, and the commands after them


_IMAGE_STARTS = (*LABELS, b"WBFS", b"\0\xff\xff\xff")

ISO = BySign("ps2.iso:Iso", _has_iso_mark)

# The first that accepts a file has it. A file with one of these formats' magic is not asked for other signs.
FORMATS: list[BuiltIn] = [
    ByMagic("ps2.afs:Afs", b"AFS\0", is_container=True),
    ByMagic("ps2.tim:Tim", b"TIM2", b"TIM3", has_from_view=True),
    ByMagic("godhand.bank:Bank", b"TM3\0"),
    ByMagic("godhand.effects:Efm", b"EFM\0", is_container=True),
    ByMagic("godhand.effects:Emd", b"EMD\0", is_container=True),
    ByMagic("godhand.effects:Emm", b"EMM\0", is_container=True),
    ByMagic("godhand.executable:Executable", b"\x7fELF"),
    ByMagic("godhand.model:Model", b"scr\0"),
    ByMagic("godhand.motion:Motion", b"mtb3"),
    ByMagic("godhand.rooms.tables:Areas", b"SCA\0"),
    ByMagic("godhand.rooms.tables:Enemies", b"EMS\0"),
    ByMagic("godhand.rooms.tables:Objects", b"OMS\0"),
    ByMagic("godhand.sequence:EventSequence", b"SEQ\0"),
    ByMagic("godhand.sound_bank:SoundBank", b"SES\0"),
    ByMagic("gamecube.banner:Banner", b"BNR1", b"BNR2", has_from_view=True),
    ByMagic("gamecube.bmg:Dialogue", b"MESG", has_from_view=True),
    ByMagic("gamecube.j3d.animations.file:Animation", b"J3D1", has_from_view=True),
    ByMagic("gamecube.j3d.model:J3d", b"J3D2"),
    ByMagic("gamecube.rarc:Rarc", b"RARC", is_container=True),
    ByMagic("windwaker.item_table:ItemTable", b"ITEM", is_container=True),
    BySign("images.foreign:ForeignImage", lambda head, _: head.startswith(_IMAGE_STARTS) or is_wii(head)),
    BySign("gamecube.disc:GameCubeDisc", lambda head, _: head[28:32] == b"\xc2\x33\x9f\x3d"),
    BySign("windwaker.actor_table:ActorTable", _is_chunked),
    BySign("windwaker.stage:Stage", _is_chunked),
    BySign(
        "godhand.wiki_map:WikiMap", lambda head, data: 0 < int.from_bytes(head[16:20], "little") < data.size
    ),
    BySign("godhand.dat:TaggedDat", lambda head, _: head[3:4] == b"\0" and head[:3] != b"\0\0\0"),
    BySign("godhand.event:Event", lambda head, _: head[7:20:4] == b"\0\0\0\0" and any(head[4:7])),
    BySign("gamecube.bti:Bti", _has_texture_header, has_from_view=True),
    ISO,
    BySign("ps2.adx:Adx", lambda head, _: head[:2] == b"\x80\0", has_from_view=True),
    BySign("godhand.menu_picture:MenuPicture", _has_tiles, has_from_view=True),
    BySign("windwaker.collision:Collision", lambda head, _: head[:41:8] == bytes(6) and any(head[40:44])),
    BySign("gamecube.afc:Afc", lambda head, _: head[10:14] == b"\0\4\0\x10", has_from_view=True),
    BySign("gamecube.dol:Dol", lambda head, _: head[:4] == b"\0\0\1\0"),
    BySign("gamecube.rel:Rel", lambda head, _: head[4:15] == bytes(11) and any(head[15:16])),
]

COMPRESSED = b"Yaz0", b"Yay0"  # the magic of each of `gamecube.compression.CODECS`
