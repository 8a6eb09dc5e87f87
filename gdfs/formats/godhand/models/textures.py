"""The pictures that a model's texture numbers stand for."""

from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import FormatError
from gdfs.formats.base import Context
from gdfs.formats.godhand.bank import Bank, BankPictures
from gdfs.formats.ps2.tim import Tim

NO_PICTURE = 255


class Texture(NamedTuple):
    name: str  # that of its PNG, without the suffix
    path: str  # of its PNG, from the model's folder
    picture: Tim

    def png(self) -> Blob:
        return self.picture.png_view(self.path).render()


class Textures:
    """A bank. With none, or a damaged one, every number stands for no picture."""

    def __init__(self, name: str = "", data: Blob = EMPTY) -> None:
        self.name, self.data = name, data
        self.identity: Hashable = data.identity
        self._entries = {}
        with suppress(FormatError):
            entries = BankPictures(data).entries(Context())
            self._entries = {entry.slot: entry for entry in entries if entry.slot < NO_PICTURE}

    def numbers(self) -> list[int]:
        return list(self._entries)

    def get(self, number: int) -> Texture | None:
        entry = self._entries.get(number)
        if entry and entry.data.read(0, 4) in Tim.magic:
            with suppress(FormatError):
                name = entry.name.removesuffix(".tim3")
                return Texture(name, f"{self.name}.d/{name}.png", Tim(entry.data))
        return None

    def first_like(self, number: int) -> int:
        """Return the first picture that has the same bytes as this one, but for padding."""
        stored = {slot: entry.data.read().rstrip(b"\0") for slot, entry in self._entries.items()}
        return next(slot for slot, data in stored.items() if data == stored[number])

    def number_of(self, picture_name: str) -> int | None:
        """Return the number of the picture that a .glb calls this. Blender cuts a name off at a dot."""
        number = picture_name[:3]
        entry = self._entries.get(int(number)) if number.isascii() and number.isdigit() else None
        is_named = entry and entry.name.partition(".")[0] == picture_name.partition(".")[0]
        return entry.slot if entry and is_named else None


def material_name(number: int) -> str:
    return f"tex{number:03}"


def other_entries(context: Context) -> list[str]:
    """Return the names beside a model, less other models: their edits may be waiting for this one's."""
    return [name for name in context.names() if name != context.name and not _is_model_name(name)]


def find_textures(context: Context) -> Textures:
    """Return the bank of the model that `context` names."""
    for name in _likeliest_first(context):
        if (data := context.read(name)) and data.is_whole and data.read(0, 4) in Bank.magic:
            return Textures(name, data)
    return Textures()


def _likeliest_first(context: Context) -> list[str]:
    """Return where to look for a bank: back from the model, and then on from it.

    An enemy's DAT has several MDs, and the k-th takes the k-th TM3 wherever that is.
    """
    names, others = context.names(), set(other_entries(context))
    figures, banks = ([name for name in names if name.lower().endswith(end)] for end in (".md", ".tm3"))
    own = banks[figures.index(context.name) :][:1] if len(figures) > 1 and context.name in figures else []
    at = names.index(context.name) if context.name in names else 0
    return [name for name in (*own, *reversed(names[:at]), *names[at:]) if name in others]


def _is_model_name(name: str) -> bool:
    return name.lower().endswith((".md", ".scr"))
