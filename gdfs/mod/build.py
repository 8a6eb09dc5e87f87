"""The modded game as real files, or as a patch."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from io import FileIO
from pathlib import Path

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError
from gdfs.core.export import Progress, create_file, replacing, write_all
from gdfs.host import Parts
from gdfs.jobs import vcdiff
from gdfs.mod.edit import Caution, Unmatched
from gdfs.mod.stack import Stack
from gdfs.nodes import File, Node


class Build:
    def __init__(self, stack: Stack, out: Path) -> None:
        self._stack, self._place = stack, stack.place
        self._out = Path(os.path.realpath(out))
        self._check_target(self._out)
        stack.check_release()
        overlay = stack.apply()
        self.warnings = [remark.text for remark in overlay.remarks if isinstance(remark, Caution)]
        if unmatched := sum(isinstance(remark, Unmatched) for remark in overlay.remarks):
            self.warnings.append(f"files of the mod that match no entry: {unmatched}; gdfs status lists them")
        self._original = self._place.node
        self._modded = (
            overlay.root if self._original.is_folder else overlay.root.entries()[self._original.name]
        )
        self._files = dict(_files(self._modded))
        self.size = sum(data.size for data in self._files.values() if data)

    def write_game(self, progress: Progress) -> None:
        out, is_file = self._out, isinstance(self._modded, File)
        if out.exists() and (out.is_dir() == is_file or (out.is_dir() and any(out.iterdir()))):
            raise GdfsError(f"{out}: it exists, and is not {'a file' if is_file else 'an empty folder'}")
        with ExitStack() as finishing:
            if companion := self._companion():
                file, updated = companion
                beside = out.with_name(file.name)
                if updated is not file.stored or not self._place.overlaps(beside):
                    self._check_target(beside)
                    create_file(str(finishing.enter_context(replacing(beside))), updated)
            top = finishing.enter_context(replacing(out))
            for path, data in self._files.items():
                if data is None:
                    top.joinpath(*path).mkdir()
                else:
                    create_file(str(top.joinpath(*path)), data, progress)

    def write_patch(self, progress: Progress) -> None:
        if not isinstance(self._original, File) or not isinstance(self._modded, File):
            raise GdfsError(
                f"{self._place.path}: a patch is made for one file; give the disc image as the source"
            )
        if (companion := self._companion()) and companion[1] is not companion[0].stored:
            self.warnings.append(f"{companion[0].name} must change too; make the patch from the disc image")
        with replacing(self._out) as temporary, FileIO(temporary, "x") as file:
            write_all(file, vcdiff.encode(self._original.stored, self._modded.stored, progress))

    def _companion(self) -> tuple[File, Blob] | None:
        """The file that the source needs beside it, and its bytes as the edits leave them."""
        file, source = self._place.source.companion, self._original
        if file and self._place.is_on_the_host and isinstance(source, File) and source.container:
            return file, next(
                iter(source.container.consequences(self._modded.data, source.context).siblings.values()),
                file.stored,
            )
        return None

    def _check_target(self, target: Path) -> None:
        if self._place.overlaps(target):
            raise GdfsError(f"{target}: it is part of the source, which gdfs never changes; write elsewhere")
        if any(target.is_relative_to(folder.disk.top) for folder in self._stack.folders):
            raise GdfsError(f"{target}: it lies inside a mod folder; write elsewhere")
        if target.exists() and not (target.is_file() or target.is_dir()):
            raise GdfsError(f"{target}: it is neither a file nor a folder")


def _files(node: Node, path: Parts = ()) -> Iterator[tuple[Parts, Blob | None]]:
    """Containers stay whole. A folder has None, and comes before what it holds."""
    if isinstance(node, File) or not node.is_folder:
        yield path, node.stored if isinstance(node, File) else node.data
        return
    yield path, None
    for name, child in node.entries().items():
        yield from _files(child, (*path, name))
