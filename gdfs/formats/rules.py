"""All the rules, and the one that holds for every game."""

from collections.abc import Iterator

from gdfs.formats.base import Container, Facts, Format
from gdfs.formats.findings import Finding, GameFile, Rule
from gdfs.formats.gamecube import rules as gamecube
from gdfs.formats.gamecube.disc import GameCubeDisc
from gdfs.formats.godhand import rules as godhand
from gdfs.formats.ps2 import rules as ps2
from gdfs.formats.ps2.iso.image import Iso
from gdfs.formats.windwaker import rules as windwaker


def stays_readable(file: GameFile) -> Iterator[Finding]:
    """Report an entry that is no longer in its format, since a game parses it as that regardless."""
    if not (file.original and (old := file.original.format)):
        return
    if cause := file.damage:
        cause = f"it can no longer be read in its format ({old.label}): {cause}"
    elif type(file.format) is type(old) or all(isinstance(one, Container) for one in (old, file.format)):
        return
    else:
        cause = f"the game expects this entry's format ({old.label}), and it is not in that format"
    if not file.original.damage:
        yield file.error(f"{cause}; revert it, and save an undamaged file, or save your edit over a view")


RULES: list[Rule] = [stays_readable, *ps2.RULES, *gamecube.RULES, *godhand.RULES, *windwaker.RULES]


def is_disc(kind: Format | None) -> bool:
    """Return whether a file of this format is a whole game, which an emulator boots."""
    return isinstance(kind, GameCubeDisc | Iso)


def limits(file: GameFile) -> Facts:
    """Return what `gdfs info` says of a file's limits, such as the room that is left in its buffer."""
    return godhand.buffer_facts(file)
