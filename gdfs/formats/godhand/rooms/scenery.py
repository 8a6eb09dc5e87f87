"""The view of a whole room: its scenery, and markers for what its tables place in it."""

from collections.abc import Iterator, Mapping

from gdfs.core.blob import Blob
from gdfs.formats.base import Container, Context, Entry, View, Views
from gdfs.formats.godhand.bank import Bank
from gdfs.formats.godhand.models.glb_views import room_glb
from gdfs.formats.godhand.models.layout import is_model
from gdfs.formats.godhand.models.textures import Textures
from gdfs.formats.godhand.rooms.markers import MARKED_SUFFIXES, Marker, markers


def scenery_views(container: Container, context: Context) -> Views:
    """Return `room.glb` if the container holds any scenery, or else nothing."""
    entries = {entry.name: entry.data for entry in container.entries(Context()) if isinstance(entry, Entry)}
    if not any(_is_scenery(name, data) for name, data in entries.items()):
        return ()
    return [
        View("room.glb", lambda: room_glb(_with_banks(entries), _markers(entries, context)), is_costly=True)
    ]


def _markers(entries: Mapping[str, Blob], context: Context) -> list[Marker]:
    """Return the markers of the tables among the scenery, and of those beside its container."""
    beside = [(name, context.read(name)) for name in context.names() if name.endswith(MARKED_SUFFIXES)]
    return [marker for name, data in [*entries.items(), *beside] if data for marker in markers(name, data)]


def _is_scenery(name: str, data: Blob) -> bool:
    return name.endswith(".scr") and is_model(data)


def _with_banks(entries: Mapping[str, Blob]) -> Iterator[tuple[Blob, Textures]]:
    """Yield each model with the nearest bank before it, or else the first, which is what it takes alone."""
    banks = {name: Textures(name, data) for name, data in entries.items() if data.read(0, 4) in Bank.magic}
    textures = next(iter(banks.values()), Textures())
    for name, data in entries.items():
        textures = banks.get(name, textures)
        if _is_scenery(name, data):
            yield data, textures
