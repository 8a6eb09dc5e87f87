"""The tree of groups. Its root has the room, its branches say what is water, and those below hold triangles.

The game walks only the first group that has no parent.
"""

from __future__ import annotations

from collections.abc import Iterable
from struct import Struct, pack
from typing import NamedTuple

from gdfs.core import names
from gdfs.core.errors import Damaged
from gdfs.formats.windwaker.dzb.grounds import MEDIA, SOLID
from gdfs.formats.windwaker.dzb.header import NONE

GROUP = Struct(">I32s6HI")  # the offset of its name, and then the fields of Group
MAX_NAME = 255
MAX_SHOWN_NAME = 48  # bytes; Blender keeps 63, with the number before it and .001 after

_UNMOVED = pack(">3f6xH12x", 1, 1, 1, NONE)
_ANY_MEDIUM = sum(MEDIA.values())
_BRANCH_NAMES = {SOLID: "land"} | {flag: word for word, flag in MEDIA.items()}


class Group(NamedTuple):
    name: bytes
    placement: bytes = _UNMOVED  # where it was in the modelling program; the vertices are already there
    parent: int = NONE
    next_sibling: int = NONE
    first_child: int = NONE
    room: int = NONE
    first_vertex: int = 0
    root_node: int = NONE
    flags: int = 0xFF  # the row of RTBL, the medium and the sound

    @property
    def medium(self) -> int:
        return next((flag for flag in MEDIA.values() if self.flags & flag), SOLID)

    def in_medium(self, medium: int) -> Group:
        return self._replace(flags=self.flags & ~_ANY_MEDIUM | medium)


class Groups:
    """A file's groups, to which more can be added. The stored ones keep their numbers."""

    def __init__(self, stored: Iterable[Group]) -> None:
        self.all = list(stored)
        self._root = next((n for n, group in enumerate(self.all) if group.parent == NONE), None)
        self._branch_of: dict[int, int] = {}  # for each group that the game walks; the root is its own
        self._branches: dict[int, int] = {}  # the first of each medium
        if self._root is not None:
            self._walk(self._root)

    def label(self, number: int) -> str:
        return f"{number:03}_{shown_name(names.decode(self.all[number].name))}"

    def medium(self, number: int) -> int:
        return self.all[self._branch_of.get(number, number)].medium

    def collides(self, number: int) -> bool:
        return number in self._branch_of

    def add(self, name: bytes, like: int, medium: int) -> int:
        """Add a group for triangles, with the room and the other flags of a stored one. Return its number."""
        if self._root is None:
            raise Damaged("every group has a parent")
        if medium not in self._branches:
            branch = Group(_BRANCH_NAMES[medium].encode()).in_medium(medium)
            self._branches[medium] = self._hang(branch, self._root)
        group = Group(name, room=self.all[like].room, flags=self.all[like].flags).in_medium(medium)
        return self._hang(group, self._branches[medium])

    def _hang(self, group: Group, parent: int) -> int:
        number, above = len(self.all), self.all[parent]
        self.all.append(group._replace(parent=parent, next_sibling=above.first_child))
        self.all[parent] = above._replace(first_child=number)
        self._branch_of[number] = number if parent == self._root else parent
        return number

    def _walk(self, root: int) -> None:
        self._branch_of[root], waiting = root, [root]
        for parent in waiting:
            child = self.all[parent].first_child
            while child < len(self.all) and child not in self._branch_of:
                self._branch_of[child] = child if parent == root else self._branch_of[parent]
                if parent == root:
                    self._branches.setdefault(self.all[child].medium, child)
                waiting.append(child)
                child = self.all[child].next_sibling


def shown_name(name: str) -> str:
    """Return a name that comes back from Blender as it went in."""
    plain = "".join(filter(str.isprintable, name)).replace(".", "_")
    return plain.encode()[:MAX_SHOWN_NAME].decode(errors="ignore") or "group"
