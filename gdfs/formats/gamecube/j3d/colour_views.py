"""`materials.csv`: a row for each colour of each material."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import cast

from gdfs.core.errors import Damaged, PackError, Unreadable
from gdfs.formats.base import Packed, View
from gdfs.formats.gamecube.j3d.colours import Colours, Place, Rgba, with_colours
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.formats.table_views import Table, csv_view
from gdfs.media.tables import text
from gdfs.media.tables.columns import Label, Signed, Value
from gdfs.media.tables.table import Row, SavedRows, cell_error, listed_rows

# The channels that the game sets by itself in most models, by the colour's name.
_SET_BY_THE_GAME = {"register0": slice(0, 3), "konst0": slice(0, 3), "register3": slice(3, 4)}
_SHORT = 1 << 16


class _MaterialName(Label):
    def show(self, value: Value) -> str:
        return text.quote(str(value))


class _Channel(Signed):
    def parse(self, cell: str) -> int | None:
        try:
            return super().parse(cell)
        except ValueError:
            raise ValueError(
                "it must be a whole number from 0 to 255, or -1024 to 1023 in a register"
            ) from None


_MATERIAL, _COLOUR, _CHANNELS = _MaterialName("material"), Label("colour"), [_Channel(c, 16) for c in "rgba"]


def colour_view(sections: Sections) -> View:
    """Return the view. A row that is left out of a save stays as it is."""
    colours = cache(lambda: Colours(sections["MAT3"]))

    def rows() -> list[Row]:
        try:
            names, values = colours().material_names(), colours().values
        except Damaged as error:
            raise Unreadable(f"the model is damaged: {error}") from None
        return [
            (names[place.material], place.colour_name, *(channel % _SHORT for channel in colour))
            for place, colour in values.items()
        ]

    def store(saved: SavedRows) -> Packed:
        try:
            changes = list(_changes(colours(), saved))
            data = with_colours(sections, {place: colour for _, place, colour in changes})
        except Damaged as error:
            raise PackError(f"the model is damaged: {error}") from None
        return Packed(data, _warnings(colours().values, changes))

    table = Table(sections.data, [_MATERIAL, _COLOUR, *_CHANNELS], rows, store)
    return csv_view("materials.csv", table)._replace(part="colours")


def _changes(colours: Colours, saved: SavedRows) -> Iterator[tuple[int, Place, Rgba]]:
    """Yield the number, the place and the new colour of each row that has changed."""
    materials = {_key(name): number for number, name in enumerate(colours.material_names())}
    places = {(place.material, place.colour_name): place for place in colours.values}
    seen = set()
    for number, (name, colour_name, *cells) in saved.items():
        if (material := materials.get(_key(name))) is None:
            raise cell_error(
                number, _MATERIAL, str(name), "there is none of that name, and none can be added"
            )
        if not (place := places.get((material, _key(colour_name).replace(" ", "")))):
            own = ", ".join(key for owner, key in places if owner == material)
            raise cell_error(number, _COLOUR, str(colour_name), f"the material has only {own}")
        if place in seen:
            raise cell_error(
                number, _COLOUR, str(colour_name), "this material has another row for it already"
            )
        seen.add(place)
        colour = tuple((cast(int, cell) + _SHORT // 2) % _SHORT - _SHORT // 2 for cell in cells)
        for column, old, new in zip(_CHANNELS, colours.values[place], colour, strict=True):
            if new != old and new not in (values := place.kind.values):
                raise cell_error(number, column, str(new), f"it must be from {values[0]} to {values[-1]}")
        if colour != colours.values[place]:
            yield number, place, colour


def _key(cell: Value) -> str:
    return str(cell).strip().casefold()


def _warnings(old: Mapping[Place, Rgba], changes: Sequence[tuple[int, Place, Rgba]]) -> list[str]:
    rows = [
        number
        for number, place, colour in changes
        if (channels := _SET_BY_THE_GAME.get(place.colour_name)) and colour[channels] != old[place][channels]
    ]
    advice = "the game sets this colour itself in most models; if the edit does not show, change another"
    return [f"{listed_rows(rows)}: {advice}"] if rows else []
