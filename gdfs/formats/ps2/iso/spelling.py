"""How ISO 9660 and Joliet spell a name."""

import re
from binascii import crc32

from gdfs.core import names
from gdfs.core.errors import PackError

MAX_FILE_NAME, MAX_FOLDER_NAME = 30, 31  # a file's, without its dot
MAX_JOLIET_NAME = 64
_MAX_SUFFIX = 8
_VERSION = re.compile(r"\.?(;[0-9]+)?$")
_FORBIDDEN = re.compile(r"[^A-Z0-9_]")


def decode(stored: bytes, *, is_joliet: bool) -> str:
    return _VERSION.sub("", stored.decode("utf-16-be", "replace") if is_joliet else names.decode(stored), 1)


def plain(name: str, is_folder: bool, mark: str = "") -> str:
    """Return the nearest name that ISO 9660 allows."""
    stem, suffix = _parts(name, is_folder)
    room = (MAX_FOLDER_NAME if is_folder else MAX_FILE_NAME) - len(mark)
    if len(stem) + len(suffix) > room:
        suffix = suffix[:_MAX_SUFFIX]
    return f"{stem[: room - len(suffix)]}{mark}.{suffix}".removesuffix(".")


def marked(name: str, is_folder: bool) -> str:
    """Return the name to use when the plain one is taken. Its mark is a hash, so the two pair again."""
    return plain(name, is_folder, f"_{crc32(name.encode(errors='replace')):08X}")


def short(name: str, is_folder: bool, length: int = 8) -> str:
    """Return a name cut short, as mastering tools cut it."""
    stem, suffix = _parts(name, is_folder=False)
    return f"{stem[:length]}.{suffix[:3]}"


def _parts(name: str, is_folder: bool) -> tuple[str, str]:
    stem, _, suffix = name.rpartition(".") if "." in name and not is_folder else (name, "", "")
    return _FORBIDDEN.sub("_", stem.upper()), _FORBIDDEN.sub("_", suffix.upper())


def check_plain(name: str, is_folder: bool) -> None:
    if not name.isascii() or plain(name, is_folder) != name.upper():
        limit = (
            f"{MAX_FOLDER_NAME} in a folder's" if is_folder else f"{MAX_FILE_NAME} and one dot in a file's"
        )
        raise PackError(f"{name} cannot be stored: ISO 9660 allows only A-Z, 0-9 and _, up to {limit} name")


def plain_identifier(name: str, is_folder: bool) -> bytes:
    return (name if is_folder else f"{name};1" if "." in name else f"{name}.;1").encode()


def joliet_identifier(name: str) -> bytes:
    stored = name.encode("utf-16-be")
    if len(stored) > 2 * MAX_JOLIET_NAME or ";" in name:
        raise PackError(f"{name} cannot be stored: Joliet allows {MAX_JOLIET_NAME} characters, and no ;")
    return stored


def sort_key(stored: bytes, *, is_joliet: bool) -> tuple[str, ...]:
    """Return the key by which a directory is sorted: the stem, and then the suffix."""
    text = stored.decode("utf-16-be" if is_joliet else "latin-1", "replace")
    return tuple(text.partition(";")[0].split("."))
