"""The kinds of column: how a stored value is shown in a cell, and read back from one.

`parse` raises ValueError with a cause that reads well after the cell's place and content.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from decimal import Decimal
from struct import Struct

from gdfs.media.tables import text

Value = int | bytes | str | None

_HEX = re.compile(r"(?i)[+-]?0x[0-9a-f]{1,16}")
_DECIMAL = re.compile(r"(?i)[+-]?([0-9]{1,60}\.?[0-9]{0,60}|\.[0-9]{1,60})(e[+-]?[0-9]{1,2})?")
_FLOAT, _BITS = Struct(">f"), Struct(">I")


class Column(ABC):
    """A table's column: its title, and how its values are written and read."""

    is_numeric = True
    is_whole = False  # it takes no fractions
    keeps_spaces = False  # at a cell's ends
    is_required = False  # a save may not add a blank cell

    def __init__(self, title: str) -> None:
        self.title = title

    def show(self, value: Value) -> str:
        return str(value)

    def to_json(self, value: Value) -> object:
        return value

    def unquote(self, cell: str) -> str:
        """Return a cell of a CSV without what `show` added for a spreadsheet's sake."""
        return text.unquote(cell)

    @abstractmethod
    def parse(self, cell: str) -> Value: ...


class Name(Column):
    """A name of limited length, stored in Shift-JIS."""

    is_numeric = False

    def __init__(self, title: str, max_bytes: int, *, is_required: bool = False) -> None:
        super().__init__(title)
        self._max_bytes, self.is_required = max_bytes, is_required

    def show(self, value: Value) -> str:
        return text.quote(self.to_json(value))

    def to_json(self, value: Value) -> str:
        assert isinstance(value, bytes)
        return text.to_text(value)

    def parse(self, cell: str) -> bytes:
        stored = text.from_text(cell)
        if len(stored) > self._max_bytes:
            raise ValueError(f"a name has at most {self._max_bytes} bytes")
        return stored


class Label(Column):
    """Words that explain the rest of their row, and are not stored."""

    is_numeric = False

    def parse(self, cell: str) -> str:
        return cell


class Prose(Column):
    """Text of any length, of which every space and line break counts."""

    is_numeric = False
    keeps_spaces = True

    def show(self, value: Value) -> str:
        return text.quote_prose(str(value))

    def unquote(self, cell: str) -> str:
        return text.unquote_prose(cell)

    def parse(self, cell: str) -> str:
        return cell.replace("\r\n", "\n").replace("\r", "\n")


class Bytes(Column):
    """A fixed number of bytes. The `0x` keeps a spreadsheet from taking them for a number."""

    is_numeric = False

    def __init__(self, title: str, size: int) -> None:
        super().__init__(title)
        self._size = size

    def show(self, value: Value) -> str:
        assert isinstance(value, bytes)
        return f"0x{value.hex().upper()}"

    def parse(self, cell: str) -> bytes:
        match = re.fullmatch(r"0x([0-9a-f]*)", "".join(cell.lower().split()))
        if not match or len(match[1]) != 2 * self._size:
            raise ValueError(f"it must be 0x and {2 * self._size} hex digits")
        return bytes.fromhex(match[1])


class Unknown(Bytes):
    """Bytes of unknown meaning. A blank cell, as in a new row, stands for zeros."""

    def parse(self, cell: str) -> bytes:
        return super().parse(cell) if cell else bytes(self._size)


class Integer(Column):
    """An unsigned number. With `wraps`, a negative number is taken as the same bits."""

    is_whole = True

    def __init__(self, title: str, bits: int = 8, *, in_hex: bool = False, wraps: bool = False) -> None:
        super().__init__(title)
        self._digits = bits // 4 if in_hex else 0
        self._range = range(-(1 << bits - 1) if wraps else 0, 1 << bits)

    def show(self, value: Value) -> str:
        assert isinstance(value, int | None)
        return f"0x{value:0{self._digits}X}" if self._digits else str(value)

    def parse(self, cell: str) -> int | None:
        number = _number(cell)
        if number != int(number) or int(number) not in self._range:
            raise ValueError(f"it must be a whole number from {self._range[0]} to {self._range[-1]}")
        return int(number) % self._range.stop


class Signed(Integer):
    """A number shown with a sign. Its value is its bits, which may be typed as an unsigned number too."""

    def __init__(self, title: str, bits: int) -> None:
        super().__init__(title, bits, wraps=True)

    def show(self, value: Value) -> str:
        assert isinstance(value, int)
        return str(value - self._range.stop if value >= -self._range.start else value)


class Hundredths(Signed):
    """A signed number of hundredths, shown in whole units. A finer number is rounded."""

    is_whole = False

    def show(self, value: Value) -> str:
        return f"{Decimal(super().show(value)) / 100:f}"

    def parse(self, cell: str) -> int:
        hundredths, limit = round(_number(cell) * 100), -self._range.start
        if not -limit <= hundredths < limit:
            raise ValueError(f"it must be from {-limit / 100} to {(limit - 1) / 100}")
        return hundredths % self._range.stop


class RowNumber(Integer):
    """A row's number, which may be left blank in a new row."""

    def __init__(self, title: str) -> None:
        super().__init__(title, 16)

    def parse(self, cell: str) -> int | None:
        return super().parse(cell) if cell else None


class Choice(Integer):
    """A byte that may have a name."""

    def __init__(self, title: str, names: Mapping[int, str]) -> None:
        super().__init__(title, in_hex=True)
        self._names = names

    def show(self, value: Value) -> str:
        assert isinstance(value, int)
        return self._names.get(value) or super().show(value)

    def parse(self, cell: str) -> int | None:
        if not self._names or not cell or _HEX.fullmatch(cell) or _DECIMAL.fullmatch(cell):
            return super().parse(cell)
        typed = " ".join(cell.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").lower().split())
        for value, name in self._names.items():
            if name.lower() == typed:
                return value
        import difflib

        known = {name.lower(): name for name in self._names.values()}
        (nearest,) = difflib.get_close_matches(typed[:100], known, n=1, cutoff=0)
        raise ValueError(f'no item has that name; the nearest is "{known[nearest]}"')


class Float(Column):
    """A 32-bit float. Its value is its bits, so that nothing is lost on the way."""

    def show(self, value: Value) -> str:
        stored = _BITS.pack(value)
        (number,) = _FLOAT.unpack(stored)
        if not math.isfinite(number) or not (number == 0 or 1e-9 < abs(number) < 1e15):
            return f"bits:{stored.hex().upper()}"  # no spreadsheet would keep its digits
        shortest = next(
            digits for n in range(1, 10) if _FLOAT.pack(float(digits := f"{number:.{n}g}")) == stored
        )
        return f"{Decimal(shortest):f}"

    def parse(self, cell: str) -> int:
        if match := re.fullmatch(r"(?i)bits:([0-9a-f]{8})", cell):
            return int(match[1], 16)
        try:
            return int.from_bytes(_FLOAT.pack(float(_number(cell))), "big")
        except OverflowError:
            raise ValueError("it is too large for a 32-bit float") from None


def _number(cell: str) -> Decimal:
    if _HEX.fullmatch(cell):
        return Decimal(int(cell, 16))
    if _DECIMAL.fullmatch(cell):
        return Decimal(cell)
    raise ValueError("it is not a decimal or hex number" if cell else "the cell is empty")
