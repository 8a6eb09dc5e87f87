"""What any mod is, however it is stored."""

from __future__ import annotations

import time
from collections.abc import Collection
from pathlib import Path

from gdfs.core.names import Parts
from gdfs.mod.state import State


class Mod:
    """`state` is replaced, never changed, so a reader needs no lock. This one never changes at all."""

    def __init__(self, top: Path, layer: int) -> None:
        self.top, self.layer = top, layer
        self.state = State()
        self.as_of = time.time_ns()  # when `state` was last known to be all that gdfs had written

    def has_news(self) -> bool:
        """Whether another gdfs has written to it. Cheap enough for every request."""
        return False

    def refresh(self, paths: Collection[Parts] = ()) -> None:
        """Take in what other gdfs processes wrote, and look again at these paths and all under them."""
        self.as_of = time.time_ns()
