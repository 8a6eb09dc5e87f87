"""The modded game as real files, or as a patch."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from io import FileIO
from pathlib import Path
from tempfile import TemporaryDirectory

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError
from gdfs.core.export import Progress, create_file, replacing, write_all
from gdfs.core.names import Parts
from gdfs.edit.snapshot import Snapshot
from gdfs.formats.images.writers import IMAGE_SUFFIXES, Converter, converter
from gdfs.jobs import status, vcdiff
from gdfs.tree.node import File, Node

_XDELTA = ".xdelta", ".xdelta3", ".vcdiff"
_OTHER_PATCHES = ".bps", ".ips", ".ups", ".ppf", ".aps", ".rup", ".bsdiff", ".bdf"
_ARCHIVES = ".zip", ".7z", ".rar"


class Build:
    """One snapshot on its way to a path. Saves that are made meanwhile do not reach it."""

    def __init__(self, snapshot: Snapshot, out: Path, allow_broken: bool = False) -> None:
        self._snapshot, self._location = snapshot, snapshot.location
        self._out = Path(os.path.realpath(out))
        check_target(snapshot, self._out)
        self.warnings = status.before_handing_over(snapshot, allow_broken)
        self._original, self._modded = snapshot.original, snapshot.node
        self._files = dict(_files(self._modded))
        self.size = sum(data.size for data in self._files.values() if data)

    def write_game(self, progress: Progress) -> None:
        """Write a file or a folder, as the source is, in one step. OUT's suffix may ask for compression."""
        out, modded = self._out, self._modded
        is_file = isinstance(modded, File)
        if out.suffix.lower() in (*_XDELTA, *_OTHER_PATCHES, *_ARCHIVES):
            raise GdfsError(f"{out}: build writes the whole game; to share a mod, use gdfs zip or gdfs patch")
        if not is_file and out.suffix.lower() in IMAGE_SUFFIXES:
            raise GdfsError(
                f"{out}: the source is a folder, and gdfs makes no disc image from one; "
                "name a folder to write, or give the disc image as the source"
            )
        if out.exists() and (out.is_dir() == is_file or (out.is_dir() and any(out.iterdir()))):
            raise GdfsError(f"{out}: it exists, and is not {'a file' if is_file else 'an empty folder'}")
        convert = converter(out, modded.identity.format) if isinstance(modded, File) else None
        with ExitStack() as finishing:
            for file, updated in self._siblings():
                beside = out.with_name(file.name)
                if updated is not file.stored or not self._location.overlaps(beside):
                    check_target(self._snapshot, beside)
                    create_file(str(finishing.enter_context(replacing(beside))), updated)
            target = finishing.enter_context(replacing(out))
            if convert:
                self._write_compressed(target, convert, progress)
            else:
                self._write_files(target, progress)

    def _write_files(self, top: Path, progress: Progress) -> None:
        for path, data in self._files.items():
            if data is None:
                top.joinpath(*path).mkdir()
            else:
                create_file(str(top.joinpath(*path)), data, progress)

    def _write_compressed(self, target: Path, convert: Converter, progress: Progress) -> None:
        # The plain image goes beside OUT, since the system's temporary folder may be too small for it.
        with TemporaryDirectory(prefix=".gdfs-", suffix=".part", dir=target.parent) as folder:
            self._write_files(plain := Path(folder, "game.iso"), progress)
            convert(plain, target)

    def write_patch(self, progress: Progress) -> None:
        """Write the difference from the source as an xdelta patch."""
        if (suffix := self._out.suffix.lower()) in (*_OTHER_PATCHES, *_ARCHIVES, *IMAGE_SUFFIXES):
            raise GdfsError(
                f"{self._out}: gdfs writes only xdelta patches, not {suffix}; call it {self._out.stem}.xdelta"
            )
        if not isinstance(self._original, File) or not isinstance(self._modded, File):
            raise GdfsError(
                f"{self._location.path}: a patch is made for one file; give the disc image as the source"
            )
        for file, updated in self._siblings():
            if updated is not file.stored:
                raise GdfsError(
                    f"{self._location.path}: {file.name} must change with it, and a patch is made for one "
                    "file; give the disc image as the source"
                )
        from gdfs.jobs.restreaming import Restreamer  # numpy is slow to import

        modded = Restreamer(self._original).image(self._modded)
        with replacing(self._out) as temporary, FileIO(temporary, "x") as patch:
            write_all(patch, vcdiff.encode(self._original.stored, modded, progress))

    def _siblings(self) -> list[tuple[File, Blob]]:
        """Return the files that the source needs beside it, and their bytes as the edits leave them."""
        changed = {names.fold(name): data for name, data in self._snapshot.others.items()}
        files = self._location.source.siblings() if self._location.is_on_the_host else []
        return [(file, changed.get(names.fold(file.name), file.stored)) for file in files]


def check_target(snapshot: Snapshot, target: Path) -> None:
    """Raise if writing to a path could harm the game or a mod, whatever links lead there."""
    if snapshot.location.overlaps(target):
        raise GdfsError(f"{target}: it is part of the source, which gdfs never changes; write elsewhere")
    if any(Path(os.path.realpath(target)).is_relative_to(top) for top in snapshot.mods):
        raise GdfsError(f"{target}: it is a mod, or lies inside a mod folder; write elsewhere")
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise GdfsError(f"{target}: it is neither a file nor a folder")


def _files(node: Node, path: Parts = ()) -> Iterator[tuple[Parts, Blob | None]]:
    """Yield each file's path and bytes, with containers whole. A folder has None, and comes first."""
    if isinstance(node, File) or not node.is_folder:
        yield path, node.stored if isinstance(node, File) else node.data
        return
    yield path, None
    entries = node.entries()
    for name, child in entries.items():
        if isinstance(child, File):  # a compressed image is copied or, once edited, written as a plain one
            child = child.as_copied
            name = child.raw_name
            if name != child.name and entries.spelling(name):
                raise GdfsError(
                    f"{'/'.join((*path, child.name))}: with its edits it becomes {name}, "
                    "which the folder has already; build it alone, or move one of the two"
                )
        yield from _files(child, (*path, name))
