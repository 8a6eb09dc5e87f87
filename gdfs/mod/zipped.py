"""A mod in a zip, which is only read."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from pathlib import Path

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError
from gdfs.core.names import Parts
from gdfs.mod import ledger
from gdfs.mod import state as manifest
from gdfs.mod.files import MAX_JSON, NOT_EDITS
from gdfs.mod.store import Mod
from gdfs.mod.zips import Zip
from gdfs.overlay.edits import Edit
from gdfs.tree.lookup import child
from gdfs.tree.node import Node


class ZippedMod(Mod):
    def __init__(self, top: Path, layer: int, source: Node | None) -> None:
        super().__init__(top, layer)
        archive = Zip(top)
        inner = _folder_of_the_mod(archive.files, source)
        files = {
            path[len(inner) :]: data for path, data in archive.files.items() if path[: len(inner)] == inner
        }
        edits = [
            Edit(path, data, archive.mtime, layer)
            for path, data in sorted(files.items())
            if path[0].lower() not in NOT_EDITS
        ]
        state = self.state._replace(edits=self.state.edits.changed((), edits))
        self.state = state.with_ledger(self._records(files), str(top))

    def _records(self, files: Mapping[Parts, Blob]) -> list[ledger.Record]:
        records: list[ledger.Record] | None = None
        if data := files.get(manifest.MANIFEST):
            where = str(self.top.joinpath(*manifest.MANIFEST))
            try:
                stored = json.loads(data.read(0, MAX_JSON))
            except (ValueError, RecursionError) as error:
                raise GdfsError(f"{where}: it is not JSON: {error}") from None
            if manifest.version_of(stored, where) == 1:
                records = manifest.hashes_of_version_1(stored, where)
        if records is None:
            lines = files[manifest.LEDGER].read(0, MAX_JSON) if manifest.LEDGER in files else b""
            records = list(ledger.parse(lines, str(self.top.joinpath(*manifest.LEDGER))))
        for path in (path for record in records for path in (record.path, record.origin)):
            if not all(map(names.is_plain, path)):
                raise GdfsError(
                    f"{self.top}: the path {'/'.join(path)} in its manifest leads outside the game"
                )
        return records


def _folder_of_the_mod(paths: Collection[Parts], source: Node | None) -> Parts:
    """People zip the folder itself as often as what it holds, and may put a README beside it."""
    marked = sorted({path[: path.index(names.STATE)] for path in paths if names.STATE in path[:-1]}, key=len)
    if marked and all(names.is_within(other, marked[0]) for other in marked):
        return marked[0]
    folder: Parts = ()
    while source and paths:
        if any(child(source, name, any_case=True) for name in {path[len(folder)] for path in paths}):
            return folder
        paths = [path for path in paths if len(path) > len(folder) + 1]
        if len(inner := {path[: len(folder) + 1] for path in paths}) != 1:
            break
        folder = inner.pop()
    return ()
