"""Mods' versions of one model, combined: its geometry whole, its colours by cell, its textures by picture."""

from collections.abc import Sequence

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged
from gdfs.formats.base import Packed
from gdfs.formats.gamecube.j3d.colours import Colours, Place, Rgba, with_colours
from gdfs.formats.gamecube.j3d.sections import Sections
from gdfs.formats.gamecube.j3d.texture_merging import with_merged_textures
from gdfs.formats.parts import winners

_LOOKS = "MAT3", "MDL3", "TEX1"  # the other sections are the geometry


def merged(model: Sections, versions: Sequence[Sections]) -> Packed | None:
    """Return the model with every version's changes, or None if one has other materials or textures."""
    try:
        if any(version.faults or version.tags != model.tags for version in versions):
            return None
        if not all(_has_only_known_changes(model, version) for version in versions):
            return None
        if not (looks := _with_looks(model, versions)):
            return None
        geometry = [tag for tag in model.tags if tag not in _LOOKS]
        own, *others = (
            {"the geometry": [one[tag].data.read() for tag in geometry]} for one in (model, *versions)
        )
        chosen, clashes = winners(own, others, str)
        winner = versions[chosen["the geometry"]] if chosen else model
        data = Sections(looks.data).replaced({tag: winner[tag].data for tag in geometry})
    except Damaged:
        return None
    return Packed(data, [*clashes, *looks.warnings])


def _has_only_known_changes(model: Sections, version: Sections) -> bool:
    """Return whether a version's colours and textures account for all that differs in its materials."""
    if (
        model.get("MAT3")
        and Colours(model["MAT3"]).all_but_colours() != Colours(version["MAT3"]).all_but_colours()
    ):
        return False
    if not (commands := version.get("MDL3")) or commands.data.has_same_bytes(model["MDL3"].data):
        return True
    remade = _with_looks(model, [version])
    return bool(remade and Sections(remade.data)["MDL3"].data.has_same_bytes(commands.data))


def _with_looks(model: Sections, versions: Sequence[Sections]) -> Packed | None:
    textured = with_merged_textures(model, versions) if model.get("TEX1") else Packed(model.data)
    if not (textured and model.get("MAT3")):
        return textured
    data, clashes = _with_merged_colours(Sections(textured.data), versions)
    return Packed(data, [*textured.warnings, *clashes])


def _with_merged_colours(model: Sections, versions: Sequence[Sections]) -> tuple[Blob, list[str]]:
    colours = Colours(model["MAT3"])
    names = colours.material_names()

    def name(cell: tuple[Place, int]) -> str:
        place, channel = cell
        return f"{'rgba'[channel]} of {place.colour_name} in the material {names[place.material]}"

    own, *others = (
        {
            (place, channel): value
            for place, colour in one.values.items()
            for channel, value in enumerate(colour)
        }
        for one in (colours, *(Colours(version["MAT3"]) for version in versions))
    )
    chosen, clashes = winners(own, others, name)
    own |= {cell: others[index][cell] for cell, index in chosen.items()}
    changes: dict[Place, Rgba] = {place: tuple(own[place, n] for n in range(4)) for place, _ in chosen}
    return with_colours(model, changes), clashes
