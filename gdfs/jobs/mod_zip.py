"""The last mod as a zip of deltas: the same bytes each time, and none that the player's game has."""

import os
import stat
import zipfile
from collections.abc import Iterator
from pathlib import Path

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError
from gdfs.core.export import Progress, replacing
from gdfs.core.limits import MAX_ZIP_FILES, MAX_ZIP_MEMBER, MAX_ZIP_SIZE
from gdfs.core.names import RAW, Parts
from gdfs.game import Game
from gdfs.jobs import status
from gdfs.jobs.build import check_target
from gdfs.jobs.delta_encoder import DeltaEncoder
from gdfs.jobs.importer.loose_files import is_document
from gdfs.jobs.importer.wanted import listed
from gdfs.jobs.litter import is_litter
from gdfs.jobs.packed_edits import PackedEdits
from gdfs.mod import delta
from gdfs.mod import state as manifest
from gdfs.mod.ledger import Record, lines_for

_UNIX = 3


class Zipping:
    """One mod on its way to a zip. Making this checks all that can be checked before writing."""

    def __init__(self, game: Game, out: Path) -> None:
        snapshot = game.snapshot
        self._out, self._top = Path(os.path.realpath(out)), snapshot.mods[-1]
        self._source, self._encoder = snapshot.source, DeltaEncoder(snapshot.source, game.encoder)
        check_target(snapshot, self._out)
        if out.is_dir():
            raise GdfsError(f"{out}: it exists, and is not a file")
        self.warnings = status.before_handing_over(snapshot, game.allow_broken)
        self._edits = edits = PackedEdits(game)

        # Any other file that is no edit could be a copy of the game's.
        extras = [edit for edit in edits.unmatched if not is_litter(edit.path)]
        self._documents = {edit.path: edit.data for edit in extras if is_document(edit.path)}
        strays = [*(edit.path for edit in extras if edit.path not in self._documents), *snapshot.state.links]
        if strays:
            self.warnings.append(f"the zip leaves out what is no edit: {listed(sorted(strays))}")
        if not (edits.entries or edits.shapes):
            raise GdfsError("; ".join([f"{self._top}: it has no edits to share", *self.warnings]))
        if snapshot.mods[:-1]:
            self.warnings.append(f"the zip holds only the last mod, {self._top}")
        self.size = sum(entry.file.stored.size for entry in edits.entries.values())

    def write(self, progress: Progress) -> None:
        stored = unpacked = 0
        with replacing(self._out) as temporary, zipfile.ZipFile(temporary, "x") as archive:
            for count, (path, data) in enumerate(self._files(progress), 1):
                stored, unpacked = stored + data.size, unpacked + delta.cost_of(data)
                if max(stored, unpacked) > MAX_ZIP_SIZE or count > MAX_ZIP_FILES:
                    limit = f"{MAX_ZIP_SIZE:,} bytes in {MAX_ZIP_FILES:,} files"
                    raise GdfsError(f"{self._top}: a zip may hold {limit}, and no more; split the mod")
                self._add(archive, "/".join(path), data)

    def _files(self, progress: Progress) -> Iterator[tuple[Parts, Blob]]:
        records = []
        for top, entry in sorted(self._edits.entries.items()):
            for path, one in self._encoder.deltas(top, entry.file, entry.origin):
                made_on = entry.made_on if path == top else ""
                path = path or (RAW, self._source.name)
                records.append(Record(manifest.REPLACE, path, made_on=made_on, is_stacked=entry.is_stacked))
                yield (*path[:-1], path[-1] + delta.SUFFIX), one.stored()
            progress(entry.file.stored.size)
        yield from sorted(self._documents.items())
        yield manifest.ATTRIBUTES, Blob.of(manifest.ATTRIBUTES_TEXT)
        yield manifest.MANIFEST, Blob.of(manifest.MANIFEST_TEXT)
        yield (
            manifest.LEDGER,
            Blob.of(lines_for((), map(self._edits.stamped, [*records, *self._edits.shapes]))),
        )

    def _add(self, archive: zipfile.ZipFile, name: str, data: Blob) -> None:
        if "\\" in name or name.encode(errors="replace").decode() != name:
            raise GdfsError(f"{self._top / name}: a zip cannot hold that name; rename it")
        member = zipfile.ZipInfo(name)  # dated 1980
        member.create_system, member.external_attr = _UNIX, (stat.S_IFREG | 0o644) << 16
        member.file_size = data.size
        if data.size <= MAX_ZIP_MEMBER and not name.endswith(delta.SUFFIX):
            member.compress_type = zipfile.ZIP_DEFLATED
        with archive.open(member, "w") as file:
            for chunk in data.chunks():
                file.write(chunk)
