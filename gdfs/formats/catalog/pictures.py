"""The formats that are pictures or executables."""

from gdfs.formats.base import Format
from gdfs.formats.gamecube.banner import Banner
from gdfs.formats.gamecube.dol import Dol
from gdfs.formats.gamecube.rel import Rel
from gdfs.formats.godhand.executable import Executable

FORMATS: list[type[Format]] = [Banner, Executable, Dol, Rel]
