"""Which animations go with which models. A BCK names none, and fits any with as many joints."""

from collections.abc import Iterator
from contextlib import suppress

from gdfs.core.errors import FormatError, Unreadable
from gdfs.formats.base import Context
from gdfs.formats.gamecube.j3d.animations.layout import BCK, JOINTS
from gdfs.formats.gamecube.j3d.animations.reading import Stored
from gdfs.formats.gamecube.j3d.joint_names import joint_names, numbered
from gdfs.formats.gamecube.j3d.sections import Sections

# From any folder of an archive that lies beside them.
LINK, LINKS_ANIMATIONS = "../../Link.arc/bdl/cl.bdl", "../../LkAnm.arc/"
_MATERIAL_NAMES_AT = 0x14  # in MAT3


def fitting_animations(context: Context, joints: int) -> Iterator[tuple[str, Stored]]:
    """Yield the path of each BCK that fits the model whose context this is, and the BCK."""
    paths = _in_archive(context, ".bck")
    if context.name.lower() == _base_name(LINK):
        paths += _under(context, LINKS_ANIMATIONS, ".bck")
    for path in paths:
        with suppress(FormatError, Unreadable):
            if (data := context.read(path)) and data.is_whole:
                stored = Stored(data)
                if stored.kind is BCK and stored.count(JOINTS) == joints:
                    yield path, stored


def likely_joint_names(context: Context, joints: int) -> list[str]:
    """Return the names of a BCK's joints: its namesake's, or those on which all the models it fits agree."""
    found = set()
    for path, sections in _models(context):
        with suppress(FormatError, Unreadable):
            if len(own := joint_names(sections)) == joints:
                if _stem(path) == _stem(context.name):
                    return own
                found.add(tuple(own))
    return list(found.pop()) if len(found) == 1 else [numbered(n) for n in range(joints)]


def material_names(context: Context) -> set[str]:
    """Return the names of the materials that the animation whose context this is could be for."""
    found = set()
    for _, sections in _models(context):
        with suppress(FormatError, Unreadable):
            found.update(sections["MAT3"].names(_MATERIAL_NAMES_AT))
    return found


def most_textures(context: Context) -> int:
    """Return the largest number of textures among the models that this animation could be for."""
    most = 0
    for _, sections in _models(context):
        with suppress(FormatError, Unreadable):
            most = max(most, sections["TEX1"].count())
    return most


def _models(context: Context) -> Iterator[tuple[str, Sections]]:
    paths = _in_archive(context, ".bdl", ".bmd")
    if not paths and _under(context, LINKS_ANIMATIONS, context.name.lower()):
        paths = [LINK]
    for path in paths:
        with suppress(FormatError, Unreadable):
            if data := context.read(path):
                yield path, Sections(data)


def _in_archive(context: Context, *suffixes: str) -> list[str]:
    """Return the paths of such files beside this one, and in the folders below it and beside its own."""
    own = context.names()
    beside = [f"../{name}/" for name in _folders(context, "../") if context.names(f"../{name}") != own]
    return _under(context, "", *suffixes) + [
        path for folder in beside for path in _within(context, folder, suffixes)
    ]


def _under(context: Context, top: str, *suffixes: str) -> list[str]:
    folders = [top, *(f"{top}{name}/" for name in _folders(context, top))]
    return [path for folder in folders for path in _within(context, folder, suffixes)]


def _within(context: Context, folder: str, suffixes: tuple[str, ...]) -> list[str]:
    return [folder + name for name in context.names(folder.rstrip("/")) if name.lower().endswith(suffixes)]


def _folders(context: Context, top: str) -> list[str]:
    """Return the names that have no suffix. Those that have one are files, or other archives."""
    return [name for name in context.names(top.rstrip("/")) if "." not in name]


def _base_name(path: str) -> str:
    return path.rpartition("/")[2]


def _stem(path: str) -> str:
    return _base_name(path).rpartition(".")[0].lower()
