"""`.gdfs/local/notes.json`: names that were removed, and saves that were refused. No part of the mod."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from gdfs.core.errors import GdfsError
from gdfs.host import Parts
from gdfs.mod.disk import LOCAL, Disk

_PATH, _RESERVE = (*LOCAL, "notes.json"), (*LOCAL, "reserve")
_RESERVE_SIZE = 32 * 1024


class Refusal(NamedTuple):
    cause: str
    kept_at: str  # from the top of the mod folder; empty if there were no bytes to keep


@dataclass(frozen=True)
class Notes:
    removed: frozenset[Parts] = frozenset()
    refused: dict[Parts, Refusal] = field(default_factory=dict)

    @staticmethod
    def read(disk: Disk) -> Notes:
        stored = disk.read_json(_PATH) or {}
        try:
            return Notes(
                frozenset(tuple(path.split("/")) for path in stored.get("removed", ())),
                {
                    tuple(path.split("/")): Refusal(*map(str, why))
                    for path, why in stored.get("refused", {}).items()
                },
            )
        except (AttributeError, TypeError):
            raise GdfsError(f"{disk.path(_PATH)}: gdfs did not write this; remove it") from None

    def write(self, disk: Disk) -> None:
        stored = {
            "removed": sorted("/".join(path) for path in self.removed),
            "refused": {"/".join(path): refusal for path, refusal in self.refused.items()},
        }
        try:
            disk.write_json(_PATH, stored)
        except OSError:
            disk.remove(_RESERVE)
            disk.write_json(_PATH, stored)
        reserve_room(disk)

    def without(self, path: Parts) -> Notes:
        """With nothing about `path`, or about what lies under it."""
        return Notes(
            frozenset(other for other in self.removed if other[: len(path)] != path),
            {other: refusal for other, refusal in self.refused.items() if other[: len(path)] != path},
        )


def reserve_room(disk: Disk) -> None:
    """So that there is room to say why, when a save fails because the disk is full."""
    with suppress(OSError), open(disk.path(_RESERVE), "ab") as reserve:
        reserve.write(os.urandom(max(0, _RESERVE_SIZE - reserve.tell())))
