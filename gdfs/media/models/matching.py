"""Which stored part each saved object is. A part is shown with its number and its name, as in `014_cort`."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from gdfs.media.models.reading import SavedObject, without_copy_number


def match_objects(
    labels: Sequence[str], objects: Sequence[SavedObject], stored_name: Callable[[str], str]
) -> tuple[list[list[SavedObject]], list[SavedObject]]:
    """Return the objects of each part, which may have been copied or split, and the objects of none.

    `stored_name` gives what a part made of an object would be called. A number alone says nothing, since
    another model's parts have the same numbers.
    """
    copies = defaultdict(list)
    for saved in objects:
        copies[without_copy_number(saved.name)].append(saved)
    owned = [copies.pop(label, []) for label in labels]
    free = defaultdict(list)
    for index, label in enumerate(labels):
        if not owned[index]:
            free[bare_name(label)].append(index)
    for by_mesh in False, True:  # a renamed object's mesh still has the old name
        for name, group in list(copies.items()):
            if indexes := free.get(stored_name(bare_name(group[0].mesh_name if by_mesh else name))):
                owned[indexes.pop(0)] = copies.pop(name)
    new = [saved for group in copies.values() for saved in group]
    return [sorted(own, key=lambda saved: saved.name) for own in owned], new


def bare_name(name: str) -> str:
    """Return an object's name without the number before it, and without Blender's after it."""
    return re.sub("^[0-9]{3,5}_", "", without_copy_number(name))
