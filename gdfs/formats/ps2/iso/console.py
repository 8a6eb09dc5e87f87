"""How a PS2 reads a disc: its driver sees less of ISO 9660 than a computer does."""

from collections.abc import Iterable, Iterator

from gdfs.core.blob import Blob
from gdfs.formats.ps2.iso.records import SECTOR, Record
from gdfs.formats.ps2.iso.volume import PRIMARY, Volume

NAME_LENGTH = 12  # how much of a file's name the driver compares
DVD_PATH_TABLE_SECTOR = 257


def is_ps2_disc(image: Blob, root: Record) -> bool:
    return any(
        file.name.upper() == "SYSTEM.CNF" and b"BOOT2" in image.read(file.start, min(file.size, SECTOR))
        for file in root.children or ()
    )


def second_layer(image: Blob, volume: Volume) -> int | None:
    """Return where a second layer's volume descriptor lies. The first layer's size is what leads to it."""
    is_there = volume.at < volume.size < image.size and image.read(volume.size, len(PRIMARY)) == PRIMARY
    return volume.size if is_there else None


def are_told_apart(identifiers: Iterable[bytes]) -> bool:
    starts = [identifier[:NAME_LENGTH] for identifier in identifiers]
    return len(set(starts)) == len(starts)


def lost_files(folder: Record) -> Iterator[tuple[Record, Record | None]]:
    """Yield each file that the driver cannot find in a folder, with the one that it finds instead, if any.

    It reads one sector of a directory. Its other limit, of 64 records, cannot be reached in one sector.
    """
    found: dict[bytes, Record] = {}
    for record in sorted(folder.children or (), key=lambda record: record.places[0]):
        is_read = record.places[0] < folder.start + SECTOR
        first = found.setdefault(record.stored[:NAME_LENGTH], record) if is_read else None
        if first is not record and record.children is None:
            yield record, first
