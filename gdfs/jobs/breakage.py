"""Running the games' rules: on what a snapshot's mods change, or on all of a tree."""

from collections.abc import Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

from gdfs.core import names
from gdfs.core.errors import FormatError, GdfsError, Unreadable
from gdfs.core.names import Parts
from gdfs.edit.snapshot import Snapshot
from gdfs.formats.findings import Finding, Rule
from gdfs.formats.rules import RULES, is_disc
from gdfs.jobs.game_files import NodeFile
from gdfs.overlay.diagnostics import DoesNothing, Failed
from gdfs.overlay.nodes import EditedFile
from gdfs.tree.lookup import lookup, without_raw
from gdfs.tree.node import File

_known: WeakKeyDictionary[Snapshot, list[Finding]] = WeakKeyDictionary()
# An edited file that a save leaves alone is the same node in the next snapshot, so it is not judged again.
_known_within: WeakKeyDictionary[EditedFile, list[Finding]] = WeakKeyDictionary()


def findings(snapshot: Snapshot, allow_broken: bool = False) -> list[Finding]:
    """Return the faults that a snapshot's mods bring about. With `allow_broken`, none is an error."""
    if (found := _known.get(snapshot)) is None:
        found = _known[snapshot] = new_findings(NodeFile.at(snapshot.root, source=snapshot.source))
    return [finding._replace(is_error=False) for finding in found] if allow_broken else found


def new_findings(top: NodeFile) -> list[Finding]:
    """Return the faults that a tree has and its original lacks. With no original, that is all of them."""
    return list(dict.fromkeys(_within(top))) if top.is_changed else []


def refuse_broken(snapshot: Snapshot, allow_broken: bool = False, top: Parts = ()) -> None:
    """Raise GdfsError if the mods break the game at or under `top`, unless that is allowed."""
    if allow_broken:
        return
    if errors := [found for found in findings(snapshot) if found.is_error and _is_in(found.path, top)]:
        raise GdfsError(_refusal(errors, snapshot.root.name))


def refuse_reading(snapshot: Snapshot, path: Parts, allow_broken: bool) -> None:
    """Raise GdfsError if `path` gives the bytes of the whole game or of a disc, and those have an error."""
    top = without_raw(path)
    node = lookup(snapshot.root, top)
    if allow_broken or (top and not (isinstance(node, File) and is_disc(node.container))):
        return
    for found in snapshot.diagnostics:
        if isinstance(found, Failed) and (isinstance(found, DoesNothing) or _is_in(found.edit.path, top)):
            raise GdfsError(found.text)
    refuse_broken(snapshot, top=top)


def _is_in(path: Parts, top: Parts) -> bool:
    return names.is_within(names.folded(path), names.folded(top))


def _refusal(errors: Sequence[Finding], root_name: str) -> str:
    others = f"gdfs status lists {len(errors) - 1:,} more; " * (len(errors) > 1)
    return (
        f"{'/'.join(errors[0].path) or root_name}: {errors[0].cause} ({others}--allow-broken goes on anyway)"
    )


def _within(file: NodeFile) -> list[Finding]:
    """Return the new faults of a file and of the changed files under it."""
    node = file.node if isinstance(file.node, EditedFile) else None
    if node and node in _known_within:
        return _known_within[node]
    lookups = file.lookups_around
    found = [finding for rule in RULES for finding in _brought_about(rule, file)]
    with suppress(Unreadable):
        for child in ((file.original and file.entry_folder()) or file).changed_children():
            found += _within(child)
    if node and file.lookups_around == lookups:  # or else they depend on other files
        _known_within[node] = found
    return found


def _brought_about(rule: Rule, file: NodeFile) -> list[Finding]:
    found = _run(rule, file)
    old = {(one.path, one.key) for one in _run(rule, file.original)} if found and file.original else set()
    return [one for one in found if (one.path, one.key) not in old]


def _run(rule: Rule, file: NodeFile) -> list[Finding]:
    """Return what a rule finds before it meets damage, which another rule reports."""
    found: list[Finding] = []
    try:  # not `suppress`, which is slow for what runs with each rule on each file
        for finding in rule(file):
            found.append(finding._replace(rule=rule))
    except (FormatError, Unreadable):
        pass
    return found
