"""DZB, collision: no magic, but a count and an offset for each of six tables."""

from __future__ import annotations

from itertools import pairwise
from struct import Struct
from typing import TYPE_CHECKING, NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import NotThisFormat
from gdfs.formats.base import Context, Facts, Format, ViewFolder, Views
from gdfs.formats.scene_view import scene_view

if TYPE_CHECKING:
    from gdfs.media.models.scene import Scene

HEADER = Struct(">12I4x")
TRIANGLE = Struct(">5H")  # three vertices, property, group
RECORD_SIZES = (12, TRIANGLE.size, 2, 0x14, 0x34, 16)  # vertex, triangle, block, tree node, group, property
MAX_RECORDS = 1 << 16  # of each kind, since they name each other in 16 bits
MAX_PADDING = 32


class Table(NamedTuple):
    start: int
    end: int
    length: int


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
        words = data.unpack(HEADER)
        tables = [
            Table(start, start + count * size, count)
            for count, start, size in zip(words[::2], words[1::2], RECORD_SIZES, strict=True)
        ]
        self.vertices, self.triangles, _, _, self.groups, self.properties = tables
        # With no magic, the evidence is tables that fit together, and a first triangle that makes sense.
        ordered = sorted(table for table in tables if table.length)
        fits = HEADER.size <= ordered[0].start < HEADER.size + MAX_PADDING and ordered[-1].end <= data.size
        if not fits or any(earlier.end > later.start for earlier, later in pairwise(ordered)):
            raise NotThisFormat
        *corners, kind, group = data.unpack(TRIANGLE, self.triangles.start)
        if (
            max(corners) >= self.vertices.length
            or kind >= self.properties.length
            or group >= self.groups.length
        ):
            raise NotThisFormat

    def facts(self) -> Facts:
        return {"triangles": self.triangles.length, "groups": self.groups.length}

    def views(self, context: Context) -> Views:
        return [
            ViewFolder(
                f"{context.name}.d", lambda: [scene_view("model.glb", self.data.identity, self._scene)]
            )
        ]

    def _scene(self) -> Scene:
        from gdfs.formats.windwaker.collision_mesh import read_scene

        tables = self.vertices, self.triangles, self.groups, self.properties
        return read_scene(self.data, *(self.data.read(start, end - start) for start, end, _ in tables))
