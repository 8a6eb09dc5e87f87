"""Lists of records as one JSON object, with a line for each record.

Numbers are padded to the width of their type. So the lines read as columns, and a disc's 35,000 sequences
can be sized without being written.
"""

import json
from collections.abc import Sequence
from functools import lru_cache
from struct import Struct

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.godhand.sequences.keys import Key
from gdfs.media.tables import json_file
from gdfs.media.tables.table import excerpt

Row = Sequence[bytes]  # for each key


class RecordList:
    """A list of records. Its keys cover the record, and all but one have text of a fixed width."""

    def __init__(self, title: str, *keys: Key) -> None:
        self.title, self.keys = title, keys
        self.record_size = size = sum(key.size for key in keys)
        (ragged,) = (key.span for key in keys if key.is_ragged)
        self._ragged = Struct(f"{ragged.start}x{ragged.stop - ragged.start}s{size - ragged.stop}x")
        self._line_size = lru_cache(1024)(self._measure_line)

    def rows(self, records: bytes) -> list[Row]:
        each = (records[at : at + self.record_size] for at in range(0, len(records), self.record_size))
        return [[record[key.span] for key in self.keys] for record in each]

    def record(self, row: Row) -> bytes:
        record = bytearray(self.record_size)
        for key, stored in zip(self.keys, row, strict=True):
            record[key.span] = stored
        return bytes(record)

    def render(self, records: bytes) -> str:
        lines = ",\n".join(map(self._line, self.rows(records)))
        return f'  "{self.title}": [\n{lines}\n  ]' if lines else f'  "{self.title}": []'

    def growth(self, records: bytes) -> int:
        """Return how much longer its text is with these records, one or more, than with none."""
        return sum(map(self._line_size, self._ragged.iter_unpack(records))) + len("  ")

    def _measure_line(self, ragged: tuple[bytes]) -> int:
        (row,) = self.rows(self._ragged.pack(*ragged))
        return len(self._line(row) + ",\n")

    def _line(self, row: Row) -> str:
        shown = ((key, stored) for key, stored in zip(self.keys, row, strict=True) if stored != key.default)
        return "    {" + ", ".join(f'"{key.title}": {key.show(stored)}' for key, stored in shown) + "}"

    def parse(self, rows: object, ignored: set[str]) -> bytes:
        if type(rows) is not list:
            raise PackError(f"{self.title} must be a list, in square brackets")
        records = []
        for number, row in enumerate(rows, 1):
            where = f"{self.title}, row {number}"
            values = _by_title(row, [key.title for key in self.keys], where, ignored)
            records.append(self.record([_stored(key, values.get(key.title), where) for key in self.keys]))
        return b"".join(records)


def render(lists: Sequence[RecordList], tables: Sequence[bytes]) -> bytes:
    parts = (one.render(records) for one, records in zip(lists, tables, strict=True))
    return ("{\n" + ",\n".join(parts) + "\n}\n").encode()


def parse(
    lists: Sequence[RecordList], option: Key, saved: Blob
) -> tuple[list[bytes], bytes | None, list[str]]:
    """Return the records of each list, the value of an optional key beside them, and warnings."""
    top = json_file.load(saved, read_number=str)  # each key reads its number in its own way
    ignored: set[str] = set()
    found = _by_title(top, [*(one.title for one in lists), option.title], "it", ignored)
    if lacking := next((one.title for one in lists if one.title not in found), None):
        raise PackError(f'it lacks the list "{lacking}"; write [] for an empty one')
    tables = [one.parse(found[one.title], ignored) for one in lists]
    names = ", ".join(json.dumps(name[:60]) for name in sorted(ignored)[:10])
    value = None if found.get(option.title) is None else _stored(option, found[option.title], "at its top")
    return (
        tables,
        value,
        [f"these keys mean nothing to the game, and are not stored: {names}"] * bool(ignored),
    )


def _by_title(pairs: object, titles: Sequence[str], where: str, ignored: set[str]) -> dict[str, object]:
    """Return an object's values by title, in any letter case. Other keys go into `ignored`."""
    if not isinstance(pairs, json_file.Pairs):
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


def _stored(key: Key, value: object, where: str) -> bytes:
    if value is None:
        if key.default is None:
            raise PackError(f'{where} lacks a value for the key "{key.title}"')
        return key.default
    if isinstance(value, list):
        raise PackError(f"{where}, key {key.title}: it must be one value, not a list or object")
    text = value.strip() if isinstance(value, str) else json.dumps(value)
    try:
        return key.parse(text)
    except ValueError as error:
        raise PackError(f'{where}, key {key.title}, "{excerpt(text)}": {error}') from None
