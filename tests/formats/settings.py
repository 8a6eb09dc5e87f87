"""Editing a CSV of settings."""

import csv
import io


def with_cells(table, row=0, **cells):
    """The CSV with other cells in one row, which is counted from 0."""
    rows = list(csv.DictReader(io.StringIO(table.decode("utf-8-sig"))))
    assert cells.keys() <= rows[row].keys()
    rows[row] |= cells
    writer = csv.DictWriter(out := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue().encode()
