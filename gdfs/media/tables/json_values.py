"""A JSON document that someone has edited, read value by value. Each error says where its value is."""

from __future__ import annotations

import json
import math
from collections.abc import Collection, Iterable

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.core.names import printable
from gdfs.media.tables import json_file
from gdfs.media.tables.table import excerpt


class JsonValue:
    """A value of a document, with its place there, such as `keys.waist[2]`."""

    def __init__(self, value: object, where: str, ignored: set[str]) -> None:
        self._value, self._where, self._ignored = value, where, ignored

    @staticmethod
    def load(saved: Blob) -> JsonValue:
        return JsonValue(json_file.load(saved, float), "", set())

    @property
    def is_list(self) -> bool:
        return type(self._value) is list

    def error(self, cause: object) -> PackError:
        return PackError(f"{self._where}: {cause}" if self._where else str(cause))

    def warnings(self) -> list[str]:
        """Return a warning if any object of the document, as far as it was read, has keys of no meaning."""
        keys = ", ".join(json.dumps(key[:60]) for key in sorted(self._ignored)[:10])
        return [f"these keys mean nothing to the game, and are not stored: {keys}"] if keys else []

    def fields(self, required: Collection[str], optional: Iterable[str] = ()) -> dict[str, JsonValue]:
        """Return an object's values by these keys, in any letter case. A null counts as absent."""
        if not isinstance(self._value, json_file.Pairs):
            raise self.error("it must be an object, in curly brackets")
        known, found = {key.strip().lower(): key for key in (*required, *optional)}, {}
        for typed, value in self._value:
            if (key := known.get(typed.strip().lower())) is None:
                self._ignored.add(typed)
            elif key in found:
                raise self.error(f'it has the key "{printable(key)}" twice')
            elif value is not None:
                found[key] = self._inner(value, f"{self._where}.{printable(key)}".removeprefix("."))
        if lacking := next((key for key in required if key not in found), None):
            raise self.error(f'it lacks a value for the key "{printable(lacking)}"')
        return found

    def items(self, least: int, most: int) -> list[JsonValue]:
        if not (isinstance(self._value, list) and self.is_list):
            raise self.error("it must be a list, in square brackets")
        if not least <= len(self._value) <= most:
            wanted = least if least == most else f"from {least} to {most}"
            raise self.error(f"it has {len(self._value)} items, and must have {wanted}")
        return [self._inner(value, f"{self._where}[{n}]") for n, value in enumerate(self._value)]

    def text(self) -> str:
        if not isinstance(self._value, str):
            raise self.error("it must be text, in quotes")
        return self._value

    def number(self) -> float:
        """Return a finite number, which may be in quotes."""
        try:
            if isinstance(self._value, float | str) and math.isfinite(number := float(self._value)):
                return number
        except ValueError:
            raise self.error(f'"{excerpt(self.text())}" is not a number') from None
        raise self.error("it must be a number")

    def integer(self, least: int, most: int) -> int:
        if not (number := self.number()).is_integer() or not least <= number <= most:
            raise self.error(f"it is {number:g}, and must be a whole number from {least} to {most}")
        return int(number)

    def _inner(self, value: object, where: str) -> JsonValue:
        return JsonValue(value, where, self._ignored)
