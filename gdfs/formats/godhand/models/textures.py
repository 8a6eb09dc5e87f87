"""The pictures that a model's texture numbers stand for."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from gdfs.core.blob import EMPTY, Blob
from gdfs.core.errors import FormatError
from gdfs.formats.base import Context
from gdfs.formats.godhand.bank import Bank, BankPictures
from gdfs.formats.ps2.tim import Tim

NO_PICTURE = 255


class Texture(NamedTuple):
    path: str  # of its PNG, from the model's folder
    picture: Tim

    def png(self) -> Blob:
        return self.picture.png_view(self.path).render()


class Textures:
    """A bank. With none, or a damaged one, every number stands for no picture."""

    def __init__(self, name: str = "", data: Blob = EMPTY) -> None:
        self.name = name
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
                return Texture(f"{self.name}.d/{entry.name.removesuffix('tim3')}png", Tim(entry.data))
        return None


def material_name(number: int) -> str:
    return f"tex{number:03}"


def picture_name(number: int, checksum: int) -> str:
    """The checksum tells a picture that was changed in the .glb from one changed in the bank since."""
    return f"{material_name(number)}_{checksum:08x}"


def other_entries(context: Context) -> list[str]:
    """Return the names beside a model, less other models: their edits may be waiting for this one's."""
    return [name for name in context.names() if name != context.name and not _is_model_name(name)]


def find_textures(context: Context) -> Textures:
    others = set(other_entries(context))
    names = (name for name in nearest_first(context.names(), context.name) if name in others)
    return Textures(*first_bank(names, context.read))


def _is_model_name(name: str) -> bool:
    return name.lower().endswith((".md", ".scr"))


def nearest_first(names: Sequence[str], name: str) -> list[str]:
    """Where a model's bank is looked for: back from the model, and then on from it."""
    at = names.index(name) if name in names else 0
    return [*reversed(names[:at]), *names[at:]]


def first_bank(names: Iterable[str], read: Callable[[str], Blob | None]) -> tuple[str, Blob]:
    for name in names:
        if (data := read(name)) and data.is_whole and data.read(0, 4) in Bank.magic:
            return name, data
    return "", EMPTY
