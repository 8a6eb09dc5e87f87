"""A model's textures as PNGs and as `formats.csv`, and merging mods' changes to them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import cast

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.formats.base import Packed, View
from gdfs.formats.gamecube.bti import Bti
from gdfs.formats.gamecube.bti_encodings import ENCODINGS
from gdfs.formats.gamecube.bti_header import COLUMNS, Settings
from gdfs.formats.gamecube.j3d import commands
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.formats.gamecube.j3d.textures import Change, SharedPicture, Textures
from gdfs.formats.parts import winners
from gdfs.formats.settings import RowName, naming, settings_view
from gdfs.media.tables.columns import Integer
from gdfs.media.tables.table import Row

REPLACED_BY_THE_GAME = ("ZA", "ZB")

_COLUMNS = Integer("texture", 16), RowName("picture"), *COLUMNS
_SHARED_SETTINGS = {"kind": "pixel_format", "palette_kind": "palette_format", "mipmaps": "mipmaps"}


def texture_views(model: Blob, sections: Sections, textures: Textures) -> list[View]:
    """Return a PNG for each picture, and a table with a row for each texture, since each has its wrapping."""

    def save(picture: SharedPicture, as_bti: View, saved: Blob) -> Packed:
        assert as_bti.apply
        packed = as_bti.apply(saved)
        if packed.data.has_same_bytes(picture.bti.data):
            return packed._replace(data=model)
        new = Bti(packed.data)
        change = Change(picture, new, [texture.header_for(picture.bti, new) for texture in picture.textures])
        warnings = [*packed.warnings, *_replaced_by_the_game(picture)]
        return Packed(_with_changes(sections, textures, [change]), warnings)

    def png_view(picture: SharedPicture) -> View:
        view = picture.bti.png_view(picture.png_name)
        return view._replace(apply=partial(save, picture, view), part=picture.textures[0].slot)

    def rows() -> list[Row]:
        return [
            (texture.slot, picture.png_name, *texture.settings)
            for picture in textures.pictures
            for texture in picture.textures
        ]

    def store(changed: Mapping[int, Row]) -> Packed:
        by_slot = {row[0]: Settings._make(cast(tuple[int, ...], row[2:])) for row in changed.values()}
        changes, warnings = [], []
        for picture in textures.pictures:
            wanted = [by_slot.get(texture.slot, texture.settings) for texture in picture.textures]
            if wanted != [texture.settings for texture in picture.textures]:
                with naming(picture.png_name):
                    change, losses = _with_settings(sections, picture, wanted)
                changes.append(change)
                warnings += [f"{picture.png_name}: {text}" for text in losses]
        return Packed(_with_changes(sections, textures, changes), warnings)

    pngs = [png_view(picture) for picture in textures.pictures]
    return [*pngs, settings_view("formats.csv", model, _COLUMNS, rows, store)] if pngs else []


def _replaced_by_the_game(picture: SharedPicture) -> list[str]:
    if not (name := picture.textures[0].name).startswith(REPLACED_BY_THE_GAME):
        return []
    return [f"Wind Waker replaces {names.printable(name)} with its own, so the edit will not show; revert it"]


def _with_settings(
    sections: Sections, picture: SharedPicture, wanted: Sequence[Settings]
) -> tuple[Change, list[str]]:
    """Return the change that gives each of a picture's textures its settings, with any warnings."""
    asked = _shared_settings(picture, wanted)
    old, shared = picture.bti, picture.bti.header.settings._replace(**asked)
    _check_palette_commands(sections, picture, has_palette=bool(ENCODINGS[shared.kind].capacity))
    data, losses, _ = old.with_settings(shared)
    new, headers, warnings = Bti(data), [], list(losses)
    for texture, settings in zip(picture.textures, wanted, strict=True):
        mipmaps = asked.get("mipmaps", settings.mipmaps)
        header = texture.header_for(old, new).with_sampling(settings._replace(mipmaps=mipmaps))
        headers.append(header.with_levels(new.levels) if "mipmaps" in asked else header)
        warnings += [text for text in header.wrap_warnings() if text not in texture.header.wrap_warnings()]
    return Change(picture, new, headers), [*dict.fromkeys(warnings), *_replaced_by_the_game(picture)]


def _check_palette_commands(sections: Sections, picture: SharedPicture, has_palette: bool) -> None:
    """Refuse to gain or lose a palette in a BDL, unless its materials' commands are already laid out so."""
    if has_palette == bool(picture.bti.colours) or not (section := sections.get("MDL3")):
        return
    with _refusing_damage():
        loads = {
            load for texture in picture.textures for load in commands.palette_loads(section, texture.slot)
        }
    if loads != {has_palette}:
        allowed = "a format without a palette" if has_palette else "C4 or C8"
        raise PackError(f"in a BDL it must stay in {allowed}, as the game rewrites its materials in place")


def _shared_settings(picture: SharedPicture, wanted: Sequence[Settings]) -> dict[str, int]:
    """Return the new settings of the pixels themselves. Changing one texture's row changes them for all."""
    asked: dict[str, int] = {}
    for texture, settings in zip(picture.textures, wanted, strict=True):
        for field, column in _SHARED_SETTINGS.items():
            value = getattr(settings, field)
            if value != getattr(texture.settings, field) and asked.setdefault(field, value) != value:
                raise PackError(f"its textures share their pixels, so they need the same {column}")
    return asked


def with_merged_textures(model: Sections, versions: Sequence[Sections]) -> Packed | None:
    """Return the model with each version's changes to its textures, or None if one has other textures.

    A picture is taken whole from the last version that changes it, and so is each setting of each texture.
    """
    try:
        own, *others = (Textures(sections["TEX1"]) for sections in (model, *versions))
    except Damaged:
        return None
    if any(other.layout() != own.layout() for other in others):
        return None
    pictures, clashes = winners(_pictures(own), list(map(_pictures, others)), str)
    changes = []
    for index, picture in enumerate(own.pictures):
        versions_of_it = [other.pictures[index] for other in others]
        winner = versions_of_it[pictures[picture.png_name]] if picture.png_name in pictures else picture
        headers = []
        for number, texture in enumerate(picture.textures):
            theirs = [version.textures[number].header for version in versions_of_it]
            header, causes = winner.textures[number].header.with_merged_sampling(texture.header, theirs)
            headers.append(header)
            clashes += [f"texture {texture.slot}, {cause}" for cause in causes]
        changes.append(Change(picture, winner.bti, headers))
    return Packed(_with_changes(model, own, changes), clashes)


def _pictures(textures: Textures) -> dict[str, object]:
    """Return what makes each picture, by its PNG's name: all but its place in the file and its sampling."""
    return {
        picture.png_name: (picture.bti.content(), [one.header.without_sampling() for one in picture.textures])
        for picture in textures.pictures
    }


def _with_changes(sections: Sections, textures: Textures, changes: Sequence[Change]) -> Blob:
    headers = {
        texture.slot: header
        for change in changes
        for texture, header in zip(change.picture.textures, change.headers, strict=True)
        if header.without_offsets() != texture.header.without_offsets()
    }
    with _refusing_damage():
        replaced = {"TEX1": textures.replaced(changes)}
        if headers and (section := sections.get("MDL3")):
            replaced["MDL3"] = commands.with_headers(section, headers)
        return sections.replaced(replaced)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except Damaged as error:
        raise PackError(f"the model is damaged: {error}") from None
