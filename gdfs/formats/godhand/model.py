"""MD and SCR: a figure or a piece of scenery, shown as glTF with the pictures and motions beside it."""

from functools import partial

from gdfs.core.blob import Blob
from gdfs.core.errors import FormatError, NotThisFormat
from gdfs.formats.base import Context, Facts, Format, Packed, View, ViewFolder, Views
from gdfs.formats.godhand.models.glb_views import model_glb
from gdfs.formats.godhand.models.layout import MAGIC, Tables, is_model
from gdfs.formats.godhand.models.motion_views import motion_views
from gdfs.formats.godhand.models.textures import find_textures


class Model(Format):
    label = "MD/SCR model"
    magic = (MAGIC,)

    def __init__(self, data: Blob) -> None:
        if not is_model(data):
            raise NotThisFormat
        super().__init__(data)

    def views(self, context: Context) -> Views:
        return [ViewFolder(f"{context.name}.d", partial(self._views, context))]

    def facts(self) -> Facts:
        try:
            model = Tables(self.data)
        except FormatError as error:
            return {"unreadable": str(error)}
        vertices = sum(buffer.vertices for node in model.nodes for buffer in node.buffers)
        return {"nodes": len(model.nodes), "bones": len(model.bones), "vertices": vertices}

    def _views(self, context: Context) -> list[View]:
        model = Tables(self.data)
        textures = partial(find_textures, context)

        def apply(saved: Blob) -> Packed:
            from gdfs.formats.godhand.models.saving import save

            return save(model, textures(), saved)

        def refresh(saved: Blob) -> Blob:
            from gdfs.formats.godhand.models.saving import with_current_pictures

            return with_current_pictures(textures(), saved)

        still = View(
            "model.glb", lambda: model_glb(model, textures()), apply, "mesh", is_costly=True, refresh=refresh
        )
        return [still] if model.is_room else [still, *motion_views(model, textures, context)]
