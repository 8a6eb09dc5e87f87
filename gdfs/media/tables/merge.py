"""Several versions of one table as one, with each version's changes to the original's rows and cells."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar, cast

from gdfs.media.tables.align import Cells, align

MAX_CLASHES_NAMED = 50

Cell = TypeVar("Cell", bound=Hashable)


@dataclass
class Merged(Generic[Cell]):
    rows: list[tuple[Cell, ...]]
    warnings: list[str]


@dataclass(eq=False)
class _Line:
    """A row, through all the versions."""

    original: Cells
    cells: Cells
    number: int | None = None  # as a warning gives it; None if a version added it
    is_removed: bool = False
    moves: int = 0


class _Place(NamedTuple):
    """A line stands in the place that it was last moved to. Versions are aligned with its first."""

    line: _Line
    move: int = 0


def merge_rows(
    original: Iterable[Sequence[Cell]],
    versions: Iterable[Iterable[Sequence[Cell]]],
    titles: Sequence[str],
    *,
    key: int | None = None,
    is_numbered: bool = False,
    first_row: int = 2,
) -> Merged[Cell]:
    """Where versions clash, the later wins, with a warning.

    `key` is a column that tells rows apart, and `is_numbered` says that rows are referred to by their place.
    Warnings count the original's rows from `first_row`: 2 suits a spreadsheet, whose header is row 1.
    """
    lines = (_Line(tuple(row), tuple(row), number) for number, row in enumerate(original, first_row))
    merger = _Merger(lines, titles, key, is_numbered)
    lines_by_version = [merger.take([tuple(row) for row in version]) for version in versions]
    kept = [line for line, move in merger.places if move == line.moves and not line.is_removed]
    warnings = merger.clashes[:MAX_CLASHES_NAMED]
    if unnamed := len(merger.clashes) - len(warnings):
        warnings.append(f"there are {unnamed} more clashes, and in each the later mod wins")
    if is_numbered:
        warnings += _renumberings(lines_by_version, kept)
    return Merged([cast(tuple[Cell, ...], line.cells) for line in kept], warnings)


class _Merger:
    def __init__(
        self, lines: Iterable[_Line], titles: Sequence[str], key: int | None, is_numbered: bool
    ) -> None:
        self._titles, self._key, self._is_numbered = titles, key, is_numbered
        self.places = [_Place(line) for line in lines]
        self.clashes: list[str] = []

    def take(self, rows: Sequence[Cells]) -> list[_Line]:
        """Apply one version, and give the line of each of its rows.

        It may have been saved on top of the earlier ones, so it may or may not have the rows that they added.
        """
        known = [line for line, move in self.places if not move]
        origins, moved = align(
            [line.original for line in known],
            rows,
            key=self._key,
            is_numbered=self._is_numbered,
            optional={index for index, line in enumerate(known) if line.number is None},
        )
        lines = [known[origins[at]] if at in origins else _Line(row, row) for at, row in enumerate(rows)]
        before: dict[_Place, list[_Place]] = {}
        arriving: list[_Place] = []
        for at, (line, row) in enumerate(zip(lines, rows, strict=True)):
            self._change(line, row)
            line.moves += at in moved
            if at in moved or at not in origins:
                arriving.append(_Place(line, line.moves))
            elif arriving:
                before[_Place(line)], arriving = arriving, []
        self.places = [new for place in self.places for new in (*before.get(place, ()), place)] + arriving
        present = set(lines)
        for line in known:
            if line.number is not None and line not in present:
                self._remove(line)
        return lines

    def _change(self, line: _Line, row: Cells) -> None:
        is_added = line.number is None
        unchanged = line.cells if is_added else line.original
        if row == unchanged:
            return
        columns = _differing(unchanged, row)
        if line.is_removed:
            self._clash(line, columns, "one mod removes the row, and a later one changes it, so it stays")
            line.is_removed = False
        cells = list(line.cells)
        for column in columns:
            if cells[column] != row[column] and (is_added or cells[column] != line.original[column]):
                self._clash(line, [column], "two mods give it different values, and the later wins")
            cells[column] = row[column]
        line.cells = tuple(cells)

    def _remove(self, line: _Line) -> None:
        if columns := _differing(line.original, line.cells):
            self._clash(line, columns, "one mod changes it, and a later one removes the row")
        line.cells, line.is_removed = line.original, True

    def _clash(self, line: _Line, columns: Sequence[int], outcome: str) -> None:
        row = "an added row" if line.number is None else f"row {line.number}"
        if self._key is not None:
            row += f" ({self._titles[self._key]} {line.original[self._key]})"
        titles = ", ".join(self._titles[column] for column in columns)
        self.clashes.append(f"{row}, column{'s' * (len(columns) > 1)} {titles}: {outcome}")


def _differing(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[int]:
    return [column for column, (a, b) in enumerate(zip(old, new, strict=True)) if a != b]


def _renumberings(versions: Iterable[list[_Line]], kept: list[_Line]) -> list[str]:
    """A mod that adds a row refers to it by the number that it gave it."""
    numbers = {line: number for number, line in enumerate(kept)}
    warnings = []
    for lines in versions:
        if shifted := [at for at, line in enumerate(lines) if line.number is None and numbers[line] != at]:
            warnings.append(
                f"the row that a mod added as number {shifted[0]} (from 0) is now number "
                f"{numbers[lines[shifted[0]]]}; correct whatever refers to that mod's new rows by number"
            )
    return warnings
