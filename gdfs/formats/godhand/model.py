"""MD and SCR: a figure or a piece of scenery, shown as glTF with the pictures and motions beside it."""

from collections.abc import Iterator
from functools import partial

from gdfs.core.blob import Blob
from gdfs.core.errors import FormatError, NotThisFormat
from gdfs.formats.base import Context, Facts, Format, Packed, View, ViewFolder, Views
from gdfs.formats.godhand.models.glb_views import model_glb
from gdfs.formats.godhand.models.layout import MAGIC, Tables, is_model
from gdfs.formats.godhand.models.textures import Textures, first_bank, nearest_first
from gdfs.formats.godhand.motion import is_motion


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

        def still() -> Blob:
            return model_glb(model, _textures(context), {})

        def animated() -> Blob:
            return model_glb(model, _textures(context), dict(_motions(context)))

        def apply(saved: Blob) -> Packed:
            from gdfs.formats.godhand.models.saving import save

            return save(model, _textures(context), saved)

        views = [View("model.glb", still, apply, is_costly=True)]
        if not model.is_room and any(_motions(context)):
            views.append(View("animated.glb", animated, is_costly=True))
        return views


def _may_serve(name: str, context: Context) -> bool:
    """Another model is not even asked for, since its edits may wait on this one's."""
    return name != context.name and not name.lower().endswith((".md", ".scr"))


def _textures(context: Context) -> Textures:
    names = (name for name in nearest_first(context.names(), context.name) if _may_serve(name, context))
    return Textures(*first_bank(names, context.read))


def _motions(context: Context) -> Iterator[tuple[str, Blob]]:
    for name in context.names():
        if _may_serve(name, context) and (data := context.read(name)) and data.is_whole and is_motion(data):
            yield name.rpartition(".")[0] or name, data
