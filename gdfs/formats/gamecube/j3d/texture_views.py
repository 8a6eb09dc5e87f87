"""The views of a model's textures."""

from functools import partial

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.formats.base import Packed, View
from gdfs.formats.gamecube.bti import Bti
from gdfs.formats.gamecube.j3d import commands
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.formats.gamecube.j3d.textures import SharedPicture, Textures

REPLACED_BY_THE_GAME = ("ZA", "ZB")


def texture_views(model: Blob, sections: Sections, textures: Textures) -> list[View]:
    def save(picture: SharedPicture, as_bti: View, saved: Blob) -> Packed:
        assert as_bti.apply
        packed = as_bti.apply(saved)
        if packed.data.has_same_bytes(picture.bti.data):
            return packed._replace(data=model)
        old, new = picture.bti, Bti(packed.data)
        warnings = list(packed.warnings)
        if (name := picture.textures[0].name).startswith(REPLACED_BY_THE_GAME):
            warnings.append(
                f"the game replaces {names.printable(name)} with its own, so the edit will not show"
            )
        try:
            changes = {"TEX1": textures.replaced(picture, new)}
            if (new.width, new.height) != (old.width, old.height) and (section := sections.get("MDL3")):
                slots = {texture.slot for texture in picture.textures}
                changes["MDL3"] = commands.with_size(section, slots, new.width, new.height)
            return Packed(sections.replaced(changes), warnings)
        except Damaged as error:
            raise PackError(f"the model is damaged: {error}") from None

    def png_view(picture: SharedPicture) -> View:
        view = picture.bti.png_view(f"{picture.name}.png")
        return view._replace(apply=partial(save, picture, view), part=picture.textures[0].slot)

    return [png_view(picture) for picture in textures.pictures]
