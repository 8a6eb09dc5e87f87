"""Numbers as a spreadsheet saves them: with a decimal point or comma, and perhaps with thousands marks."""

import re
import unicodedata
from collections.abc import Iterable

_FRACTION = re.compile(r"(?i)[+-]?[0-9]*(?P<point>[.,])[0-9]+(e[+-]?[0-9]+)?")
_GROUPED = re.compile(
    r"[+-]?[1-9][0-9]{0,2}(?P<mark>[.,' \u2019])[0-9]{3}((?P=mark)[0-9]{3})*"
    r"((?!(?P=mark))(?P<point>[.,])[0-9]+)?"
)
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?P<mark>[.,])[0-9]{3}")


class Notation:
    """How one file writes numbers. A number such as `1,250` is read by what the file's other numbers show."""

    def __init__(self, cells: Iterable[str], separator: str) -> None:
        points, thousands = set(), set()
        for cell in map(_in_ascii, cells):
            if _AMBIGUOUS.fullmatch(cell):
                continue
            if match := _GROUPED.fullmatch(cell):
                thousands.add(match["mark"])
            if (match := match or _FRACTION.fullmatch(cell)) and match["point"]:
                points.add(match["point"])
        self._points = points or {"," if separator == ";" else "."} - thousands
        # A file with commas between its cells may still have the decimal points that gdfs wrote.
        self._thousands = thousands - points - ({"."} if separator == "," else set())
        self._may_have_our_points = not points

    def plain(self, cell: str, *, is_whole: bool = False) -> str:
        """Return the cell with a decimal point and no thousands marks. Raises ValueError if unsure.

        `is_whole` says that the cell's column takes only whole numbers.
        """
        cell = _in_ascii(cell)
        if (match := _GROUPED.fullmatch(cell)) and self._marks_thousands(cell, match["mark"], is_whole):
            cell = cell.replace(match["mark"], "")
        return cell.replace(",", ".") if _FRACTION.fullmatch(cell) else cell

    def _marks_thousands(self, cell: str, mark: str, is_whole: bool) -> bool:
        if not _AMBIGUOUS.fullmatch(cell) or mark in self._thousands:
            return True
        if mark in self._points:
            return False
        if is_whole and not cell.endswith("000"):
            return True
        if self._may_have_our_points and mark == "." and not cell.endswith("0"):  # gdfs writes no final 0
            return False
        advice = f"write {cell.replace(mark, '')} or {cell}0"
        raise ValueError(f'"{mark}" could mark thousands or decimals; {advice}')


def _in_ascii(cell: str) -> str:
    """Return the cell with plain digits, spaces and minus signs in place of wide or typographic ones."""
    return unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
