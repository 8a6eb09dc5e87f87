"""Turning edited nodes into the bytes that their containers hold."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gdfs.core.blob import Blob
from gdfs.core.errors import FormatError, PackError, Unreadable, cause_of
from gdfs.formats.base import Packed
from gdfs.host import Parts
from gdfs.mod.edited import EditedFile, EditedFolder
from gdfs.nodes import Beside, Children, File, Node, companions


def followers(entries: Children, changed: Children) -> dict[str, Node]:
    """The files that must change because a container beside them did."""
    followers: dict[str, Node] = {}
    for original, companion in companions(entries) if changed else ():
        if original.container and (edited := changed.get(original.name)):
            current = changed.get(companion.name, companion).data
            context = Beside(original.name, original.site._replace(companion=current))
            updated = next(
                iter(original.container.consequences(edited.data, context).siblings.values()), current
            )
            if updated is not current:
                followers[companion.name] = EditedFile(companion, edited.mtime, updated, updated, None, {})
    return followers


def step_within(file: File, step: int) -> int:
    """By what multiple `file`'s entries must grow, if it must grow by one of `step` itself.

    Where no sizes are stored, padding after a nested container would become part of its last entry.
    So the entry that was edited takes all the padding that any level above it needs.
    """
    own = file.container and file.container.padding_multiple()
    return max(own, 1 if file.identity.codec else step) if own else 1


def repack(file: File, path: Parts, changed: Children, step: int) -> Packed:
    container = file.container
    assert container
    is_padded = step > 1 and step_within(file, step) >= step
    changes = {}
    for own_path, entry in _edited_files(changed, path):
        new, old = entry.stored, file.entries().get(entry.name)
        if is_padded and new.size and isinstance(old, File):
            new = Blob.join([new, Blob.zeros((old.stored.size - new.size) % step)])
        changes[own_path] = entry.slot, new
    try:
        with blaming(path):
            return container.repack(dict(changes.values()), file.context)
    except PackError:
        for own_path, change in changes.items():  # find the one to blame
            with blaming(own_path):
                container.repack(dict([change]), file.context)
        raise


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
