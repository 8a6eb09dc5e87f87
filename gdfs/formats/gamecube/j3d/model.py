"""A J3D file: a model (BMD, or BDL with MDL3), or materials and textures alone (BMT)."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, NotThisFormat, PackError
from gdfs.formats.base import Context, Facts, Format, Packed, View, ViewFolder, Views
from gdfs.formats.gamecube.bti import Bti
from gdfs.formats.gamecube.j3d import commands
from gdfs.formats.gamecube.j3d.sections import HEADER, Sections
from gdfs.formats.gamecube.j3d.textures import SharedPicture, Textures
from gdfs.formats.scene_view import scene_view

if TYPE_CHECKING:
    from gdfs.media.models.scene import Scene

KINDS = {b"bmd3": "BMD", b"bdl4": "BDL", b"bmt3": "BMT"}
GEOMETRY = ("INF1", "VTX1", "DRW1", "JNT1", "SHP1")
REPLACED_BY_THE_GAME = ("ZA", "ZB")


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
        return [ViewFolder(f"{context.name}.d", self._views)]

    def _views(self) -> list[View]:
        views = [self._picture_view(picture) for picture in self.pictures]
        if self.kind != "BMT" and all(map(self.sections.get, GEOMETRY)):
            views.append(scene_view(self.data, self._scene))
        return views

    def _scene(self) -> Scene:
        from gdfs.formats.gamecube.j3d.geometry import read_scene

        return read_scene(self.sections, self.pictures)

    def _picture_view(self, picture: SharedPicture) -> View:
        view = picture.bti.png_view(f"{picture.name}.png")
        return view._replace(apply=partial(self._save, picture, view), part=picture.textures[0].slot)

    def _save(self, picture: SharedPicture, as_bti: View, saved: Blob) -> Packed:
        assert as_bti.apply and self.textures
        packed = as_bti.apply(saved)
        if packed.data.has_same_bytes(picture.bti.data):
            return packed._replace(data=self.data)
        old, new = picture.bti, Bti(packed.data)
        warnings = list(packed.warnings)
        if (name := picture.textures[0].name).startswith(REPLACED_BY_THE_GAME):
            warnings.append(
                f"the game replaces {names.printable(name)} with its own, so the edit will not show"
            )
        try:
            changes = {"TEX1": self.textures.replaced(picture, new)}
            if (new.width, new.height) != (old.width, old.height) and (section := self.sections.get("MDL3")):
                slots = {texture.slot for texture in picture.textures}
                changes["MDL3"] = commands.with_size(section, slots, new.width, new.height)
            return Packed(self.sections.replaced(changes), warnings)
        except Damaged as error:
            raise PackError(f"the model is damaged: {error}") from None
