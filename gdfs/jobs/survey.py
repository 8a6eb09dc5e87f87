"""Questions about a source: what a file is, what is damaged, and what holds a byte."""

from collections.abc import Iterator
from typing import NamedTuple

from gdfs.core.blob import Blob
from gdfs.core.errors import GdfsError, Unsupported, cause_of
from gdfs.core.hostfile import HostFile
from gdfs.core.names import Parts
from gdfs.formats.base import Context
from gdfs.formats.images.compressed import plain_image
from gdfs.tree.host import ImageNode
from gdfs.tree.location import Location
from gdfs.tree.node import File, FolderContext, Node
from gdfs.tree.views import ViewFile


class Fault(NamedTuple):
    path: Parts
    cause: str
    is_damage: bool = True  # or else only a warning


def facts(node: Node) -> dict[str, str | int | None]:
    """Return what `gdfs info` says of a node."""
    found: dict[str, str | int | None] = {"type": "folder" if node.is_folder else "file"}
    if isinstance(node, ViewFile):
        return found | {"size": node.data.size, "view_of": node.source.name}
    if not isinstance(node, File):
        return found | ({"entries": len(node.entries())} if node.is_folder else _extent(node.data))
    kind, codec, _, problem, _ = node.identity
    found["format"] = kind.label if kind else None
    found |= kind.facts() if kind else {}
    if not kind:
        found["reason"] = cause_of(problem) if problem else "it matches no format that gdfs opens"
    if node.is_folder:
        found["entries"] = len(node.entries())
    if kind and (faults := kind.faults(node.context)):
        found["damage"] = "; ".join(faults)
    found |= _extent(node.stored)
    if codec:
        found |= {"compression": codec.label, "stored_size": node.stored.size, "size": node.data.size}
    return found


def _extent(data: Blob) -> dict[str, str | int | None]:
    """Return a size and an offset in the host file. What lies inside compressed data has no offset."""
    first = next(data.each_piece(), data)
    if not isinstance(first.source, HostFile):
        return {"size": data.size, "offset": None}
    return {"size": data.size, "offset": first.offset, "host_file": first.source.path}


def faults(node: Node, path: Parts = (), context: Context | None = None) -> Iterator[Fault]:
    """Yield all that is damaged or odd in `node` and under it. A file of no known format is neither."""
    try:
        if isinstance(node, File):
            yield from _own_faults(node, path, context if context and not node.is_folder else node.context)
        children = node.entries()
    except Exception as error:
        yield Fault(path, cause_of(error))
        return
    for name, child in children.items():
        yield from faults(child, (*path, name), FolderContext(name, node))


def _own_faults(file: File, path: Parts, context: Context) -> Iterator[Fault]:
    identity = file.identity
    if isinstance(file, ImageNode) and not identity.problem and (image := plain_image(file.host_file.data)):
        yield from (Fault(path, cause) for cause in image.faults())
    if not file.stored.is_whole:
        yield Fault(path, "it is cut off: its bytes lie past the end of the file that holds it")
    elif identity.is_damaged and identity.problem:
        yield Fault(path, cause_of(identity.problem))
    elif identity.unpacked and identity.unpacked.size:
        identity.unpacked.read(identity.unpacked.size - 1)  # only unpacking it all shows that it is sound
    if kind := identity.format:
        kind.views(context)  # a listing passes over a failure here in silence
        # Such a file takes any bytes, so what keeps it from having a view is no damage to the game.
        yield from (Fault(path, cause, file.is_folder) for cause in kind.faults(context))
        yield from (Fault(path, cause, False) for cause in kind.cautions(context))


def holder(location: Location, offset: int) -> Parts:
    """Return the path of the deepest entry that holds a byte of an image."""
    image = location.node
    if not isinstance(image, File):
        raise GdfsError(f"{location.path}: it is not a disc image or another container file")
    if not 0 <= offset < image.stored.size:
        raise GdfsError(f"{location.path}: it has {image.stored.size} bytes, so there is no offset {offset}")
    if not image.is_folder:
        problem = image.identity.problem
        raise GdfsError(
            f"{location.path}: {problem if isinstance(problem, Unsupported) else 'it has no entries'}"
        )
    found = _deepest(image, image.stored.slice(offset, offset + 1))
    if not found:
        raise GdfsError(f"{location.path}: no entry holds byte {offset}; it is in a table or a gap")
    return found


def _deepest(folder: Node, byte: Blob) -> Parts:
    for name, node in folder.entries().items():
        if isinstance(node, File):
            if any(
                p.source is byte.source and 0 <= byte.offset - p.offset < p.size for p in node.stored.pieces()
            ):
                return (name, *_deepest(node, byte))
        elif below := _deepest(node, byte):
            return (name, *below)
    return ()
