"""An ISO as a container: one of its trees is shown, and all of them are kept true."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property, partial

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat, PackError
from gdfs.formats.base import Branch, Changes, Container, Context, Entry, Listing, Packed
from gdfs.formats.layout import Extents, Layout, Run, align, check_whole, shared_runs
from gdfs.formats.placement import relocate
from gdfs.formats.ps2.iso.records import SECTOR, Record, Role, Span
from gdfs.formats.ps2.iso.shape import ROOT, Shape
from gdfs.formats.ps2.iso.trees import Trees
from gdfs.formats.ps2.iso.udf import ANCHOR_SECTOR, is_anchor
from gdfs.formats.ps2.iso.volume import DESCRIPTORS_AT, PRIMARY

MEDIA = {4_700_372_992: "a DVD", 8_543_666_176: "a dual-layer DVD"}
MAX_CAUTIONS = 10


class Iso(Container):
    label = "ISO 9660"
    opens_when_cut_off = True

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        return size >= DESCRIPTORS_AT + SECTOR

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        if data.read(DESCRIPTORS_AT, len(PRIMARY)) != PRIMARY:
            raise NotThisFormat
        self.trees = Trees(data)
        self._root = self.trees.shown.root
        shown = [record for record in self._root.descendants() if record.is_shown]
        if not shown:
            raise NotThisFormat("an ISO with no files")
        self._files = [record for record in shown if record.children is None]
        folders = [record for record in shown if record.children is not None]
        self._records = {ROOT: self._root} | dict(enumerate(self._files + folders))
        self.claimed_bytes = sum(
            max(0, min(end, data.size) - start) for file in self._files for start, end in file.extents
        )

    def entries(self, context: Context) -> Listing:
        slots = {record: slot for slot, record in self._records.items()}

        def listing(folder: Record) -> Listing:
            shown = [record for record in folder.children or () if record.is_shown]
            # A folder whose name clashes is numbered by its place among its siblings, not by its slot.
            numbered = ((slots[r] if r.children is None else index, r.name) for index, r in enumerate(shown))
            safe = names.safe_names(numbered) if any(r.children is not None for r in shown) else []
            return [
                Entry(slots[r], r.name, self._bytes_of(r), r.mtime)
                if r.children is None
                else Branch(slots[r], safe[index], listing(r), r.mtime)
                for index, r in enumerate(shown)
            ]

        return listing(self._root)

    def _bytes_of(self, file: Record) -> Blob:
        parts = [self.data.slice_or_missing(*extent) for extent in file.extents]
        return parts[0] if len(parts) == 1 else Blob.join(parts)

    def faults(self, context: Context) -> list[str]:
        declared = self.trees.volumes[0].size
        cut = [f"it is cut off at byte {self.data.size} of {declared}"] if self.data.size < declared else []
        return cut + self.trees.faults

    def cautions(self, context: Context) -> list[str]:
        found = [oddity for volume in self.trees.volumes for oddity in volume.oddities(self.data)]
        found = list(dict.fromkeys(found + [oddity for tree in self.trees.all for oddity in tree.oddities]))
        more = len(found) - MAX_CAUTIONS
        return found[:MAX_CAUTIONS] + [f"its tables have {more} more oddities"] * (more > 0)

    @cached_property
    def _extents(self) -> Extents:
        """Each file's extent. A scattered file has an empty one, and its parts have slots below zero."""
        extents = {
            slot: (file.start, file.start if file.is_scattered else file.extents[-1][1])
            for slot, file in enumerate(self._files)
        }
        parts = (extent for file in self._files if file.is_scattered for extent in file.extents)
        return extents | {~index: extent for index, extent in enumerate(parts)}

    def repack(self, changes: Changes, context: Context) -> Packed:
        check_whole(self.data, self._extents)
        changes = {
            slot: new
            for slot, new in changes.items()
            if not (self._files[slot].is_scattered and new.has_same_bytes(self._bytes_of(self._files[slot])))
        }
        data, starts = self._placed(changes)
        patches: dict[int, bytes] = {}
        used_end = 0
        for slot, start in starts.items():
            file = self._files[slot]
            size = changes[slot].size if slot in changes else file.size
            if (start, size) != (file.start, file.size):
                patches |= self.trees.moved(file, start, size, is_changed=slot in changes)
                used_end = max(used_end, align(start + size, SECTOR) if size else 0)
        return Packed(self.trees.covering(data.overwrite(patches), used_end) if patches else data)

    def _placed(self, changes: Changes) -> Layout:
        """Lay out the changes. A game may count on blank gaps, so they serve only to stay on the medium."""
        place = partial(relocate, self.data, self._extents, changes, lambda slot: SECTOR)
        layout = place(self._is_free, can_displace=self._can_displace)
        if medium := self._outgrown(layout.data.size + SECTOR):
            first = min(
                (start for start, end in self._extents.values() if end > start), default=self.data.size
            )
            return place(
                lambda start, end: start >= first and self._is_free(start, end),
                medium_size=medium - SECTOR,  # the last is for UDF's anchor
                can_displace=self._can_displace,
            )
        return layout

    def _can_displace(self, slot: int) -> bool:
        return slot >= 0 and self.trees.can_move(self._files[slot])

    def _is_free(self, start: int, end: int) -> bool:
        """Return whether space that no file claims is blank: it may hold tables, or data read by sector."""
        layer = self.trees.second_layer
        if layer and start < self.data.size and end > layer - DESCRIPTORS_AT:
            return False  # that layer's files are in tables of its own, and may be blank
        blank = bytes(SECTOR)
        for at in range(align(start, SECTOR), min(end, self.data.size), SECTOR):
            sector = self.data.read(at, SECTOR)
            if not (blank.startswith(sector) or (at > ANCHOR_SECTOR * SECTOR and is_anchor(sector))):
                return False
        return True

    def reshape(self, wanted: Listing, context: Context) -> Packed:
        """Rewrite the tables. One that outgrows its sectors goes to the end, and no file moves."""
        from gdfs.formats.ps2.iso.directory_writer import write_tree
        from gdfs.formats.ps2.iso.sectors import Sectors
        from gdfs.formats.ps2.iso.udf_writer import write_udf

        check_whole(self.data, self._extents)
        trees = self.trees
        has_long_names = trees.shown.is_joliet or trees.shown.has_rock_ridge
        shape = Shape(self._records, self.entries(context), wanted, has_long_names=has_long_names)
        if shape.is_same:
            return Packed(self.data)
        sectors = Sectors(self.data)
        for tree in trees.all:
            root = shape.applied_to(tree.root, partial(trees.twin, tree.root))
            is_ps2 = trees.is_ps2_disc and tree is trees.all[0]
            write_tree(sectors, tree, root, is_shown=tree is trees.shown, is_read_by_a_ps2=is_ps2)
        if udf := trees.udf:
            write_udf(sectors, udf, shape.applied_to(udf.root, partial(trees.twin, udf.root)))
        patches = sectors.patches()
        self._check_clear_of_files(patches)
        used_end = sectors.end if sectors.end > align(self.data.size, SECTOR) else 0
        data = self.trees.covering(self._without(shape.deleted).overwrite(patches), used_end)
        links = (child for folder in shape.deleted for child in folder.children or ())
        lost = [
            f"the symbolic link {link.name} went with its folder"
            for link in links
            if link.role is Role.SYMLINK
        ]
        return Packed(data, lost)

    def _without(self, deleted: list[Record]) -> Blob:
        """Return the image with the bytes blanked that only these records used."""
        gone = {file for file in deleted if file.children is None and self.trees.can_move(file)}
        blanks = (run for run in self._runs if all(self._parts[part][0] in gone for part in run.slots))
        return self.data.overwrite({start: Blob.zeros(end - start) for start, end, _ in blanks})

    @cached_property
    def _parts(self) -> list[tuple[Record, Span]]:
        return [(file, (start, end)) for file in self._files for start, end in file.extents if end > start]

    @cached_property
    def _runs(self) -> list[Run]:
        return shared_runs({part: extent for part, (_, extent) in enumerate(self._parts)})

    def _check_clear_of_files(self, sectors: Iterable[int]) -> None:
        runs = self._runs
        for at in sectors:
            if (after := bisect_left(runs, (at + SECTOR,))) and runs[after - 1].end > at:
                raise PackError(f"its tables overlap a file at byte {at}, so they cannot be rewritten")

    def _outgrown(self, size: int) -> int | None:
        return max((medium for medium in MEDIA if self.data.size <= medium < size), default=None)
