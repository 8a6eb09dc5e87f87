"""A J3D animation, shown as JSON."""

from functools import partial

from gdfs.core.blob import Blob
from gdfs.core.computed import computed
from gdfs.core.errors import Damaged, PackError
from gdfs.formats.base import Context, Facts, Format, Packed, View, Views
from gdfs.formats.gamecube.j3d.animations.layout import BCK, JOINTS, KINDS, LOOP_AT, LOOPS, MAGIC
from gdfs.formats.gamecube.j3d.animations.neighbours import likely_joint_names
from gdfs.formats.gamecube.j3d.animations.reading import Stored
from gdfs.formats.gamecube.j3d.animations.writing import blank
from gdfs.formats.orphans import source_name


class Animation(Format):
    label = "J3D animation"
    magic = (MAGIC,)

    @classmethod
    def from_view(cls, name: str, saved: Blob, context: Context) -> tuple[str, Packed] | None:
        """Make an animation of its JSON, of the kind that the name says."""
        for word, kind in KINDS.items():
            if source := source_name(name, [f".{kind.name.lower()}"], ".json"):
                return source, cls(blank(word))._save(context, saved)
        return None

    def __init__(self, data: Blob) -> None:
        super().__init__(data)
        self._stored = Stored(data)
        self.kind = self._stored.kind

    def joint_count(self) -> int | None:
        """Return how many joints a BCK moves, or None for another kind."""
        return self._stored.count(JOINTS) if self.kind is BCK else None

    def facts(self) -> Facts:
        stored = self._stored
        (loop,) = stored.section.read(LOOP_AT, 1)
        return {
            "kind": stored.kind.name,
            "frames": stored.frames,
            "loop": dict(enumerate(LOOPS)).get(loop, loop),
        }

    def faults(self, context: Context) -> list[str]:
        try:
            self._stored.content()
        except Damaged as error:
            return [str(error)]
        return []

    def views(self, context: Context) -> Views:
        return [
            View(
                f"{context.name}.json",
                partial(self._render, context),
                partial(self._save, context),
                is_costly=True,
            )
        ]

    def _render(self, context: Context) -> Blob:
        from gdfs.formats.gamecube.j3d.animations.json_text import render

        stored = self._stored
        names = likely_joint_names(context, stored.count(JOINTS)) if stored.kind is BCK else []
        key = "animation", self.data.identity, *names
        return computed(key, lambda: render(stored.kind, stored.content(), names))

    def _save(self, context: Context, saved: Blob) -> Packed:
        from gdfs.formats.gamecube.j3d.animations.json_saving import save

        try:
            return save(self._stored, saved, context)
        except Damaged as error:
            raise PackError(f"the animation is damaged: {error}") from None
