"""The view of a whole room's scenery."""

from collections.abc import Iterator, Mapping

from gdfs.core.blob import Blob
from gdfs.formats.base import Container, Context, Entry, View, Views
from gdfs.formats.godhand.bank import Bank
from gdfs.formats.godhand.models.glb_views import room_glb
from gdfs.formats.godhand.models.layout import is_model
from gdfs.formats.godhand.models.textures import Textures


def scenery_views(container: Container) -> Views:
    entries = {entry.name: entry.data for entry in container.entries(Context()) if isinstance(entry, Entry)}
    if not any(_is_scenery(name, data) for name, data in entries.items()):
        return ()
    return [View("room.glb", lambda: room_glb(_with_banks(entries)), is_costly=True)]


def _is_scenery(name: str, data: Blob) -> bool:
    return name.endswith(".scr") and is_model(data)


def _with_banks(entries: Mapping[str, Blob]) -> Iterator[tuple[Blob, Textures]]:
    """Each takes the nearest bank before it, or else the first, as it does alone."""
    banks = {name: Textures(name, data) for name, data in entries.items() if data.read(0, 4) in Bank.magic}
    textures = next(iter(banks.values()), Textures())
    for name, data in entries.items():
        textures = banks.get(name, textures)
        if _is_scenery(name, data):
            yield data, textures
