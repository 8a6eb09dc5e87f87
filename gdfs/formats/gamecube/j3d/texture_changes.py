"""Changes to a model's textures, made in TEX1 and in a BDL's commands alike."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.formats.gamecube.bti import Bti
from gdfs.formats.gamecube.bti_encodings import ENCODINGS
from gdfs.formats.gamecube.bti_header import PIXEL_SETTINGS, Settings
from gdfs.formats.gamecube.j3d import commands
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.formats.gamecube.j3d.textures import Change, SharedPicture, Textures

REPLACED_BY_THE_GAME = ("ZA", "ZB")


def replaced_by_the_game(picture: SharedPicture) -> list[str]:
    """Return a warning if the game puts a picture of its own in this one's place."""
    if not (name := picture.textures[0].name).startswith(REPLACED_BY_THE_GAME):
        return []
    return [f"Wind Waker replaces {names.printable(name)} with its own, so the edit will not show; revert it"]


def with_settings(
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
    return Change(picture, new, headers), [*dict.fromkeys(warnings), *replaced_by_the_game(picture)]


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
        for field, column in PIXEL_SETTINGS.items():
            value = getattr(settings, field)
            if value != getattr(texture.settings, field) and asked.setdefault(field, value) != value:
                raise PackError(f"its textures share their pixels, so they need the same {column}")
    return asked


def with_changes(sections: Sections, textures: Textures, changes: Sequence[Change]) -> Blob:
    """Return the model with these changes."""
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
