"""A model's textures as PNGs and as `formats.csv`."""

from collections.abc import Mapping
from functools import partial
from typing import cast

from gdfs.core.blob import Blob
from gdfs.formats.base import Packed, View
from gdfs.formats.gamecube.bti import Bti
from gdfs.formats.gamecube.bti_header import COLUMNS, Settings
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.formats.gamecube.j3d.texture_changes import replaced_by_the_game, with_changes, with_settings
from gdfs.formats.gamecube.j3d.textures import Change, SharedPicture, Textures
from gdfs.formats.settings import RowName, naming, settings_view
from gdfs.media.tables.columns import Integer
from gdfs.media.tables.table import Row

_COLUMNS = Integer("texture", 16), RowName("picture"), *COLUMNS


def texture_views(model: Blob, sections: Sections, textures: Textures) -> list[View]:
    """Return a PNG for each picture, and a table with a row for each texture, since each has its wrapping."""

    def save(picture: SharedPicture, as_bti: View, saved: Blob) -> Packed:
        assert as_bti.apply
        packed = as_bti.apply(saved)
        if packed.data.has_same_bytes(picture.bti.data):
            return packed._replace(data=model)
        new = Bti(packed.data)
        change = Change(picture, new, [texture.header_for(picture.bti, new) for texture in picture.textures])
        warnings = [*packed.warnings, *replaced_by_the_game(picture)]
        return Packed(with_changes(sections, textures, [change]), warnings)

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
                    change, losses = with_settings(sections, picture, wanted)
                changes.append(change)
                warnings += [f"{picture.png_name}: {text}" for text in losses]
        return Packed(with_changes(sections, textures, changes), warnings)

    pngs = [png_view(picture) for picture in textures.pictures]
    return [*pngs, settings_view("formats.csv", model, _COLUMNS, rows, store)] if pngs else []
