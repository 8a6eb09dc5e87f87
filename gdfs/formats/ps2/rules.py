"""What a PS2 cannot take, and what no DVD holds."""

from collections.abc import Iterator

from gdfs.core.limits import MIB
from gdfs.core.names import Parts
from gdfs.formats.findings import Finding, GameFile, Rule
from gdfs.formats.ps2.iso import console
from gdfs.formats.ps2.iso.image import MEDIA, Iso
from gdfs.formats.ps2.iso.records import SECTOR, Record, Span
from gdfs.formats.ps2.iso.trees import Trees

_LARGEST_CD = 900 * MIB


def files_can_be_found(image: GameFile) -> Iterator[Finding]:
    """Report the files that the driver cannot find. The game never asks for a new one, so that warns."""
    if not (disc := _ps2_disc(image)):
        return
    for path, folder in _folders(disc.all[0].root):
        for record, found_instead in console.lost_files(folder):
            if found_instead:
                cause = (
                    f"the console compares {console.NAME_LENGTH} characters of a name, "
                    f"and so finds {found_instead.name} instead; rename one of them"
                )
            else:
                cause = (
                    "the console reads one sector of a folder's listing, and this file lies past it; "
                    "move some files to another folder"
                )
            is_new = image.original and not image.original.find(*path, record.name)
            yield Finding((*image.path, *path, record.name), cause, not is_new, "lost")


def path_table_is_in_place(image: GameFile) -> Iterator[Finding]:
    if not (disc := _ps2_disc(image)) or not (table := _path_table(disc)):
        return
    start, end = table
    original = _ps2_disc(image.original)
    old = _path_table(original) if original else None
    required = console.DVD_PATH_TABLE_SECTOR * SECTOR
    if end - start > SECTOR:
        yield image.error(
            f"its path table takes {end - start:,} bytes, and the console reads {SECTOR:,}; "
            "use fewer folders, or shorter names for them",
            key="size",
        )
    elif start != required and (image.data.size > _LARGEST_CD or (old and old[0] == required)):
        yield image.error(
            f"its path table is at sector {start // SECTOR}, and on a DVD the console reads it from sector "
            f"{console.DVD_PATH_TABLE_SECTOR}; apply the changes to the original disc with gdfs import",
            key="place",
        )


def keeps_its_second_layer(image: GameFile) -> Iterator[Finding]:
    original, disc = _ps2_disc(image.original), _ps2_disc(image)
    if original and disc and original.second_layer and not disc.second_layer:
        yield image.error(
            "its second layer is lost, since the size of the first no longer leads to it; "
            "apply the changes to the original disc with gdfs import"
        )


def fits_its_medium(image: GameFile) -> Iterator[Finding]:
    if not isinstance(image.format, Iso):
        return
    size, old_size = image.data.size, image.original.data.size if image.original else max(MEDIA)
    if medium := max((medium for medium in MEDIA if old_size <= medium < size), default=None):
        yield image.warning(
            f"it has grown to {size:,} bytes, and {MEDIA[medium]} holds {medium:,}; "
            "play it in an emulator, or delete files",
            key=medium,
        )


def _ps2_disc(file: GameFile | None) -> Trees | None:
    iso = file.format if file else None
    return iso.trees if isinstance(iso, Iso) and iso.trees.is_ps2_disc else None


def _path_table(disc: Trees) -> Span | None:
    return next((span for _, order, span in disc.volumes[0].path_tables() if order == "little"), None)


def _folders(folder: Record, path: Parts = ()) -> Iterator[tuple[Parts, Record]]:
    yield path, folder
    for child in folder.children or ():
        if child.children:
            yield from _folders(child, (*path, child.name))


RULES: list[Rule] = [files_can_be_found, path_table_is_in_place, keeps_its_second_layer, fits_its_medium]
