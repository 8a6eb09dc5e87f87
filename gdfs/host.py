"""The source on the host's disk: a folder or one file, and noticing when it changes."""

from __future__ import annotations

import os
import stat
import threading
from collections.abc import Iterator
from pathlib import Path

from gdfs.core.errors import GdfsError, Unsupported
from gdfs.core.hostfile import HostFile
from gdfs.formats import registry as formats
from gdfs.nodes import Children, File, Folder, Node, Site, companions

Parts = tuple[str, ...]


class HostFolder(Node):
    """Files and subfolders pass through. Links are followed, unless they lead in a circle."""

    __slots__ = ("_ancestors", "_entries", "_fence", "_only", "path")

    _first_scan = threading.Lock()

    def __init__(
        self,
        path: str,
        status: os.stat_result,
        fence: Path | None,
        ancestors: tuple[tuple[int, int], ...] = (),
    ) -> None:
        self.name, self.mtime, self.path = os.path.basename(path), status.st_mtime_ns, path
        self._fence = fence
        self._ancestors = (*ancestors, (status.st_dev, status.st_ino))
        self._only: str | None = None
        self._entries: Children | None = None

    @classmethod
    def around(cls, file: Path) -> HostFolder:
        """The folder that holds `file`, showing only it and any sibling that it reads."""
        folder = cls(str(file.parent), file.parent.stat(), None)
        folder._only = file.name
        return folder

    @property
    def is_folder(self) -> bool:
        return True

    def entries(self) -> Children:
        if self._entries is None:
            with self._first_scan:
                if self._entries is None:
                    self._entries = self._scan({})
        return self._entries

    def refresh(self) -> Iterator[Parts]:
        """Look again at all that has been listed, and give the paths that changed."""
        if (old := self._entries) is None:
            return
        try:
            new = self._scan(old)
            self.mtime = os.stat(self.path).st_mtime_ns
        except OSError:
            new = {}
        self._entries = new
        for name in old.keys() | new.keys():
            node = new.get(name)
            if node is not old.get(name):
                yield (name,)
            elif isinstance(node, HostFolder):
                yield from ((name, *below) for below in node.refresh())

    def _names(self) -> list[str]:
        if self._only is None:
            return sorted(os.listdir(self.path))
        wanted = formats.COMPANIONS.get(self._only.lower())
        return [
            self._only,
            *(name for name in (os.listdir(self.path) if wanted else ()) if name.lower() == wanted),
        ]

    def _scan(self, old: Children) -> Children:
        entries = {name: node for name in self._names() if (node := self._node(name, old.get(name)))}
        wanted = {container.name: companion.stored for container, companion in companions(entries)}
        for name, node in entries.items():
            if isinstance(node, File) and node.site.companion is not wanted.get(name):
                entries[name] = File(name, node.mtime, node.stored, Site(companion=wanted.get(name)))
        return entries

    def _node(self, name: str, old: Node | None) -> Node | None:
        path = os.path.join(self.path, name)
        try:
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode) and not self._leads_to_the_mount(path):
                status = os.stat(path)
        except OSError:  # gone already, or a link to nothing
            return None
        if stat.S_ISREG(status.st_mode):
            known = old.stored.source if isinstance(old, File) else None
            if isinstance(known, HostFile) and known.matches(status) and not known.has_failed:
                return old
            return File(name, status.st_mtime_ns, HostFile(path, status).data, _ON_THE_HOST)
        place = status.st_dev, status.st_ino
        if not stat.S_ISDIR(status.st_mode) or place in self._ancestors:
            return None
        if isinstance(old, HostFolder) and old._ancestors[-1] == place:
            return old
        return HostFolder(path, status, self._fence, self._ancestors)

    def _leads_to_the_mount(self, link: str) -> bool:
        """Following such a link would have the daemon wait for itself."""
        if self._fence is None:
            return False
        target = Path(os.path.normpath(os.path.join(os.path.realpath(self.path), os.readlink(link))))
        return target.is_relative_to(self._fence) or self._fence.is_relative_to(target)


_ON_THE_HOST = Site()


class HostSource:
    """A folder or a container, whose entries are the root; or one other file, in a root of its own."""

    def __init__(self, path: Path, fence: Path | None = None) -> None:
        self.path = path
        status = path.stat()
        self.is_file = stat.S_ISREG(status.st_mode)
        if self.is_file:
            path.open("rb").close()
            self._folder = HostFolder.around(path)
        elif stat.S_ISDIR(status.st_mode):
            self._folder = HostFolder(str(path), status, fence)
        else:
            raise GdfsError(f"{path}: it is neither a file nor a folder")
        self._folder.entries()
        if (file := self.file) and isinstance(file.identity.problem, Unsupported):
            raise GdfsError(f"{path}: {file.identity.problem}")

    @property
    def file(self) -> File | None:
        node = self._folder.entries().get(self.path.name) if self.is_file else None
        return node if isinstance(node, File) else None

    @property
    def companion(self) -> File | None:
        """The sibling that a source of one file reads."""
        return next((file for _, file in companions(self._folder.entries())), None) if self.is_file else None

    @property
    def root(self) -> Node:
        if not self.is_file:
            return self._folder
        if file := self.file:
            return file if file.is_folder else Folder(file.name, file.mtime, {file.name: file})
        return Folder(self.path.name, 0, {})

    def refresh(self) -> list[Parts]:
        """The paths under the root that changed since the last look."""
        changed = list(self._folder.refresh())
        return [()] if changed and self.is_file else changed
