"""Turning edited nodes into the bytes that their containers hold."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from gdfs.blob import Blob
from gdfs.errors import FormatError, PackError, Unreadable, cause_of
from gdfs.formats.base import Container
from gdfs.host import Parts
from gdfs.mod.edited import EditedFile, EditedFolder
from gdfs.nodes import Children, File, Node, companions


def followers(entries: Children, changed: Children) -> dict[str, Node]:
    """The files that must change because a container beside them did."""
    followers: dict[str, Node] = {}
    for original, companion in companions(entries) if changed else ():
        if original.container and (edited := changed.get(original.name)):
            current = changed.get(companion.name, companion).data
            updated = original.container.update_companion(current, edited.data)
            if updated is not current:
                followers[companion.name] = EditedFile(companion, edited.mtime, updated, updated, None, {})
    return followers


def repack(file: File, path: Parts, changed: Children) -> Blob:
    container = file.container
    assert container
    files = dict(_edited_files(changed, path))
    try:
        return _repack_files(container, path, files.values())
    except PackError:
        for own_path, entry in files.items():  # find the one to blame
            _repack_files(container, own_path, [entry])
        raise


def _repack_files(container: Container, blamed: Parts, files: Iterable[File]) -> Blob:
    with blaming(blamed):
        return container.repack({file.slot: file.stored for file in files})


def _edited_files(changed: Children, path: Parts) -> Iterator[tuple[Parts, File]]:
    for name, node in changed.items():
        if isinstance(node, EditedFile):
            yield (*path, name), node
        elif isinstance(node, EditedFolder):
            yield from _edited_files(node.changed, (*path, name))


def as_stored(content: Blob, saved: File, original: File) -> Blob:
    """What was compressed stays compressed, and bytes that are there already are not made again."""
    compressed = [file for file in (saved, original) if file.identity.codec]
    for file in compressed:
        with suppress(Unreadable):
            if content.has_same_bytes(file.data):
                return file.stored
    codec = saved.identity.codec or original.identity.codec
    return codec.pack(content, like=compressed[0].stored) if codec else content


@contextmanager
def blaming(path: Parts) -> Iterator[None]:
    try:
        yield
    except (PackError, FormatError, Unreadable) as error:
        raise PackError(f"{'/'.join(path) or 'the source'}: {cause_of(error)}") from None
