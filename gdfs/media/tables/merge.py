"""The three-way merge of a table: each version's changes to the original's rows and cells, in one table."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar, cast

from gdfs.media.tables.alignment import Cells, align
from gdfs.media.tables.table import FIRST_ROW

MAX_CLASHES_NAMED = 10  # of each kind

Cell = TypeVar("Cell", bound=Hashable)
# From a cell's original, earlier and later values, to the merged value and whether anything in it clashed.
CellMerge = Callable[[Any, Any, Any], tuple[Hashable, bool]]


@dataclass
class Merged(Generic[Cell]):
    rows: list[tuple[Cell, ...]]
    warnings: list[str]
    numbers: list[dict[int, int]]  # for the original and each version: where each of its rows is now, if kept


@dataclass(eq=False)
class _Line:
    """One row, followed through all the versions."""

    original: Cells
    cells: Cells
    number: int | None = None  # as a warning gives it; None if a version added it
    is_removed: bool = False
    moves: int = 0


class _Place(NamedTuple):
    """A place that a line has had. It stands in its latest, and versions are aligned with its first."""

    line: _Line
    move: int = 0


def merge_rows(
    original: Iterable[Sequence[Cell]],
    versions: Iterable[Iterable[Sequence[Cell]]],
    titles: Sequence[str],
    *,
    key: int | None = None,
    is_numbered: bool = False,
    first_row: int = FIRST_ROW,
    nested: Mapping[int, CellMerge] = {},
) -> Merged[Cell]:
    """Return the merged table. Where versions clash, the later wins, with a warning.

    `key` is a column that tells rows apart, and `is_numbered` says that rows are referred to by their place.
    Warnings count the original's rows from `first_row`. The columns in `nested` have a merge of their own.
    """
    lines = [_Line(tuple(row), tuple(row), number) for number, row in enumerate(original, first_row)]
    merger = _Merger(lines, titles, key, is_numbered, nested)
    lines_by_version = [merger.take([tuple(row) for row in version]) for version in versions]
    kept = [line for line, move in merger.places if move == line.moves and not line.is_removed]
    final = {line: number for number, line in enumerate(kept)}
    warnings = [_clash_warning(places, outcome) for outcome, places in merger.clashes.items()]
    if is_numbered:
        warnings += _renumberings(lines_by_version, final)
    numbers = [
        {at: final[line] for at, line in enumerate(table) if line in final}
        for table in (lines, *lines_by_version)
    ]
    return Merged([cast(tuple[Cell, ...], line.cells) for line in kept], warnings, numbers)


class _Merger:
    """The merged table so far, to which the versions are applied in turn."""

    def __init__(
        self,
        lines: Iterable[_Line],
        titles: Sequence[str],
        key: int | None,
        is_numbered: bool,
        nested: Mapping[int, CellMerge],
    ) -> None:
        self._titles, self._key, self._is_numbered, self._nested = titles, key, is_numbered, nested
        self.places = [_Place(line) for line in lines]
        self.clashes: dict[str, list[str]] = defaultdict(list)  # each outcome, and the cells that had it

    def take(self, rows: Sequence[Cells]) -> list[_Line]:
        """Apply one version, and return the line of each of its rows.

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
            first, earlier, value = line.original[column], cells[column], row[column]
            clashes = earlier != value and (is_added or earlier != first)
            if clashes and column in self._nested:
                value, clashes = self._nested[column](first, earlier, value)
            if clashes:
                self._clash(line, [column], "two mods give it different values, and the later wins")
            cells[column] = value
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
        self.clashes[outcome].append(f"{row}, column{'s' * (len(columns) > 1)} {titles}")


def _clash_warning(places: Sequence[str], outcome: str) -> str:
    first, *others = places[:MAX_CLASHES_NAMED]
    if len(places) > MAX_CLASHES_NAMED:
        others.append(f"and {len(places) - MAX_CLASHES_NAMED} more")
    return f"{first}: {outcome}" + f" (also {'; '.join(others)})" * bool(others)


def _differing(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[int]:
    return [column for column, (a, b) in enumerate(zip(old, new, strict=True)) if a != b]


def _renumberings(versions: Iterable[list[_Line]], numbers: Mapping[_Line, int]) -> list[str]:
    """Return a warning for each version whose added rows have other numbers than it gave them."""
    warnings = []
    for lines in versions:
        if shifted := [at for at, line in enumerate(lines) if line.number is None and numbers[line] != at]:
            warnings.append(
                f"the row that a mod added as number {shifted[0]} (from 0) is now number "
                f"{numbers[lines[shifted[0]]]}; correct whatever refers to that mod's new rows by number"
            )
    return warnings
