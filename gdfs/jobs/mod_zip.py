"""The last mod as a zip: the same bytes each time, and nothing that is local."""

import os
import stat
import zipfile
from pathlib import Path

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError
from gdfs.core.export import Progress, replacing
from gdfs.core.limits import MAX_ZIP_FILES, MAX_ZIP_MEMBER, MAX_ZIP_SIZE
from gdfs.core.names import Parts
from gdfs.edit.release import hash_of_original
from gdfs.edit.snapshot import Snapshot
from gdfs.jobs import status
from gdfs.mod import state as manifest
from gdfs.mod.ledger import Record, lines_for

_UNIX = 3


class Zipping:
    def __init__(self, snapshot: Snapshot, out: Path) -> None:
        self._out = out = Path(os.path.realpath(out))
        if snapshot.location.overlaps(out):
            raise GdfsError(f"{out}: it is part of the source, which gdfs never changes; write elsewhere")
        if any(out.is_relative_to(top) for top in snapshot.mods):
            raise GdfsError(f"{out}: it is a mod, or lies inside one; write elsewhere")
        if out.exists() and not out.is_file():
            raise GdfsError(f"{out}: it exists, and is not a file")
        snapshot.check()
        state, top = snapshot.state, snapshot.mods[-1]
        self.warnings = status.warnings(snapshot)
        self.warnings += [
            f"left out {'/'.join(link)}, a link or a special file" for link in sorted(state.links)
        ]
        if not (state.edits or state.shapes):
            raise GdfsError("; ".join([f"{top}: it has no edits to share", *self.warnings]))
        if snapshot.mods[:-1]:
            self.warnings.append(f"the zip holds only the last mod, {top}")
        self._files = {edit.path: edit.data for edit in state.edits} | _records(snapshot)
        self.size = sum(data.size for data in self._files.values())
        if self.size > MAX_ZIP_SIZE or len(self._files) > MAX_ZIP_FILES:
            raise GdfsError(
                f"{top}: a zip may hold {MAX_ZIP_SIZE:,} bytes in {MAX_ZIP_FILES:,} files, and no more"
            )
        for name in map("/".join, self._files):
            if "\\" in name or name.encode(errors="replace").decode() != name:
                raise GdfsError(f"{top / name}: a zip cannot hold that name; rename it")

    def write(self, progress: Progress) -> None:
        with replacing(self._out) as temporary, zipfile.ZipFile(temporary, "x") as archive:
            for path, data in sorted(self._files.items()):
                member = zipfile.ZipInfo("/".join(path))  # dated 1980
                member.create_system, member.external_attr = _UNIX, (stat.S_IFREG | 0o644) << 16
                member.file_size = data.size
                if data.size <= MAX_ZIP_MEMBER:
                    member.compress_type = zipfile.ZIP_DEFLATED
                with archive.open(member, "w") as file:
                    for chunk in data.chunks():
                        progress(file.write(chunk))


def _records(snapshot: Snapshot) -> dict[Parts, Blob]:
    """A file that was put in the mod by hand gets its hash here, so that another release is noticed."""
    state, hashes = snapshot.state, []
    for path in sorted(edit.path for edit in state.edits):
        if record := state.hashes.get(path):
            hashes.append(record)
        elif sha256 := hash_of_original(snapshot.source, path):
            hashes.append(Record(manifest.REPLACE, path, sha256=sha256))
    return {
        manifest.MANIFEST: Blob.of(manifest.MANIFEST_TEXT),
        manifest.ATTRIBUTES: Blob.of(manifest.ATTRIBUTES_TEXT),
        manifest.LEDGER: Blob.of(lines_for((), [*hashes, *state.shapes])),
    }
