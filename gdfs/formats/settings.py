"""A CSV of settings: its rows are fixed, each is known by its first cell, and only the other cells change."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.formats.base import Packed, View
from gdfs.formats.table_views import Table, csv_view
from gdfs.media.tables import text
from gdfs.media.tables.columns import Column, Value
from gdfs.media.tables.table import Row, SavedRows, cell_error

BEFORE_PICTURES = -1  # the order of a view that sets the format in which an edited PNG is encoded


class RowName(Column):
    """The name of what a row is about, such as a picture's PNG."""

    is_numeric = False

    def show(self, value: Value) -> str:
        name = str(value)
        return name if name[:1].isalnum() else text.quote(name)  # `000_hat.png` is no number or date

    def parse(self, cell: str) -> str:
        return cell


class Keyword(Column):
    """A number that is shown as a word. One that has no word is shown, and read back, as `code 7`."""

    is_numeric = False

    def __init__(
        self, title: str, words: Mapping[int, str], aliases: Mapping[str, int] | None = None
    ) -> None:
        super().__init__(title)
        self.words = words
        self._numbers = {_plain(word): number for number, word in words.items()}
        self._numbers |= {_plain(alias): number for alias, number in (aliases or {}).items()}

    def show(self, value: Value) -> str:
        assert isinstance(value, int)
        return self.words.get(value, f"code {value}")

    def parse(self, cell: str) -> int:
        if (word := _plain(cell)) in self._numbers:
            return self._numbers[word]
        if word in (f"code{number}" for number in range(256)):
            return int(word.removeprefix("code"))
        raise ValueError(self.rule)

    @property
    def rule(self) -> str:
        return f"it must be one of {', '.join(filter(None, self.words.values()))}"


def _plain(word: str) -> str:
    return "".join(filter(str.isalnum, word.casefold()))


def settings_view(
    name: str,
    source: Blob,
    columns: Sequence[Column],
    rows: Callable[[], Sequence[Row]],
    store: Callable[[Mapping[int, Row]], Packed],
) -> View:
    """Return the view. `store` is given the rows that changed, by their index in `rows`.

    A row that is left out of a save stays as it is, so a saved CSV outlives the adding of a picture.
    """

    def store_changes(saved: SavedRows) -> Packed:
        changes = _changes(columns, rows(), saved)
        return store(changes) if changes else Packed(source)

    # A first cell may hold the file's name, so the same bytes under another name are another table.
    table = Table(Blob.join([Blob.of(name.encode(errors="replace")), source]), columns, rows, store_changes)
    return csv_view(name, table)._replace(part=name, order=BEFORE_PICTURES)


def _changes(columns: Sequence[Column], rows: Sequence[Row], saved: SavedRows) -> dict[int, Row]:
    indexes = {_key(row): index for index, row in enumerate(rows)}
    found: dict[int, Row] = {}
    for number, row in saved.items():
        # The only row needs no name, so its file can be renamed.
        index = 0 if len(rows) == len(saved) == 1 else indexes.get(_key(row))
        if index is None or index in found:
            cause = "there is none of that name" if index is None else "it has another row already"
            raise cell_error(number, columns[0], str(row[0]), f"{cause}, and rows cannot be added here")
        for column, old, new in zip(columns, rows[index], row, strict=True):
            if isinstance(column, Keyword) and new != old and new not in column.words:
                raise cell_error(number, column, column.show(new), column.rule)
        found[index] = (rows[index][0], *row[1:])
    return {index: row for index, row in sorted(found.items()) if row != tuple(rows[index])}


def _key(row: Row) -> str:
    return str(row[0]).strip().casefold().removesuffix(".png")


@contextmanager
def naming(row_name: object) -> Iterator[None]:
    """Put the name of a row before any refusal."""
    try:
        yield
    except PackError as error:
        raise PackError(f"{row_name}: {error}") from None
