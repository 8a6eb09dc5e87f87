"""The kinds of key in a sequence's JSON: how a record's bytes are shown, and read back."""

import re
from abc import ABC, abstractmethod

from gdfs.media.tables.columns import Float, Integer

_BITS = re.compile(r"(?i)bits:([0-9a-f]{8})")


class Key(ABC):
    """A key of the JSON, which stands for some bytes of a record. `parse` raises ValueError with a cause."""

    is_ragged = True  # its text has no fixed width
    default: bytes | None = None  # for which it is left out

    def __init__(self, title: str, at: int, size: int) -> None:
        self.title, self.size, self.span = title, size, slice(at, at + size)

    @abstractmethod
    def show(self, stored: bytes) -> str: ...

    @abstractmethod
    def parse(self, text: str) -> bytes: ...


class Whole(Key):
    """An integer, padded to the width of its type."""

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
    """A 32-bit float."""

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
    """Bytes of unknown meaning, which are shown only if they are not zero."""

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
