"""A table as JSON: a list of objects, or of lists. Also the loading of any JSON that a user has saved."""

import json
from collections.abc import Callable, Iterable, Sequence

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.media.tables.columns import Column
from gdfs.media.tables.table import Row, SavedRows, cell_error, check_row_count, match_titles, read_text


class Pairs(list[tuple[str, object]]):
    """An object, with any repeated keys still in it."""


def load(saved: Blob, read_number: Callable[[str], object] | None = None) -> object:
    """Return the document, with each object as Pairs. `read_number` takes the text of each number."""
    text = read_text(saved)
    try:
        return json.loads(text, object_pairs_hook=Pairs, parse_int=read_number, parse_float=read_number)
    except json.JSONDecodeError as error:
        raise PackError(f"it is not JSON: {error}{_advice(error)}") from None
    except ValueError:
        raise PackError("it has a number with too many digits") from None
    except RecursionError:
        raise PackError("it is nested too deeply") from None


def _advice(error: json.JSONDecodeError) -> str:
    """Return advice on the usual slips of editing by hand, which the parser's own message does not name."""
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if before.endswith(",") and after.startswith(("]", "}")):
        return "; remove the comma before it"
    if after.startswith(("//", "/*", "#", "```")):
        return "; JSON has no comments"
    return "" if before or after else "; the file is empty"


def render(columns: Sequence[Column], rows: Iterable[Row], as_objects: bool) -> bytes:
    lines = []
    for row in rows:
        pairs = [(column.title, column.to_json(value)) for column, value in zip(columns, row, strict=True)]
        lines.append(json.dumps(dict(pairs) if as_objects else [value for _, value in pairs]))
    return ("[\n  " + ",\n  ".join(lines) + "\n]\n").encode()


def parse(saved: Blob, columns: Sequence[Column]) -> SavedRows:
    """Return a saved table's rows by their numbers from 1, or raise PackError."""
    rows = load(saved)
    if type(rows) is not list:
        raise PackError("it must be a list of rows")
    check_row_count(len(rows))
    return {number: _parse_row(number, row, columns) for number, row in enumerate(rows, 1)}


def _parse_row(number: int, row: object, columns: Sequence[Column]) -> Row:
    if isinstance(row, Pairs):
        row = [row[i][1] for i in match_titles([key.strip() for key, _ in row], columns, f"row {number}")]
    if not isinstance(row, list) or len(row) != len(columns):
        raise PackError(f"row {number} must have {len(columns)} values")
    values = []
    for column, value in zip(columns, row, strict=True):
        if type(value) not in ((int, float, str) if column.is_numeric else (str,)):
            shown = "a list or object" if isinstance(value, list) else json.dumps(value)
            raise cell_error(
                number, column, shown, f"it must be {'a number' if column.is_numeric else 'text'}"
            )
        try:
            values.append(column.parse(str(value).strip()))
        except ValueError as error:
            raise cell_error(number, column, str(value), error) from None
    return values
