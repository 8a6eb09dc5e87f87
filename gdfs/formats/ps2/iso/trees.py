"""All the trees of one image: which is shown, and what the others call the same files."""

from collections import defaultdict
from functools import cached_property

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.formats.layout import align, check_offset
from gdfs.formats.ps2.iso import console, volume
from gdfs.formats.ps2.iso.directories import EXTENT_AT, Tree, read_tree
from gdfs.formats.ps2.iso.records import SECTOR, Allowance, Record, both_orders
from gdfs.formats.ps2.iso.twins import Twins
from gdfs.formats.ps2.iso.udf import Udf


class Trees:
    def __init__(self, image: Blob) -> None:
        self._image = image
        self._descriptors = list(volume.descriptors(image))
        self.volumes = self._marked(volume.PRIMARY, volume.SUPPLEMENTARY)
        if not self.volumes:
            raise Damaged(f"its volume descriptor is cut off at byte {image.size}")
        if self.volumes[0].sector_size != SECTOR:
            raise Damaged(f"its sectors are {self.volumes[0].sector_size} bytes, not {SECTOR}")
        by_root = defaultdict(list)
        for found in self.volumes:
            by_root[found.root_table[0]].append(found)
        allowance = Allowance()
        self.all: list[Tree] = []
        self.faults: list[str] = []
        for volumes in by_root.values():
            try:
                self.all.append(read_tree(image, volumes, allowance))
            except Damaged as error:
                if not self.all:
                    raise
                self.faults.append(f"its second set of names cannot be read: {error}")
        joliet = next((tree for tree in self.all if tree.is_joliet), None)
        self.shown = joliet if joliet and not self.all[0].has_rock_ridge else self.all[0]  # as on Linux

    def _marked(self, *marks: bytes) -> list[volume.Volume]:
        return [found for found in self._descriptors if found.head.startswith(marks)]

    @cached_property
    def is_ps2_disc(self) -> bool:
        return console.is_ps2_disc(self._image, self.all[0].root)

    @cached_property
    def second_layer(self) -> int | None:
        """Where the volume descriptor of a PS2 disc's second layer lies, if it has one."""
        return console.second_layer(self._image, self.volumes[0]) if self.is_ps2_disc else None

    @cached_property
    def udf(self) -> Udf | None:
        return Udf(self._image) if self._marked(*volume.UDF_MARKS) else None

    @cached_property
    def _twins(self) -> dict[Record, Twins]:
        """The shown records' counterparts, by the root of each tree that is not shown."""
        if self.faults:
            raise PackError(f"its tables cannot be kept true, because {self.faults[0]}")
        roots = [tree.root for tree in self.all if tree is not self.shown]
        if self.udf:
            roots.append(self.udf.root)
        return {root: Twins(self.shown.root, root) for root in roots}

    def twin(self, root: Record, record: Record) -> Record | None:
        """Return a shown record's counterpart in the tree of `root`."""
        twins = self._twins.get(root)
        return twins.of(record) if twins else record

    def can_move(self, file: Record) -> bool:
        """Return whether all that points at a file is known. A boot catalogue has sectors of its own."""
        return not self._marked(volume.BOOT) and not any(
            twins.has_stray_alias(file) for twins in self._twins.values()
        )

    def moved(self, file: Record, start: int, size: int, *, is_changed: bool) -> dict[int, bytes]:
        """Return the patches to every tree that make a file `size` bytes at `start`."""
        patches: dict[int, bytes] = {}
        for tree in self.all:
            if twin := self.twin(tree.root, file):
                patches |= _extent_patches(twin, start, size)
        if self.udf and (twin := self.twin(self.udf.root, file)):
            if is_changed and self.udf.links[twin.places[0]] > 1:
                raise PackError(f"{file.name} is one with another file in the image's UDF tables")
            patches |= self.udf.moved(twin, start, size)
        return patches

    def covering(self, new: Blob, used_end: int) -> Blob:
        """Return the new image, with a volume and a partition that reach as far as it is used."""
        if self.udf and used_end > min(self.udf.partition_end, self._image.size - SECTOR):
            new = self.udf.extended(new, max(used_end, align(self._image.size, SECTOR) - SECTOR))
        has_grown = new.size > self._image.size
        new = new.padded(SECTOR) if has_grown else new
        if self.second_layer:  # which is found by the volume's size; the console reads past that unchecked
            return new
        outgrown = (found.at for found in self.volumes if has_grown or used_end > found.size)
        return new.overwrite({at + volume.VOLUME_SIZE_AT: both_orders(new.size // SECTOR) for at in outgrown})


def _extent_patches(file: Record, start: int, size: int) -> dict[int, bytes]:
    """Return the patches to a file's records. It keeps its number of extents, which share its sectors."""
    count = len(file.places)
    share = align(size, SECTOR) // SECTOR // count * SECTOR
    if count > 1 and not share:
        raise PackError(
            f"{file.name} is stored in {count} extents, so it needs over {(count - 1) * SECTOR} bytes"
        )
    sizes = [*[share] * (count - 1), size - share * (count - 1)]
    check_offset(max(sizes))
    return {
        place + EXTENT_AT: both_orders((start + index * share) // SECTOR, sizes[index])
        for index, place in enumerate(file.places)
    }
