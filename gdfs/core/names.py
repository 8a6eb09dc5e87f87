"""Names from game files, made safe for a path on any system, and for a terminal."""

import os.path
import re
import unicodedata
from collections.abc import Collection, Iterable

Parts = tuple[str, ...]  # a path, from the root of a tree

RAW = ".raw"  # in every container's folder: the container as one file
STATE = ".gdfs"  # in a mod folder: what is not an edit

_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f-\x9f]')
_DEVICE = re.compile(r"(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(?=\.|$)")
_NO_BYTES = re.compile("[\ud800-\udc7f\udd00-\udfff]")  # lone surrogates that stand for no byte of a name
_MAX_BYTES = 200  # of the usual 255, to leave room for a slot's number and a view's suffix


def decode(stored: bytes) -> str:
    """Return a name up to its NUL. Both consoles' tools write Shift-JIS, of which ASCII is a part."""
    return stored.partition(b"\0")[0].decode("cp932", "replace")


def fold(name: str) -> str:
    """Equal for names that Windows or macOS would take for one."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFD", name).casefold()


def fold_each(names: Collection[str]) -> list[str]:
    return list(map(str.lower if "".join(names).isascii() else fold, names))


def folded(path: Parts) -> Parts:
    return tuple(map(fold, path))


def is_within(path: Parts, top: Parts) -> bool:
    return path[: len(top)] == top


def is_plain(name: str) -> bool:
    """Return whether a stranger's name stays in the folder that it is joined to, on any system."""
    return (
        name not in ("", ".", "..")
        and "\0" not in name
        and "/" not in name
        and os.path.basename(name) == name
        and not _NO_BYTES.search(name)
    )


def is_safe(name: str) -> bool:
    """Return whether a container that stored this name would show it as it is."""
    return bool(name) and _safe(name) == name and fold(name) not in (RAW, STATE)


def safe_names(stored: Iterable[tuple[int, str]]) -> list[str]:
    """Return a distinct, safe name for each (slot, stored name) of one folder."""
    taken = {RAW, STATE}
    names = []
    for slot, name in stored:
        name = _safe(name) or f"{slot:04}.bin"
        while (key := fold(name)) in taken:
            stem, suffix = os.path.splitext(name)
            name = f"{stem}~{slot}{suffix}"
        taken.add(key)
        names.append(name)
    return names


def _safe(name: str) -> str:
    name = _FORBIDDEN.sub("_", name).encode(errors="replace")[:_MAX_BYTES].decode(errors="ignore")
    name = _DEVICE.sub(r"\g<0>_", name)
    return name + "_" if name.endswith((".", " ")) else name


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\u3000" else ascii(c)[1:-1] for c in text)
