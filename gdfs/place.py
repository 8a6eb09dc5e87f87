"""What a path that runs through containers leads to."""

import errno
import os
from pathlib import Path
from typing import NamedTuple

from gdfs.errors import os_error
from gdfs.host import HostSource, Parts
from gdfs.nodes import File, Folder, Node
from gdfs.tree import Tree


class Place(NamedTuple):
    source: HostSource
    tree: Tree
    top: Path  # the host path that the source's root stands for
    parts: Parts  # from there on

    @property
    def node(self) -> Node:
        return self.tree.find(self.source.root, self.parts)

    @property
    def root(self) -> Node:
        """What a mount of this place shows: a folder as it is, and a file with its views."""
        if not self.parts:
            return self.source.root
        node = self.node
        return node if node.is_folder else Folder(node.name, node.mtime, {node.name: node})


def locate(path: str | os.PathLike[str], tree: Tree, fence: Path | None = None) -> Place:
    """`fence` is a mount point, into which no link may be followed."""
    whole = Path(os.path.abspath(path))
    host = next(start for start in (whole, *whole.parents) if os.path.exists(start))
    source = HostSource(host, fence)
    top = host.parent if source.is_file and not isinstance(source.root, File) else host
    place = Place(source, tree, top, whole.relative_to(top).parts)
    try:
        tree.find(source.root, place.parts)
    except (FileNotFoundError, NotADirectoryError) as error:
        if source.file and source.file.identity.is_damaged:
            raise OSError(errno.ENOTDIR, f"{host.name}: {source.file.identity.problem}", str(path)) from None
        raise os_error(error.errno or errno.ENOENT, str(path)) from None
    return place
