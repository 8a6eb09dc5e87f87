"""Mods' changes to one model's textures, combined by picture and by setting."""

from collections.abc import Mapping, Sequence

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.formats.base import Packed
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.formats.gamecube.j3d.texture_changes import with_changes, with_settings
from gdfs.formats.gamecube.j3d.textures import Change, SharedPicture, Textures
from gdfs.formats.parts import winners


def with_merged_textures(model: Sections, versions: Sequence[Sections]) -> Packed | None:
    """Return the model with each version's changes to its textures, or None if one has other textures.

    A picture is taken whole from the last version that paints it, and so is each setting of each texture.
    """
    try:
        own, *others = (Textures(sections["TEX1"]) for sections in (model, *versions))
    except Damaged:
        return None
    if any(other.layout() != own.layout() for other in others):
        return None
    changes, settings, clashes = [], {}, []
    for index, picture in enumerate(own.pictures):
        theirs = [other.pictures[index] for other in others]
        conversions = picture.bti.conversions_among([version.bti for version in theirs])
        change, causes = _merged_picture(picture, theirs, conversions.versions)
        changes.append(change)
        clashes += [*causes, *(f"{picture.png_name}, {cause}" for cause in conversions.clashes)]
        if conversions.settings:
            settings[picture.png_name] = conversions.settings
    try:
        return Packed(_converted(with_changes(model, own, changes), settings), clashes)
    except PackError:
        return None


def _merged_picture(
    picture: SharedPicture, versions: Sequence[SharedPicture], converted: set[int]
) -> tuple[Change, list[str]]:
    """Return the change that takes the last painting, with each texture's sampling, and any clashes."""
    painted = [picture if n in converted else version for n, version in enumerate(versions)]
    old, *new = ({picture.png_name: _painting(one)} for one in (picture, *painted))
    chosen, clashes = winners(old, new, str)
    winner, headers = painted[chosen[picture.png_name]] if chosen else picture, []
    for number, texture in enumerate(picture.textures):
        theirs = [version.textures[number].header for version in versions]
        header, causes = winner.textures[number].header.with_merged_sampling(texture.header, theirs)
        headers.append(header)
        clashes += [f"texture {texture.slot}, {cause}" for cause in causes]
    return Change(picture, winner.bti, headers), clashes


def _painting(picture: SharedPicture) -> object:
    """Return what makes a picture: all but its place in the file and its sampling."""
    return picture.bti.content(), [texture.header.without_sampling() for texture in picture.textures]


def _converted(model: Blob, settings: Mapping[str, Mapping[str, int]]) -> Blob:
    """Return the model with these fields of Settings changed, for each picture by its PNG's name."""
    if not settings:
        return model
    sections = Sections(model)
    textures, changes = Textures(sections["TEX1"]), []
    for picture in textures.pictures:
        if fields := settings.get(picture.png_name):
            wanted = [texture.settings._replace(**fields) for texture in picture.textures]
            changes.append(with_settings(sections, picture, wanted)[0])
    return with_changes(sections, textures, changes)
