"""The source on the host's disk: a folder or one file, and noticing when it changes."""

from __future__ import annotations

import os
import stat
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from gdfs.core import names
from gdfs.core.blob import Blob
from gdfs.core.computed import Lazy
from gdfs.core.errors import Damaged, FormatError, GdfsError, Unsupported, cause_of
from gdfs.core.hostfile import HostFile
from gdfs.core.names import Parts
from gdfs.formats.base import Context
from gdfs.formats.images.compressed import SUFFIXES, PlainImage, label_of, plain_image
from gdfs.formats.registry import Identity
from gdfs.tree.node import Children, File, Folder, FolderContext, Leaf, Node, SingleFileRoot, Site


class HostNode(File):
    """A file of the host. It is made again when it changes, or when a sibling that it has read does."""

    __slots__ = ("host_file", "siblings_read")

    def __init__(self, name: str, host_file: HostFile, data: Blob, folder: Node) -> None:
        super().__init__(name, host_file.mtime, data, Site(folder))
        self.host_file = host_file
        self.siblings_read: set[str] = set()  # in folded case, whether they are there or not

    @property
    def context(self) -> Context:
        return _HostContext(self)

    def is_current(self, status: os.stat_result) -> bool:
        return self.host_file.matches(status) and not self.host_file.has_failed


class ImageNode(HostNode):
    """A compressed image in a folder. It is a folder by its magic, and is opened only when it is entered.

    One that cannot be opened holds just itself, so that its bytes stay within reach.
    """

    __slots__ = ("_plain",)

    def __init__(self, name: str, host_file: HostFile, folder: Node) -> None:
        super().__init__(name, host_file, host_file.data, folder)
        self._plain = Lazy(self._open)

    def _open(self) -> Blob | None:
        try:
            return image.data if (image := plain_image(self._stored)) else None
        except FormatError as error:
            self._identity = Identity(problem=error, is_damaged=isinstance(error, Damaged))
            return None

    def _identify(self) -> Identity:
        return super()._identify() if self._plain.get() else self._identity or Identity()

    @property
    def stored(self) -> Blob:
        return self._plain.get() or self._stored

    @property
    def is_folder(self) -> bool:
        return True

    @property
    def raw_name(self) -> str:
        return _plain_name(self.name) if self._plain.get() else self.name

    @property
    def as_copied(self) -> File:
        return File(self.name, self.mtime, self.host_file.data, self.site)

    def entries(self) -> Children:
        if self.container:
            return super().entries()
        return Children({self.name: Leaf(self.name, self.mtime, self.host_file.data)})


def _plain_name(image: str) -> str:
    return f"{os.path.splitext(image)[0]}.iso"


class _HostContext(FolderContext):
    def __init__(self, file: HostNode) -> None:
        super().__init__(file.name, file.site.folder)
        self._file = file

    def read(self, path: str) -> Blob | None:
        self._file.siblings_read.add(names.fold(path))
        if isinstance(self._folder, _Neighbourhood):
            self._folder.admit(path)
        return super().read(path)


class HostFolder(Node):
    """A folder of the host. Links in it are followed, unless they lead in a circle."""

    __slots__ = ("_ancestors", "_entries", "_fence", "path")

    _scanning = threading.RLock()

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
        self._entries: Children | None = None

    @property
    def is_folder(self) -> bool:
        return True

    def entries(self) -> Children:
        if self._entries is None:
            with self._scanning:
                if self._entries is None:
                    self._entries = self._scan(Children())
        return self._entries

    def refresh(self) -> Iterator[Parts]:
        """Look again at all that has been listed, and give the paths that changed."""
        with self._scanning:
            if (old := self._entries) is None:
                return
            try:
                new = self._scan(old)
                self.mtime = os.stat(self.path).st_mtime_ns
            except OSError:
                new = Children()
            changed = {name for name in old.keys() | new.keys() if new.get(name) is not old.get(name)}
            folded = set(map(names.fold, changed))
            for name, node in new.items() if changed else ():
                if isinstance(node, HostNode) and node.siblings_read & folded:
                    new[name] = HostNode(node.name, node.host_file, node.stored, self)
                    changed.add(name)
            self._entries = new if changed else old
        yield from ((name,) for name in changed)
        for name, node in new.items():
            if isinstance(node, HostFolder) and name not in changed:
                yield from ((name, *below) for below in node.refresh())

    def _names(self) -> Sequence[str]:
        return sorted(os.listdir(self.path))

    def _scan(self, old: Children) -> Children:
        return Children({name: node for name in self._names() if (node := self._node(name, old.get(name)))})

    def _node(self, name: str, old: Node | None) -> Node | None:
        path = os.path.join(self.path, name)
        try:
            status = os.lstat(path)
            if stat.S_ISLNK(status.st_mode) and not self.leads_to_the_mount(path):
                status = os.stat(path)
        except OSError:  # gone already, or a link to nothing
            return None
        if stat.S_ISREG(status.st_mode):
            is_current = isinstance(old, HostNode) and old.is_current(status)
            return old if is_current else self._file(name, HostFile(path, status))
        place = status.st_dev, status.st_ino
        if not stat.S_ISDIR(status.st_mode) or place in self._ancestors:
            return None
        if isinstance(old, HostFolder) and old._ancestors[-1] == place:
            return old
        return HostFolder(path, status, self._fence, self._ancestors)

    def _file(self, name: str, file: HostFile) -> File:
        with suppress(OSError):
            if name.lower().endswith(SUFFIXES) and label_of(file.data.read(0, 24)):
                return ImageNode(name, file, self)
        return HostNode(name, file, file.data, self)

    def leads_to_the_mount(self, link: str) -> bool:
        """Return whether following this link would have the daemon wait for itself."""
        if self._fence is None:
            return False
        target = Path(os.path.normpath(os.path.join(os.path.realpath(self.path), os.readlink(link))))
        return target.is_relative_to(self._fence) or self._fence.is_relative_to(target)


class _Neighbourhood(HostFolder):
    """The folder around a source of one file. It holds that file, as a plain image, and what it reads."""

    __slots__ = ("_admitted", "_only", "image", "refusal")

    def __init__(self, file: Path) -> None:
        super().__init__(str(file.parent), file.parent.stat(), None)
        self._only = file.name
        self._admitted: set[str] = set()
        self.image: PlainImage | None = None
        self.refusal = ""

    def admit(self, name: str) -> None:
        with self._scanning:
            if names.fold(name) not in self._admitted:
                self._admitted.add(names.fold(name))
                self._entries = Children(self._scan(self.entries()) | self.entries())

    def _names(self) -> Sequence[str]:
        others: list[str] = []
        with suppress(PermissionError):
            others = os.listdir(self.path) if self._admitted else []
        return [self._only, *(name for name in others if names.fold(name) in self._admitted)]

    def _file(self, name: str, file: HostFile) -> File:
        if name == self._only:
            self.image, self.refusal = None, ""
            try:
                self.image = plain_image(file.data)
            except (FormatError, OSError) as error:
                self.refusal = cause_of(error)
            if self.image:
                return HostNode(_plain_name(name), file, self.image.data, self)
        return HostNode(name, file, file.data, self)


class HostSource:
    """The source on the host. A folder or a container is the root; any other file has a root of its own."""

    def __init__(self, path: Path, fence: Path | None = None) -> None:
        self.path = path
        status = path.stat()
        self.is_file = stat.S_ISREG(status.st_mode)
        self._folder: HostFolder
        if self.is_file:
            path.open("rb").close()
            self._folder = _Neighbourhood(path)
        elif stat.S_ISDIR(status.st_mode):
            self._folder = HostFolder(str(path), status, fence)
        else:
            raise GdfsError(f"{path}: it is neither a file nor a folder")
        self._folder.entries()
        if isinstance(self._folder, _Neighbourhood) and self._folder.refusal:
            raise GdfsError(f"{path}: {self._folder.refusal}")
        if (file := self.file) and isinstance(file.identity.problem, Unsupported):
            raise GdfsError(f"{path}: {file.identity.problem}")

    @property
    def file(self) -> File | None:
        node = self._folder.entries().get(self.path.name) if self.is_file else None
        return node if isinstance(node, File) else None

    @property
    def image(self) -> PlainImage | None:
        """The plain image, if the source is a compressed one."""
        return self._folder.image if isinstance(self._folder, _Neighbourhood) else None

    def siblings(self) -> list[File]:
        """Return the files that a source of one file reads beside itself."""
        if not (file := self.file):
            return []
        with suppress(OSError):
            file.entries()
        return [
            node for node in self._folder.entries().values() if isinstance(node, File) and node is not file
        ]

    @cached_property
    def real_paths(self) -> set[Path]:
        """Where the game really is: the source, the files that it reads, and all that its links lead to."""
        paths = [self.path, *(self.path.with_name(file.name) for file in self.siblings())]
        found = {Path(os.path.realpath(path)) for path in paths}
        folders = [] if self.is_file else list(found)
        for folder in folders:
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    is_link = entry.is_symlink() and not self._folder.leads_to_the_mount(entry.path)
                    target = Path(os.path.realpath(entry)) if is_link else None
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(Path(entry))
                    elif target and found.isdisjoint((target, *target.parents)):
                        found.add(target)
                        folders.append(target)
        return found

    @property
    def root(self) -> Node:
        if not self.is_file:
            return self._folder
        if file := self.file:
            return file if file.is_folder else SingleFileRoot(file)
        return Folder(self.path.name, 0)

    def refresh(self) -> list[Parts]:
        """Return the paths under the root that changed since the last look."""
        changed = list(self._folder.refresh())
        return [()] if changed and self.is_file else changed

    def close(self) -> None:
        """Let go of the host's files, which Windows keeps locked while they are open."""
        HostFile.let_all_close()
