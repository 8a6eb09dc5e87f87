"""Turning edited entries into the bytes that their containers hold."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError, Unreadable
from gdfs.overlay.diagnostics import as_pack_error
from gdfs.overlay.encode_cache import Encoder
from gdfs.tree.node import File

T = TypeVar("T")


def step_within(file: File, step: int) -> int:
    """By what multiple `file`'s entries must grow, if it must grow by one of `step` itself.

    Where no sizes are stored, padding after a nested container would become part of its last entry.
    So the entry that was edited takes all the padding that any level above it needs.
    """
    own = file.container and file.container.padding_multiple()
    return max(own, 1 if file.identity.codec else step) if own else 1


def padded(new: Blob, old: Blob, step: int) -> Blob:
    lacking = (old.size - new.size) % step
    return Blob.join([new, Blob.zeros(lacking)]) if lacking and new.size else new


def packs_the_same(saved: Blob, file: File, step: int) -> bool:
    """Whether `file`, in a container that pads to `step`, would be stored as it is."""
    with suppress(Unreadable):
        if file.identity.codec:
            return saved.has_same_bytes(file.data) or saved.has_same_bytes(file.stored)
        return padded(saved, file.stored, step).has_same_bytes(file.stored)
    return False


def as_stored(content: Blob, saved: File, original: File, encoder: Encoder) -> Blob:
    """What was compressed stays compressed, and bytes that are there already are not made again."""
    compressed = [(file, codec) for file in (saved, original) if (codec := file.identity.codec)]
    for file, _ in compressed:
        with suppress(Unreadable):
            if content.has_same_bytes(file.data):
                return file.stored
    return (
        encoder.compress(compressed[0][1], content, like=compressed[0][0].stored) if compressed else content
    )


def culprits(items: Sequence[T], attempt: Callable[[Sequence[T]], object]) -> Mapping[T, PackError]:
    """Those without which `attempt` succeeds, found by halves. Earlier items are favoured."""
    kept: list[T] = []
    found = {}

    def sift(some: Sequence[T]) -> None:
        try:
            with as_pack_error():
                attempt([*kept, *some])
            kept.extend(some)
        except PackError as error:
            if len(some) > 1:
                sift(some[: len(some) // 2])
                sift(some[len(some) // 2 :])
            elif some:
                found[some[0]] = error

    sift(items)
    return found
