"""What a path that runs through containers leads to."""

import errno
import os
from pathlib import Path
from typing import NamedTuple

from gdfs.core.errors import os_error
from gdfs.core.hostfile import inode_of
from gdfs.core.names import RAW, Parts
from gdfs.tree.host import HostSource
from gdfs.tree.lookup import Tree, spelled
from gdfs.tree.node import File, Folder, Node, SingleFileRoot


class Location(NamedTuple):
    """A source on the host, and a path inside it."""

    source: HostSource
    tree: Tree
    top: Path  # the host path that the source's root stands for
    parts: Parts  # from there on

    @property
    def node(self) -> Node:
        return self.tree.find(self.source.root, self.parts)

    @property
    def root(self) -> Node:
        """The root that a mount of this location shows: a folder as it is, or a file with its views."""
        if self.is_on_the_host:
            return self.source.root
        try:
            node = self.node
        except (FileNotFoundError, NotADirectoryError):  # the source has changed since it was located
            return Folder(self.path.name, 0, {})
        return node if node.is_folder else SingleFileRoot(node)

    @property
    def is_on_the_host(self) -> bool:
        return len(self.parts) == (self.top != self.source.path)

    @property
    def path(self) -> Path:
        return self.top.joinpath(*self.parts)

    def refresh(self) -> list[Parts]:
        """Return the paths under `root` that changed since the last look."""
        changed = self.source.refresh()
        if changed and not self.is_on_the_host:
            return [()]
        return changed + [(RAW, self.root.name, *path) for path in changed if path]

    def overlaps(self, other: Path) -> bool:
        """Return whether `other` is one of the game's files or folders, or lies inside one."""
        other = Path(os.path.realpath(other))
        game = {inode_of(path) for path in self.source.real_paths} - {None}
        return any(inode_of(above) in game for above in (other, *other.parents))


def host_of(path: Path) -> Path:
    """Return the host's file or folder that an absolute path is, or runs through."""
    return next((start for start in (path, *path.parents) if os.path.exists(start)), path)


def locate(path: str | os.PathLike[str], tree: Tree, fence: Path | None = None) -> Location:
    """Open the source that `path` runs through. `fence` is a mount point, into which no link is followed."""
    whole = Path(os.path.abspath(path))
    host = host_of(whole)
    source = HostSource(host, fence)
    top = host.parent if source.is_file and not isinstance(source.root, File) else host
    parts = whole.relative_to(top).parts
    if top != host and source.file:
        parts = (source.file.name, *parts[1:])  # a compressed image has the plain one's name
    if os.name == "nt":  # where letter case does not matter
        parts = spelled(source.root, parts)
    location = Location(source, tree, top, parts)
    try:
        tree.find(source.root, location.parts)
    except (FileNotFoundError, NotADirectoryError) as error:
        if source.file and source.file.identity.is_damaged:
            raise OSError(errno.ENOTDIR, f"{host.name}: {source.file.identity.problem}", str(path)) from None
        raise os_error(error.errno or errno.ENOENT, str(path)) from None
    return location
