"""DZB, a room's or an object's collision. It has no magic, so it is known by tables that fit together."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat
from gdfs.formats.base import Context, Facts, Format, Packed, View, ViewFolder, Views
from gdfs.formats.scene_view import scene_view
from gdfs.formats.windwaker.dzb.header import HEADER, MAX_RECORDS, TRIANGLE, read_tables

if TYPE_CHECKING:
    from gdfs.media.models.scene import Scene

MAX_PADDING = 32


class Collision(Format):
    label = "DZB collision"

    @staticmethod
    def sniff(head: bytes, size: int) -> bool:
        if head[48:52] != bytes(4) or head[0]:
            return False
        words = HEADER.unpack_from(head)
        return bool(words[0] >= 3 and words[2] and words[8] and words[10] and max(words[::2]) <= MAX_RECORDS)

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self.tables = tables = read_tables(data)
        ordered = sorted(table for table in tables if table.length)
        fits = HEADER.size <= ordered[0].start < HEADER.size + MAX_PADDING and ordered[-1].end <= data.size
        if not fits or any(earlier.end > later.start for earlier, later in pairwise(ordered)):
            raise NotThisFormat
        *corners, kind, group = data.unpack(TRIANGLE, tables.triangles.start)
        if (
            max(corners) >= tables.vertices.length
            or kind >= tables.properties.length
            or group >= tables.groups.length
        ):
            raise NotThisFormat

    def facts(self) -> Facts:
        return {"triangles": self.tables.triangles.length, "groups": self.tables.groups.length}

    def views(self, context: Context) -> Views:
        return [ViewFolder(f"{context.name}.d", self._views)]

    def _views(self) -> list[View]:
        return [scene_view("model.glb", self.data.identity, self._scene)._replace(apply=self._save)]

    def _scene(self) -> Scene:
        from gdfs.formats.windwaker.dzb.scenes import read_scene

        return read_scene(self.data)

    def _save(self, saved: Blob) -> Packed:
        from gdfs.formats.windwaker.dzb.saving import save

        return save(self.data, saved)
