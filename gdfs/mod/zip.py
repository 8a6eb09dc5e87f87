"""A mod in a zip."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, GdfsError
from gdfs.core.hostfile import HostFile
from gdfs.core.names import Parts
from gdfs.formats.zip_file import check_size, read_zip
from gdfs.mod import delta, ledger, version1
from gdfs.mod import state as manifest
from gdfs.mod.files import MAX_JSON, NOT_EDITS
from gdfs.mod.scan import folder_of_the_mod
from gdfs.mod.state import Mod, State
from gdfs.tree.node import Node


class ZippedMod(Mod):
    """A mod in a zip, which is only read."""

    def __init__(self, top: Path, layer: int, source: Node | None) -> None:
        super().__init__(top, layer)
        self._source = source
        self._read()

    def refresh(self, paths: Collection[Parts] = ()) -> None:
        super().refresh()
        if self._host.has_failed or not self._host.matches(os.stat(self.top)):
            self._read()

    def _read(self) -> None:
        host = HostFile(str(self.top), os.stat(self.top))
        files, _ = read_zip(host)
        deltas = (file for path, file in files.items() if path[-1].endswith(delta.SUFFIX))
        try:
            check_size(sum(map(delta.cost_of, deltas)))
        except Damaged as error:
            raise GdfsError(f"{self.top}: {error}") from None
        inner = folder_of_the_mod(files, self._source)
        files = {path[len(inner) :]: data for path, data in files.items() if names.is_within(path, inner)}
        edits = [
            manifest.edit_of_file(path, data, host.mtime, self.layer)
            for path, data in sorted(files.items())
            if path[0].lower() not in NOT_EDITS
        ]
        state = State(edits=State().edits.changed((), edits))
        self.state, self._host = state.with_ledger(self._records(files), str(self.top)), host

    def _records(self, files: Mapping[Parts, Blob]) -> list[ledger.Record]:
        records: list[ledger.Record] | None = None
        if data := files.get(manifest.MANIFEST):
            where = str(self.top.joinpath(*manifest.MANIFEST))
            try:
                stored = json.loads(data.read(0, MAX_JSON))
            except (ValueError, RecursionError) as error:
                raise GdfsError(f"{where}: it is not JSON: {error}") from None
            if manifest.version_of(stored, where) == 1:
                records = version1.hashes(stored, where)
        if records is None:
            lines = files[manifest.LEDGER].read(0, MAX_JSON) if manifest.LEDGER in files else b""
            records = list(ledger.parse(lines, str(self.top.joinpath(*manifest.LEDGER))))
        for path in (path for record in records for path in (record.path, record.origin)):
            if not all(map(names.is_plain, path)):
                raise GdfsError(
                    f"{self.top}: the path {'/'.join(path)} in its manifest leads outside the game"
                )
        return records
