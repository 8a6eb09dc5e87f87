"""Numbers as a spreadsheet saves them: with a decimal point or comma, and perhaps with thousands marks."""

import re
from collections.abc import Iterable

_FRACTION = re.compile(r"(?i)[+-]?[0-9]*(?P<point>[.,])[0-9]+(e[+-]?[0-9]+)?")
_GROUPED = re.compile(
    r"[+-]?[1-9][0-9]{0,2}(?P<mark>[.,' \u00a0\u202f\u2019])[0-9]{3}((?P=mark)[0-9]{3})*"
    r"((?!(?P=mark))(?P<point>[.,])[0-9]+)?"
)
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?P<mark>[.,])[0-9]{3}")


class Notation:
    """How one file writes numbers. A number such as `1,250` is read by what the file's other numbers show."""

    def __init__(self, cells: Iterable[str], separator: str) -> None:
        points, thousands = set(), set()
        for cell in map(_with_hyphen, cells):
            if _AMBIGUOUS.fullmatch(cell):
                continue
            if match := _GROUPED.fullmatch(cell):
                thousands.add(match["mark"])
            if (match := match or _FRACTION.fullmatch(cell)) and match["point"]:
                points.add(match["point"])
        self._points = points or set(".," if separator == ";" else ".") - thousands
        # A file with commas between its cells may still have the decimal points that gdfs wrote.
        self._thousands = thousands - points - ({"."} if separator == "," else set())

    def plain(self, cell: str) -> str:
        """Return the cell with a decimal point and no thousands marks. Raises ValueError if unsure."""
        cell = _with_hyphen(cell)
        if (match := _AMBIGUOUS.fullmatch(cell)) and (mark := match["mark"]) not in self._thousands:
            if mark not in self._points:
                raise ValueError(f'"{mark}" could mark thousands or decimals; leave it out, or add a final 0')
        elif match := _GROUPED.fullmatch(cell):
            cell = cell.replace(match["mark"], "")
        return cell.replace(",", ".") if _FRACTION.fullmatch(cell) else cell


def _with_hyphen(cell: str) -> str:
    return cell.replace("\N{MINUS SIGN}", "-")
