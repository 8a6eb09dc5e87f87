"""Merging a file whose parts, such as a bank's pictures, are each taken whole from one mod."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)


def winners(
    original: Mapping[Key, object], versions: Sequence[Mapping[Key, object]], name: Callable[[Key], str]
) -> tuple[dict[Key, int], list[str]]:
    """Return the last version to change or add each part, by its index, and a warning for each clash."""
    chosen: dict[Key, int] = {}
    clashes: dict[Key, None] = {}
    for index, version in enumerate(versions):
        for key, part in version.items():
            if key in original and part == original[key]:
                continue
            if key in chosen and part != versions[chosen[key]][key]:
                clashes[key] = None
            chosen[key] = index
    return chosen, [
        f"{name(key)}: two mods {'change' if key in original else 'add'} it, and the later wins"
        for key in clashes
    ]
