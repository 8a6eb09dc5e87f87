"""Lists of records as one JSON object, with a line for each record.

Numbers are padded to the width of their type. So the lines read as columns, and a disc's 35,000 sequences
can be sized without being written.
"""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.media.tables.columns import Float, Integer
from gdfs.media.tables.table import read_text

_BITS = re.compile(r"(?i)bits:([0-9a-f]{8})")


class Key(ABC):
    """Some bytes of a record. `parse` raises ValueError with a cause."""

    is_ragged = True  # its text has no fixed width
    default: bytes | None = None  # for which it is left out

    def __init__(self, title: str, at: int, size: int) -> None:
        self.title, self.size, self.span = title, size, slice(at, at + size)

    @abstractmethod
    def show(self, stored: bytes) -> str: ...

    @abstractmethod
    def parse(self, text: str) -> bytes: ...


class Whole(Key):
    is_ragged = False

    def __init__(self, title: str, at: int, size: int, *, signed: bool = False) -> None:
        super().__init__(title, at, size)
        self._signed = signed
        self._column = Integer(title, 8 * size, wraps=signed)
        self._width = len(str(-(256**size) // 2 if signed else 256**size - 1))

    def show(self, stored: bytes) -> str:
        return f"{int.from_bytes(stored, 'little', signed=self._signed):{self._width}}"

    def parse(self, text: str) -> bytes:
        return (self._column.parse(text) or 0).to_bytes(self.size, "little")


class Real(Key):
    def __init__(self, title: str, at: int) -> None:
        super().__init__(title, at, 4)
        self._column = Float(title)

    def show(self, stored: bytes) -> str:
        text = self._column.show(int.from_bytes(stored, "little"))
        return f'"{text}"' if _BITS.match(text) else text if "." in text else f"{text}.0"

    def parse(self, text: str) -> bytes:
        return self._column.parse(text).to_bytes(4, "little")


class Truth(Key):
    """A word that is 0 or -1."""

    _NO, _YES = bytes(4), b"\xff" * 4

    def __init__(self, title: str, at: int) -> None:
        super().__init__(title, at, 4)

    def show(self, stored: bytes) -> str:
        return {self._NO: "false", self._YES: "true"}.get(stored) or f'"bits:{stored[::-1].hex().upper()}"'

    def parse(self, text: str) -> bytes:
        if match := _BITS.fullmatch(text):
            return bytes.fromhex(match[1])[::-1]
        if text.lower() not in ("false", "0", "true", "1", "-1"):
            raise ValueError("it must be true or false")
        return self._NO if text.lower() in ("false", "0") else self._YES


class Unknown(Key):
    def __init__(self, at: int, size: int) -> None:
        super().__init__("unknown", at, size)
        self.default = bytes(size)

    def show(self, stored: bytes) -> str:
        return f'"{stored.hex()}"'

    def parse(self, text: str) -> bytes:
        digits = "".join(text.lower().removeprefix("0x").split())
        if not re.fullmatch(f"([0-9a-f]{{{2 * self.size}}})?", digits):
            raise ValueError(f"it must be {2 * self.size} hex digits")
        return bytes.fromhex(digits) or bytes(self.size)


class RecordList:
    """Its keys cover the record, and one of them is ragged."""

    def __init__(self, title: str, *keys: Key) -> None:
        self.title, self.keys = title, keys
        self.record_size = size = sum(key.size for key in keys)
        (ragged,) = (key.span for key in keys if key.is_ragged)
        self._ragged = Struct(f"{ragged.start}x{ragged.stop - ragged.start}s{size - ragged.stop}x")
        self._line_size = lru_cache(1024)(lambda found: len(self._line(self._ragged.pack(*found)) + ",\n"))

    def split(self, records: bytes) -> list[bytes]:
        return [records[at : at + self.record_size] for at in range(0, len(records), self.record_size)]

    def render(self, records: bytes) -> str:
        lines = ",\n".join(map(self._line, self.split(records)))
        return f'  "{self.title}": [\n{lines}\n  ]' if lines else f'  "{self.title}": []'

    def growth(self, records: bytes) -> int:
        """How much longer its text is with these records, of which there are some, than with none."""
        return sum(map(self._line_size, self._ragged.iter_unpack(records))) + len("  ")

    def _line(self, record: bytes) -> str:
        shown = (key for key in self.keys if record[key.span] != key.default)
        return "    {" + ", ".join(f'"{key.title}": {key.show(record[key.span])}' for key in shown) + "}"

    def parse(self, rows: object, ignored: set[str]) -> bytes:
        if type(rows) is not list:
            raise PackError(f"{self.title} must be a list, in square brackets")
        return b"".join(self._record(row, f"{self.title}, row {n}", ignored) for n, row in enumerate(rows, 1))

    def _record(self, row: object, where: str, ignored: set[str]) -> bytes:
        values = _by_title(row, [key.title for key in self.keys], where, ignored)
        record = bytearray(self.record_size)
        for key in self.keys:
            if (value := values.get(key.title)) is None:
                if key.default is None:
                    raise PackError(f'{where} lacks a value for the key "{key.title}"')
            elif isinstance(value, list):
                raise PackError(f"{where}, key {key.title}: it must be one value, not a list or object")
            else:
                text = value.strip() if isinstance(value, str) else json.dumps(value)
                try:
                    record[key.span] = key.parse(text)
                except ValueError as error:
                    raise PackError(f'{where}, key {key.title}, "{text[:60]}": {error}') from None
        return bytes(record)


class _Pairs(list[tuple[str, object]]):
    """An object, with any repeated keys still in it."""


def render(lists: Sequence[RecordList], tables: Sequence[bytes]) -> bytes:
    parts = (one.render(records) for one, records in zip(lists, tables, strict=True))
    return ("{\n" + ",\n".join(parts) + "\n}\n").encode()


def parse(lists: Sequence[RecordList], saved: Blob) -> tuple[list[bytes], list[str]]:
    """The records of each list, and warnings."""
    try:  # numbers stay text, for each key to read in its own way
        top = json.loads(read_text(saved), object_pairs_hook=_Pairs, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise PackError(f"it is not JSON: {error}") from None
    ignored: set[str] = set()
    found = _by_title(top, [one.title for one in lists], "it", ignored)
    if lacking := next((one.title for one in lists if one.title not in found), None):
        raise PackError(f'it lacks the list "{lacking}"; write [] for an empty one')
    tables = [one.parse(found[one.title], ignored) for one in lists]
    names = ", ".join(json.dumps(name[:60]) for name in sorted(ignored)[:10])
    return tables, [f"these keys mean nothing to the game, and are not stored: {names}"] * bool(ignored)


def _by_title(pairs: object, titles: Sequence[str], where: str, ignored: set[str]) -> dict[str, object]:
    """Any order and any letter case will do."""
    if not isinstance(pairs, _Pairs):
        raise PackError(f"{where} must be an object, with the keys {', '.join(titles)}")
    found = {}
    for name, value in pairs:
        if (title := name.strip().lower()) in found:
            raise PackError(f'{where} has the key "{title}" twice')
        if title in titles:
            found[title] = value
        else:
            ignored.add(name)
    return found
