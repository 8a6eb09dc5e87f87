"""The last mod as some steps would leave it, and the game with that mod. Nothing is written yet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count

from gdfs.core.blob import Blob
from gdfs.core.names import RAW, Parts
from gdfs.edit import renames as shapes
from gdfs.edit.applier import Applier
from gdfs.edit.judging import judge, news
from gdfs.edit.release import hash_of_original
from gdfs.edit.renames import Shapes
from gdfs.edit.snapshot import Snapshot
from gdfs.edit.untried import Untried
from gdfs.mod import state as manifest
from gdfs.mod.draft import Draft
from gdfs.mod.files import ModFile, Move
from gdfs.mod.folder import ModFolder
from gdfs.mod.ledger import Record
from gdfs.mod.state import REPLACE, State
from gdfs.overlay.edits import Edit, Item, Shaping
from gdfs.tree.lookup import home_of, trail
from gdfs.tree.node import Node


class Trial:
    """Containers are repacked only when they must be read, so a step's PackError may come that late."""

    def __init__(self, applier: Applier, mod: ModFolder, snapshot: Snapshot) -> None:
        self.applier, self.mod = applier, mod
        self._drafts: list[Draft] = []
        self._serials = count(1)
        self.start(snapshot)

    def start(self, snapshot: Snapshot) -> None:
        self._before = self.tried = snapshot
        self.state = self._checkpoint = snapshot.state
        self.untried = Untried(snapshot.root)
        self._fresh: set[Edit] = set()  # saved since `tried`
        self._must_pack = False  # taking an edit away may break what is left, but no other step may
        self.replaced: set[Edit] = set()
        self.kept: list[Move] = []
        self.warnings: list[str] = []

    def close(self) -> None:
        for draft in self._drafts:
            draft.discard()

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        self._checkpoint = self.state
        try:
            yield
        except BaseException:
            self.state = self._checkpoint
            raise

    # Reading

    def root_for(self, path: Parts, is_whole: bool = True) -> Node:
        """A root in which `path` is as the steps so far leave it; with `is_whole`, in its bytes too."""
        is_stale = self.untried.affects_bytes if is_whole else self.untried.affects_kind
        return self.settled().root if is_stale(path) else self.tried.root

    def root_to_list(self, folder: Parts) -> Node:
        return self.settled().root if self.untried.affects_names(folder) else self.tried.root

    def trail(self, path: Parts) -> list[Node]:
        """The nodes as far as `path` leads: to learn their kinds, and not to read or list them."""
        return self.untried.trail_in_new_folders(path) or trail(self.root_for(path, is_whole=False), path)

    def find(self, path: Parts) -> Node | None:
        return nodes[-1] if len(nodes := self.trail(path)) > len(path) else None

    def baseline(self, path: Parts) -> Node:
        """A root with the earlier mods, and only so much of this one as puts `path` where it is."""
        tries = [self.state.edits.at(path[:depth]) for depth in range(len(path))]
        edits = State().edits.changed((), [e for trie in tries for e in (*trie.items, *trie.at((RAW,)))])
        leading = self.shapes.leading_to(home_of(self.tried.root, path))
        return self.applier.baseline(State(edits, self.state.hashes, leading))

    def outcome(self) -> Snapshot:
        """Raises if any step cannot be packed."""
        said = news(self._before, self.settled())
        self.warnings = list(dict.fromkeys([*self.warnings, *said]))
        return self.tried

    def settled(self) -> Snapshot:
        """With all the steps so far, and without the edits that they supersede."""
        is_between_steps = self.state is self._checkpoint
        while self.tried.state is not self.state:
            if self.state.shapes is not self.tried.state.shapes:
                in_order = shapes.in_ledger_order(self.state.shapes, self._before.state.shapes)
                self.state = self.state._replace(shapes=in_order)
            tried = self.applier.trial(self.state)
            lost = judge(self.tried, tried, self._fresh, self._must_pack)
            for edit in self._fresh:
                edit.serial = 0
            self.tried, self.untried, self._fresh, self._must_pack = tried, Untried(tried.root), set(), False
            self.drop(lost)
        if is_between_steps:
            self._checkpoint = self.state
        return self.tried

    # Changing

    def file_for(self, content: Blob | Draft) -> ModFile:
        """The bytes as a file in the mod's `work`. A draft that is given stays its owner's."""
        if isinstance(content, Draft):
            return content.finished()
        self._drafts.append(draft := Draft(self.mod.disk, content))
        try:
            return draft.finished()
        finally:
            draft.close()

    def add_edit(self, path: Parts, file: ModFile) -> None:
        self._must_pack = True
        self._add([Edit(path, file.data, file.mtime, self.mod.layer, next(self._serials))])

    def move_edits(self, moves: dict[Edit, Parts]) -> None:
        self.drop(moves)
        self._add([Edit(path, old.data, old.mtime, old.layer, old.serial) for old, path in moves.items()])

    def _add(self, edits: list[Edit]) -> None:
        if not edits:
            return
        hashes = manifest.updated(self.state.hashes, [self._stamped(Record(REPLACE, e.path)) for e in edits])
        self.state = self.state._replace(edits=self.state.edits.changed((), edits), hashes=hashes)
        self._fresh.update(edit for edit in edits if edit.serial)

    def drop(self, items: Iterable[Item]) -> None:
        if not (gone := list(items)):
            return
        state, edits = self.state, [item for item in gone if isinstance(item, Edit)]
        hashes = [record for edit in edits for record in state.hashes.at(edit.path).items]
        self.state = state._replace(edits=state.edits.changed(edits), hashes=state.hashes.changed(hashes))
        if shapings := [item for item in gone if isinstance(item, Shaping)]:
            keys = {(item.kind, item.target, len(item.path)) for item in shapings}
            self.declare([shape for shape in state.shapes if shape.key in keys], (), must_pack=False)
            self.warnings += [f"{item.label} is undone, as its container was replaced" for item in shapings]

    @property
    def shapes(self) -> Shapes:
        return Shapes.of(self.state.shapes)

    def declare(self, gone: Iterable[Record], come: Iterable[Record], must_pack: bool = True) -> None:
        self.state = self.state._replace(shapes=self.shapes.changed(gone, map(self._stamped, come)).records)
        self._must_pack |= must_pack

    def _stamped(self, record: Record) -> Record:
        """With what tells the release, and the mods, that it was made on."""
        stacked, paths = self.tried.stacked, (record.path, record.origin)
        record = record._replace(
            is_stacked=not all(stacked.as_the_game_has(p, self.mod.layer) for p in paths)
        )
        if record.kind in ("add", "mkdir"):
            return record
        return record._replace(sha256=hash_of_original(self.tried.source, record.origin or record.path))
