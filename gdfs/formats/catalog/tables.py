"""The formats that are tables. Those with no magic, JMP and MSD, are opened by their tags in a DAT."""

from gdfs.formats.base import Format
from gdfs.formats.godhand.room_tables import Areas, Enemies, Objects

FORMATS: list[type[Format]] = [Enemies, Objects, Areas]
