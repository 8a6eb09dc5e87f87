"""Nodes with edits applied."""

from collections.abc import Sequence

from gdfs.core.blob import Blob
from gdfs.nodes import Children, File, Folder, Node


class EditedFile(File):
    """Shows exactly what was saved, where its container holds that padded or compressed."""

    __slots__ = ("_base", "_content", "_entries", "_saved_views")

    def __init__(
        self,
        base: File,
        mtime: int,
        stored: Blob,
        content: Blob,
        entries: Children | None,
        saved_views: Children,
    ) -> None:
        """`entries` are `base`'s with their edits, or None if they are to be found in `stored`."""
        is_parsed = entries is not None and not base.views_inside()  # only views need the new tables
        super().__init__(
            base.name, mtime, stored, base.site, base.slot, base.identity if is_parsed else None, base.opener
        )
        self._base, self._content, self._entries, self._saved_views = base, content, entries, saved_views

    @property
    def is_folder(self) -> bool:
        return self._entries is not None or super().is_folder

    @property
    def data(self) -> Blob:
        return self._content

    @property
    def file_size(self) -> int | None:
        return None if self.is_folder else self._content.size

    def entries(self) -> Children:
        return super().entries() if self._entries is None else self._entries

    def views_inside(self) -> Sequence[Node]:
        return self._as_saved(super().views_inside())

    def views_beside(self) -> Sequence[Node]:
        return self._as_saved(super().views_beside())

    def raw_folder(self) -> Node | None:
        return None if self._entries is not None and not self._base.raw_folder() else super().raw_folder()

    def _as_saved(self, views: Sequence[Node]) -> list[Node]:
        return [self._saved_views.get(view.name, view) for view in views]


class EditedFolder(Folder):
    __slots__ = ("changed",)

    def __init__(self, base: Node, changed: Children) -> None:
        super().__init__(
            base.name, max(node.mtime for node in changed.values()), {**base.entries(), **changed}
        )
        self.changed = changed
