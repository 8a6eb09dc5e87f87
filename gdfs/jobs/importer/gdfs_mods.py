"""Importing one of gdfs's own mods: a zip of deltas, or a mod that was made on another part of the game."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, cast

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, GdfsError
from gdfs.core.names import RAW, Parts, fold
from gdfs.edit import release
from gdfs.game import Game
from gdfs.jobs.diff import as_built
from gdfs.jobs.importer.loose_files import by_longest_tail
from gdfs.jobs.importer.shapes import container_depth
from gdfs.jobs.importer.steps import Import, Step, bytes_to_save
from gdfs.jobs.importer.wanted import listed
from gdfs.jobs.litter import is_litter
from gdfs.mod import delta
from gdfs.mod.state import State
from gdfs.overlay.apply import Overlay
from gdfs.overlay.diagnostics import Failed, Ignored, Unmatched
from gdfs.overlay.edits import Edit, Edits, ShapeKind
from gdfs.tree.lookup import Tree, lookup, without_raw
from gdfs.tree.node import File, Folder, Node


class _Root(NamedTuple):
    """What a mod may have been made on: a folder of the game, or something that holds the game."""

    node: Node
    place: Parts = ()  # of that folder in the game
    skipped: int = 0  # how many names lead from it to the game

    def in_game(self, path: Parts) -> Parts:
        return *self.place, *path[self.skipped :]


def is_gdfs_mod(state: State) -> bool:
    """Return whether a folder or zip holds more than loose files."""
    return bool(state.hashes or state.shapes or any(edit.is_delta for edit in state.edits))


def import_of(state: State, top: Path, game: Game) -> Import:
    """Return the steps that give a mod folder the same edits, as plain files at their paths in this game."""
    source = game.snapshot.source
    root, steps = _root_of(state, top, source, game.force), []
    for shape in state.shapes:
        path, origin = root.in_game(shape.path), shape.origin and root.in_game(shape.origin)
        is_of_the_root = shape.depth == root.skipped
        depth = (
            container_depth(source, path) if is_of_the_root else len(root.in_game(shape.path[: shape.depth]))
        )
        steps.append(Step(cast(ShapeKind, shape.kind), path, origin=origin, depth=depth))
    for edit in state.edits:
        path = without_raw(root.in_game(edit.path))
        steps.append(Step("save", path, _bytes_of(edit, top, root.node, lookup(source, path))))

    is_on_earlier_mods = any(record.is_stacked or record.made_on for record in (*state.hashes, *state.shapes))
    base = as_built(game.snapshot_of(range(len(game.mods) - 1)).root) if is_on_earlier_mods else source
    by_item = {step.item(source): step for step in steps}
    strays = []
    for found in Overlay(base, game.encoder).apply(Edits().changed((), by_item)).diagnostics:
        if isinstance(found, Failed):
            raise GdfsError(f"{top}: {found.text}")
        if isinstance(found, Unmatched | Ignored) and (step := by_item.pop(found.edit, None)):
            strays += [step.path] if isinstance(found, Unmatched) and not is_litter(step.path) else []
    warnings = [f"left out what matches no entry: {listed(strays)}"] if strays else []
    return Import(list(by_item.values()), warnings=warnings, is_on_earlier_mods=is_on_earlier_mods)


def _bytes_of(edit: Edit, top: Path, root: Node, old: Node | None) -> Blob:
    if not edit.is_delta:
        return edit.data
    try:
        data = delta.resolve(edit.data, root)
    except Damaged as error:
        raise GdfsError(f"{top}: {edit.label}{delta.SUFFIX}: {error}") from None
    return bytes_to_save(old, old.holding(data, 0)) if isinstance(old, File) else data


def _root_of(state: State, top: Path, source: Node, force: bool) -> _Root:
    """Return the one place that has the entries, and the very bytes, that a mod was made on."""
    needed = [without_raw(record.path) for record in state.hashes if record.sha256]
    needed += [shape.origin or shape.path for shape in state.shapes if shape.sha256]
    needed += [shape.path[: shape.depth] for shape in state.shapes if shape.depth == 1]

    def has_them(root: _Root) -> bool:
        return all(lookup(root.node, path) for path in needed)

    own = _Root(source)
    roots = [own] if needed and has_them(own) else list(filter(has_them, _roots(state, source))) or [own]
    mismatches = {root: release.mismatches(root.node, state, State()) for root in roots}
    if not (fitting := [root for root in roots if not mismatches[root]] or roots * force):
        if roots == [own] and release.is_for_another_root(source, state, mismatches[own]):
            raise GdfsError(
                f"{top}: it is a mod of something that has {'/'.join(mismatches[own][0])}, and this source "
                "does not; give the game that it was made on"
            )
        raise GdfsError(release.refusal(top, min(mismatches.values(), key=len)))
    if own in fitting:
        return own
    places = by_longest_tail(
        [root.place for root in fitting], top.with_name(top.name.removesuffix(".zip")).parts
    )
    if places[1:]:
        raise GdfsError(
            f"{top}: it could be a mod of {listed(places)}; name its folder as the one that it is for"
        )
    return next(root for root in fitting if root.place == places[0])


def _roots(state: State, source: Node) -> Iterator[_Root]:
    yield _Root(source)
    folders: Sequence[Parts] = [
        *(without_raw(record.path[:-1]) for record in state.hashes),
        *(shape.path[: shape.depth] for shape in state.shapes),
    ]
    shared = [same[0] for same in takewhile(lambda same: len(set(same)) == 1, zip(*folders, strict=False))]
    for count in range(1, len(shared) + 1):
        node = source
        for name in reversed(shared[:count]):
            node = Folder("", 0, {name: node})
        yield _Root(node, skipped=count)
    whole = {fold(name) for name in state.edits.at((RAW,)).children}
    for path, node in Tree(views=False).walk(source, on_error=lambda path, error: None):
        if node.is_folder and (not whole or fold(node.name) in whole):
            yield _Root(node, path)
