"""The records of format version 1, which has no ledger."""

from typing import Any

from gdfs.core.errors import GdfsError
from gdfs.core.limits import MAX_PATH_DEPTH
from gdfs.core.names import Parts
from gdfs.mod.ledger import Record
from gdfs.mod.state import HIDDEN, REFUSED, REPLACE


def hashes(manifest: Any, where: str) -> list[Record]:
    """Return the hashes of the game's own bytes, which the manifest holds."""
    replaced = manifest.get("replaced", {})
    if not isinstance(replaced, dict) or not all(
        isinstance(value, str | None) for value in replaced.values()
    ):
        raise GdfsError(f'{where}: "replaced" must give a hash for each path')
    return [
        Record(REPLACE, path, sha256=sha256) for text, sha256 in replaced.items() if (path := _path(text))
    ]


def notes(stored: Any, where: str) -> list[Record]:
    """Return version 1's notes. A name that it calls removed is hidden: it was never a delete."""
    try:
        hidden = [Record(HIDDEN, _path(path)) for path in stored.get("removed", ())]
        refused = [
            Record(REFUSED, _path(path), origin=_path(kept), text=str(cause))
            for path, (cause, kept) in stored.get("refused", {}).items()
        ]
    except (AttributeError, TypeError, ValueError):
        raise GdfsError(f"{where}: gdfs did not write this; remove it") from None
    return [note for note in (*hidden, *refused) if note.path]


def _path(text: str) -> Parts:
    return tuple(text.split("/")) if text and text.count("/") < MAX_PATH_DEPTH else ()
