"""Telling a mod that was made for another release of the game, by the hashes of what its edits replaced."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from gdfs.core.errors import GdfsError
from gdfs.core.names import RAW, Parts
from gdfs.mod.ledger import UNCHECKED, Record
from gdfs.mod.state import State
from gdfs.overlay import findings
from gdfs.overlay.encode_cache import digest
from gdfs.overlay.findings import Finding
from gdfs.tree.location import Location
from gdfs.tree.lookup import lookup
from gdfs.tree.node import File, Node
from gdfs.tree.views import ViewFile


def hash_of_original(source: Node, path: Parts) -> str | None:
    """For a view, that is the hash of its source: how gdfs draws a view may change, and the game will not."""
    node = lookup(source, path[: path.index(RAW)] if RAW in path else path)
    return digest((node.source if isinstance(node, ViewFile) else node).data) if node else None


def strangers(source: Node, state: State, since: State, known: Iterable[Parts] = ()) -> list[Parts]:
    """Where a mod was made on other bytes. `known` is that answer for `since`, and only news is looked at."""
    paths = {*known, *(item.path for item in since.edits.lacking(state.edits))}
    paths.update(record.path for record in since.hashes.lacking(state.hashes))
    records: list[Record] = [
        record for path in paths if state.edits.get(path) and (record := state.hashes.get(path))
    ]
    if state.shapes is not since.shapes or known:
        checked = set(since.shapes)
        records += [shape for shape in state.shapes if shape not in checked or shape.path in paths]
    if len(records) > findings.MIN_EDITS:
        return sorted(record.path for record in _misfits(source, source, records, 0))
    return sorted(record.path for record in records if not _fits(source, record))


def _misfits(source: Node, folder: Node, records: list[Record], depth: int) -> list[Record]:
    """Of those inside `folder`, which is not entered if an earlier run found that they all fit."""
    hashes = sorted((_checked(record)[depth:], str(record.sha256)) for record in records)
    finding = Finding(folder, "fits", hashes) if isinstance(folder, File) else None
    if finding and finding.recall():
        return []
    found, below, entries = [], defaultdict(list), folder.entries()
    for record in records:
        if len(path := _checked(record)) > depth + 1 and path[depth] in entries:
            below[path[depth]].append(record)
        elif not _fits(source, record):
            found.append(record)
    for name, inside in below.items():
        found += _misfits(source, entries[name], inside, depth + 1)
    if finding and not found:
        finding.keep(True)
    return found


def _checked(record: Record) -> Parts:
    return record.origin or record.path


def _fits(source: Node, record: Record) -> bool:
    return record.sha256 in (UNCHECKED, hash_of_original(source, _checked(record)))


def refusal(top: Path, paths: list[Parts]) -> str:
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return (
        f"{top}: this mod was made for another release of the game, which differs at "
        f"{'/'.join(paths[0])}{more}; add --force to apply it anyway"
    )


def check_apart(location: Location, mods: list[Path]) -> None:
    """The mods' paths are real ones."""
    for layer, top in enumerate(mods):
        if location.overlaps(top) or Path(os.path.realpath(location.source.path)).is_relative_to(top):
            raise GdfsError(f"{top}: a mod folder cannot hold the source, or lie inside it")
        if any(top.is_relative_to(other) or other.is_relative_to(top) for other in mods[:layer]):
            raise GdfsError(f"{top}: it is given twice, or one mod folder lies inside another")
