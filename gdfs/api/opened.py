"""What all the paths from one `gdfs.open` share."""

from __future__ import annotations

import io
import os
import sys
import threading
import traceback
import warnings
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from gdfs.core.blob import Blob, BlobReader
from gdfs.core.errors import GdfsError, GdfsWarning
from gdfs.core.export import no_progress
from gdfs.core.names import RAW, Parts
from gdfs.tree.location import Location, host_of, locate
from gdfs.tree.lookup import Tree, spelled
from gdfs.tree.node import Node

if TYPE_CHECKING:
    from gdfs.edit.transaction import Transaction
    from gdfs.game import Game
    from gdfs.mod.state import State

StrPath = str | os.PathLike[str]
Need = Literal["kind", "names", "bytes"]

_OWN_FRAMES = "gdfs.", "contextlib"


class Opened:
    """A source with its mods. With none there is no Game, and nothing of mods is imported."""

    def __init__(self, location: Location, game: Game | None = None) -> None:
        self.location, self._game = location, game
        self._batches: dict[int, Transaction] = {}  # by thread
        self.close = weakref.finalize(self, game.close if game else location.source.close)

    @staticmethod
    def with_mods(
        path: StrPath,
        tree: Tree,
        mods: Sequence[StrPath],
        writable: bool,
        force: bool,
        merge: bool,
        allow_broken: bool,
    ) -> Opened:
        from gdfs.game import Game
        from gdfs.jobs import status

        location = locate(host_of(Path(os.path.abspath(path))), tree)
        opened = Opened(
            location,
            game := Game(
                location, mods, writable=writable, force=force, merge=merge, allow_broken=allow_broken
            ),
        )
        try:
            status.refuse_unfit(game.snapshot, writable)
        except GdfsError:
            opened.close()
            raise
        _warn(status.warnings(game.snapshot))
        return opened

    def _check_open(self) -> None:
        if not self.close.alive:
            raise ValueError(f"{self.location.path} is closed")

    def find(self, path: Parts, need: Need) -> Node:
        """Return the node at `path`. In a batch, only so much is packed as `need` calls for."""
        self._check_open()
        tree, change = self.location.tree, self._batches.get(threading.get_ident())
        if not self._game:
            return tree.find(self.location.source.root, path)
        if not change:
            root, state = (snapshot := self._game.catch_up()).root, snapshot.state
        elif need == "kind" and (nodes := change.stale.trail_in_new_folders(path)):
            return tree.find(nodes[-1], path[len(nodes) - 1 :])
        else:
            root = change.root_to_list(path) if need == "names" else change.root_for(path, need == "bytes")
            state = change.state
        # A container may store a new name in another letter case, and a script knows only the one it gave.
        return tree.find(root, spelled(root, path) if state.shapes and _spells(state, path) else path)

    def check_playable(self, path: Parts) -> None:
        """Raise if `path` is in the `.raw` of a game that the mods are known to break."""
        if self._game and RAW in path:
            from gdfs.jobs.breakage import refuse_reading

            change = self._batches.get(threading.get_ident())
            refuse_reading(change.applied() if change else self._game.snapshot, path, self._game.allow_broken)

    def reader(self, data: Blob) -> BlobReader:
        reader = _Reader(data)
        reader.snapshot = self._game and self._game.snapshot
        return reader

    def check_writable(self, label: str) -> Game:
        self._check_open()
        if not (self._game and self._game.is_writable):
            raise io.UnsupportedOperation(
                f"{label}: open the game with mods=[...] and writable=True to write"
            )
        return self._game

    @contextmanager
    def editing(self, label: str) -> Iterator[Transaction]:
        game, thread = self.check_writable(label), threading.get_ident()
        if thread in self._batches:
            yield self._batches[thread]
            return
        with game.edit() as change:
            self._batches[thread] = change
            try:
                yield change
            finally:
                del self._batches[thread]
        if change.warnings:
            from gdfs.jobs.lines import without_repeats

            _warn(without_repeats(change.warnings))

    @contextmanager
    def batch(self, label: str) -> Iterator[None]:
        with self.editing(label):
            yield

    def build(self, out: StrPath) -> None:
        from gdfs.game import Game
        from gdfs.jobs.build import Build

        self._check_open()
        change = self._batches.get(threading.get_ident())
        game = self._game or Game(self.location)
        job = Build(change.outcome() if change else game.catch_up(), Path(out), game.allow_broken)
        job.write_game(no_progress)
        _warn(job.warnings)


class _Reader(BlobReader):
    snapshot: object  # which keeps the mods' files that it reads


def _spells(state: State, path: Parts) -> bool:
    from gdfs.edit.renames import Shapes

    return Shapes.of(state.shapes).spells(path)


def _warn(lines: Iterable[str]) -> None:
    """Warn from the caller's own line, since Python shows a warning once for each place."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    inside = takewhile(lambda frame: frame.f_globals.get("__name__", "").startswith(_OWN_FRAMES), frames)
    level = 1 + sum(1 for _ in inside)
    for line in lines:
        warnings.warn(line, GdfsWarning, stacklevel=level)
