"""Whether a mod fits its game: the release and the plug-ins that it needs, and edits that match nothing."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gdfs.core.digests import content_hash, digest
from gdfs.core.errors import GdfsError
from gdfs.core.names import Parts
from gdfs.formats import plugins
from gdfs.mod.ledger import UNCHECKED, Record
from gdfs.mod.state import State
from gdfs.overlay.diagnostics import Diagnostic, DoesNothing, Failed, Unmatched
from gdfs.overlay.edits import Edit
from gdfs.tree.location import Location
from gdfs.tree.lookup import child, lookup, trail, without_raw
from gdfs.tree.node import File, Node
from gdfs.tree.views import EntriesView, ViewFile, ViewGroup

_NO_EDIT = re.compile(r"(?i)readme|licen[cs]e|changelog|\.|thumbs\.db$|desktop\.ini$")  # how its name starts


def hash_of_original(source: Node, path: Parts) -> str | None:
    """Return the hash of the game's own bytes at `path`. For a view, it is that of its source."""
    node = lookup(source, without_raw(path))
    return digest((node.source if isinstance(node, ViewFile) else node).data) if node else None


def mismatches(source: Node, state: State, since: State, known: Iterable[Parts] = ()) -> list[Parts]:
    """Return where a mod was made on other bytes. `known` is that for `since`, and only news is looked at."""
    paths = {*known, *(item.path for item in since.edits.lacking(state.edits))}
    paths.update(record.path for record in since.hashes.lacking(state.hashes))
    records = [
        record for path in sorted(paths) if state.edits.get(path) and (record := state.hashes.get(path))
    ]
    if state.shapes is not since.shapes or known:
        checked = set(since.shapes)
        records += [shape for shape in state.shapes if shape not in checked or shape.path in paths]
    return sorted(record.path for record in records if not _fits(source, record))


def _fits(source: Node, record: Record) -> bool:
    if _missing_plugins(record):
        return False
    return record.sha256 in (UNCHECKED, hash_of_original(source, record.origin or record.path))


def is_for_another_root(source: Node, state: State, mismatched: Sequence[Parts]) -> bool:
    """Return whether the game has none of the names that a mod starts from, as if made on one loose file."""
    if not mismatched:
        return False
    tops = {*state.edits.children, *((record.origin or record.path)[0] for record in state.shapes)}
    return not any(child(source, name, any_case=True) for name in tops)


def refusal(top: Path, paths: list[Parts]) -> str:
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return (
        f"{top}: this mod was made for another release of the game, which differs at "
        f"{'/'.join(paths[0])}{more}; add --force to apply it anyway"
    )


def stamped(source: Node, record: Record) -> Record:
    """Return the record with the plug-ins that it needs, and the hash that tells this release from others."""
    record = _with_plugins(source, record)
    if record.kind in ("add", "mkdir"):
        return record
    return record._replace(sha256=hash_of_original(source, record.origin or record.path))


def made_on(base: Node | None, own: Node | None) -> str:
    """Return the hash of `base`, the earlier mods' version of an entry, unless that is the game's `own`."""
    if base and base.data.size and not (own and own.data.has_same_bytes(base.data)):
        return content_hash(base.data)
    return ""


def _with_plugins(source: Node, record: Record) -> Record:
    """Return the record with the packages whose formats show its path: as a container's entry, or a view."""
    if not plugins.installed():
        return record
    path = without_raw(record.origin or record.path)
    nodes = trail(source, path)
    files = [node for node in nodes[: len(path)] if isinstance(node, File)]
    files += [node.source for node in nodes if isinstance(node, ViewFile | ViewGroup | EntriesView)]
    packages = {plugins.package_of(type(file.identity.format)) for file in files}
    return record._replace(plugins=" ".join(sorted(filter(None, packages))))


def _missing_plugins(record: Record) -> list[str]:
    """Return the packages that a record names, and that are not installed or do not load."""
    return [name for name in record.plugins.split() if not plugins.works(name)]


def plugin_refusal(top: Path, state: State) -> str | None:
    """Return the error for a mod with an edit that needs a missing plug-in."""
    for record in *state.hashes, *state.shapes:
        if names := _missing_plugins(record):
            return (
                f"{top}: its edit of {'/'.join(record.path)} needs the plug-in {' and '.join(names)}, "
                "which is not installed or failed to load"
            )
    return None


def does_nothing(location: Location, top: Path) -> str:
    """Return the error for a mod that matches nothing, with the command that finds its files' places."""
    words = ["gdfs", "import", str(location.path), str(top), "--mod", f"{top.with_suffix('')}-imported"]
    command = shlex.join(words).replace("'", '"' if os.name == "nt" else "'")
    return f"{top}: none of its files is at the path of an entry, so it would do nothing; run: {command}"


def unmatched_errors(
    location: Location, top: Path, state: State, layer: int, diagnostics: Iterable[Diagnostic]
) -> Iterator[Failed]:
    """Yield an error if a mod does nothing at all, or else for each recorded edit that matches nothing."""
    unmatched = [
        found.edit for found in diagnostics if isinstance(found, Unmatched) and found.edit.layer == layer
    ]
    strays = [item for item in unmatched if not (isinstance(item, Edit) and _NO_EDIT.match(item.path[-1]))]
    if strays and len(unmatched) >= len([*state.edits, *state.shapes]):
        yield DoesNothing(strays[0], does_nothing(location, top))
        return
    for item in unmatched:
        if not isinstance(item, Edit) or state.hashes.get((item.declared or item).path):
            yield Failed(
                item, f"{item.label}: the game has no place for it; gdfs revert takes it out of {top}"
            )


def check_apart(location: Location, mods: list[Path]) -> None:
    """Raise if writing to a mod could change the game or another mod. The mods' paths are real ones."""
    for layer, top in enumerate(mods):
        if location.overlaps(top) or any(path.is_relative_to(top) for path in location.source.real_paths):
            raise GdfsError(f"{top}: a mod folder cannot hold the source, or lie inside it")
        if any(top.is_relative_to(other) or other.is_relative_to(top) for other in mods[:layer]):
            raise GdfsError(f"{top}: it is given twice, or one mod folder lies inside another")
