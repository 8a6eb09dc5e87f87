"""Which of a mod's files are of one entry: itself, all under it and its views, in any letter case."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import compress
from operator import methodcaller
from unicodedata import normalize

from gdfs.core.names import Parts, fold, folded
from gdfs.edit.following import shaping_of
from gdfs.edit.trial import Trial
from gdfs.mod.ledger import Record
from gdfs.overlay.edits import Edit, Shaping
from gdfs.tree.lookup import lookup, view_named
from gdfs.tree.node import Node


def edits_of(trial: Trial, path: Parts) -> list[Edit]:
    tries = [trial.state.edits]
    for depth, name in enumerate(path):
        is_last = depth == len(path) - 1
        tries = [
            trie.children[key]
            for trie in tries
            for key in _starting_with(_stem(name) if is_last else fold(name), trie.children)
            if fold(key) == fold(name) or (is_last and _is_view(trial.tried.root, key, path))
        ]
    return [edit for trie in tries for edit in trie]


def adopt(trial: Trial, path: Parts) -> None:
    """What has followed an earlier mod's move to `path` takes the name that it has there."""
    root, state, moves = trial.tried.root, trial.state, {}
    for item in trial.tried.stacked.followers:
        if isinstance(item, Shaping) and item.declared and covers(root, path, item.target):
            gone = [record for record in state.shapes if shaping_of(record, item.layer) == item.declared]
            origin = item.origin and (*item.path, *item.origin)
            trial.declare(gone, [Record(item.kind, item.target, len(item.path), origin)] * len(gone))
        elif isinstance(item, Edit) and (own := item.declared) and own is state.edits.get(own.path):
            moves[own] = item.path
    moves = {
        own: new for own, new in moves.items() if covers(root, path, new) or covers(root, path, own.path)
    }
    trial.move_edits(moves)


def covers(root: Node, path: Parts, other: Parts) -> bool:
    if len(other) < len(path) or folded(other[: len(path)]) == folded(path):
        return len(other) >= len(path)
    return folded(other[: len(path) - 1]) == folded(path[:-1]) and _is_view(root, other[len(path) - 1], path)


def _is_view(root: Node, name: str, path: Parts) -> bool:
    """Whether `name`, beside `path`, is one of its views."""
    if not fold(name).startswith(_stem(path[-1]) + "."):
        return False
    if not (folder := lookup(root, path[:-1])) or folder.entries().spelling(name):
        return False
    if found := view_named(folder, name):
        return found[0] is not folder and fold(found[0].name) == fold(path[-1])
    return fold(name).startswith(fold(path[-1]) + ".")


def _stem(name: str) -> str:
    return fold(name.rpartition(".")[0] or name)


def _starting_with(start: str, names: Iterable[str]) -> Iterator[str]:
    """Folds as `fold` does, but with no Python run for each of what may be thousands of names."""
    keys = map(str.casefold, map(partial(normalize, "NFD"), names))
    return compress(names, map(methodcaller("startswith", start), keys))
