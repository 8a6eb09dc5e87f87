"""A J3D file: a model (BMD, or BDL with MDL3), or materials and textures alone (BMT)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat
from gdfs.formats.base import Context, Facts, Format, Packed, View, ViewFolder, Views
from gdfs.formats.gamecube.j3d.animation_views import animation_views
from gdfs.formats.gamecube.j3d.colour_views import colour_view
from gdfs.formats.gamecube.j3d.sections import HEADER, Sections
from gdfs.formats.gamecube.j3d.texture_views import texture_views
from gdfs.formats.gamecube.j3d.textures import SharedPicture, Textures
from gdfs.formats.scene_view import scene_view
from gdfs.formats.table_views import opened_versions

if TYPE_CHECKING:
    from gdfs.media.models.scene import Scene

KINDS = {b"bmd3": "BMD", b"bdl4": "BDL", b"bmt3": "BMT"}
KIND_END = 8
GEOMETRY = ("INF1", "VTX1", "DRW1", "JNT1", "SHP1")


class J3d(Format):
    label = "J3D model"
    magic = (b"J3D2",)

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        kind, _, _ = data.unpack(HEADER)
        if kind not in KINDS:
            raise NotThisFormat("a J3D file that is no BMD, BDL or BMT of the versions that gdfs knows")
        self.kind = KINDS[kind]

    @cached_property
    def sections(self) -> Sections:
        return Sections(self.data)

    @cached_property
    def textures(self) -> Textures | None:
        section = self.sections.get("TEX1")
        return Textures(section) if section else None

    @property
    def pictures(self) -> list[SharedPicture]:
        return self.textures.pictures if self.textures else []

    def joint_count(self) -> int | None:
        """Return how many joints a model has, or None for a BMT."""
        return section.count() if (section := self.sections.get("JNT1")) else None

    def facts(self) -> Facts:
        return {"kind": self.kind}

    def faults(self, context: Context) -> list[str]:
        lacking = [tag for tag in GEOMETRY if self.kind != "BMT" and not self.sections.get(tag)]
        found = self.sections.faults or [f"it has no {tag} section" for tag in lacking]
        try:
            return found + (self.textures.faults if self.textures else [])
        except Damaged as error:
            return [*found, str(error)]

    def views(self, context: Context) -> Views:
        return [ViewFolder(f"{context.name}.d", partial(self._views, context))]

    def merge(self, versions: Sequence[Blob], context: Context) -> Packed | None:
        from gdfs.formats.gamecube.j3d.merging import merged

        if any(version.read(0, KIND_END) != self.data.read(0, KIND_END) for version in versions):
            return None
        opened = opened_versions(Sections, versions)
        return merged(self.sections, opened) if opened else None

    def _views(self, context: Context) -> list[View]:
        views = texture_views(self.data, self.sections, self.textures) if self.textures else []
        if self.sections.get("MAT3"):
            views.append(colour_view(self.sections))
        if self.kind != "BMT" and all(map(self.sections.get, GEOMETRY)):
            still = scene_view("model.glb", self.data.identity, self._scene)
            views.append(still._replace(apply=self._save, part="geometry", refresh=self._refresh))
            views += animation_views(self.data, self.sections, self._scene, context)
        return views

    def _scene(self) -> Scene:
        from gdfs.formats.gamecube.j3d.scenes import read_scene

        return read_scene(self.sections, self.pictures)

    def _save(self, saved: Blob) -> Packed:
        from gdfs.formats.gamecube.j3d.saving import save

        return save(self.sections, self.pictures, saved)

    def _refresh(self, saved: Blob) -> Blob:
        from gdfs.formats.gamecube.j3d.saving import with_current_pictures

        return with_current_pictures(self.sections, self.pictures, saved)
