"""The merge of rows. A word here is a row, and each of its letters a cell."""

from random import Random

import pytest

from gdfs.media.tables import alignment
from gdfs.media.tables.merge import MAX_CLASHES_NAMED, merge_rows


def merged(original, *versions, **options):
    result = merge_rows(original.split(), [version.split() for version in versions], "xyz", **options)
    return " ".join(map("".join, result.rows)), result.warnings


@pytest.mark.parametrize(
    ("first", "second", "both"),
    [
        ("Aaa bbb ccc", "aaa bbb ccC", "Aaa bbb ccC"),
        ("aaa Bbb ccc", "aaa bbB ccc", "aaa BbB ccc"),
        ("aaa Bbb ccc", "aaa Bbb ccc", "aaa Bbb ccc"),
        ("aaa bbb ccc ddd", "aaa bbb ccc eee", "aaa bbb ccc ddd eee"),
        ("eee aaa bbb ccc", "ddd aaa bbb ccc", "eee ddd aaa bbb ccc"),
        ("bbb ccc", "aaa bbb cCc", "bbb cCc"),
        ("bbb ccc", "bbb ccc", "bbb ccc"),
        ("aaa ddd Bbb ccc", "aaa bbB ccc", "aaa ddd BbB ccc"),
        ("Bbb Ccc", "aaa bbB ccC", "BbB CcC"),
        ("aaa ccc ddd", "aaa bbb ccC", "aaa ccC ddd"),
        ("ccc aaa bbb", "aaa bbb ccC", "ccC aaa bbb"),
        ("aaa bbb ccC", "ccc aaa bbb", "ccC aaa bbb"),
        ("", "aaa bbb ccc ddd", "ddd"),
        ("ddd aaa bbb ccc", "aaa bbb ccc ddd", "ddd aaa bbb ccc ddd"),
        # The second was saved on top of the first.
        ("aaa bbb ccc ddd", "aaa bbb ccc ddd eee", "aaa bbb ccc ddd eee"),
        ("aaa bbb ccc ddd", "aaa bbb ccc eee ddd", "aaa bbb ccc eee ddd"),
        ("aaa bbb ccc ddd", "aaa bbb ddd eee", "aaa bbb ddd eee"),
        ("aaa bbb ccc ddd ddd", "aaa bbb ccc ddd ddd ddd", "aaa bbb ccc ddd ddd ddd"),
    ],
)
def test_changes_that_do_not_clash_all_apply(first, second, both):
    assert merged("aaa bbb ccc", first, second) == (both, [])


@pytest.mark.parametrize(
    ("first", "second", "both", "warning"),
    [
        ("aaa 1Bb", "aaa 2bb", "aaa 2Bb", "row 3, column x: two mods give it different values"),
        ("aaa bBB", "aaa", "aaa", "row 3, columns y, z: one mod changes it, and a later one removes"),
        ("bbb", "aAa bbb", "aAa bbb", "row 2, column y: one mod removes the row, and a later one changes"),
    ],
)
def test_the_later_wins_a_clash(first, second, both, warning):
    rows, (found,) = merged("aaa bbb", first, second)
    assert rows == both
    assert found.startswith(warning)


def test_rows_that_repeat_are_changed_in_place():
    assert merged("aaa ooo ooo ooo", "ooo ooo ooo aaa", "aaa oOo ooo ooo") == ("ooo oOo ooo aaa", [])
    assert merged("aaa ooo ooo", "Aaa ooo ooo ooo", "aaa oOo ooo") == ("Aaa oOo ooo ooo", [])
    assert merged("ooo aaa ooo", "ooo oao aaa", "ooo aaA ooo", is_numbered=True)[0] == "ooo oaA aaa"


def test_a_key_tells_rows_apart():
    assert merged("1aa 2bb 3cc", "3Cc 2Bb 1Aa", "1aA 2bb 3cC", key=0) == ("3CC 2Bb 1AA", [])
    assert merged("1aa 2bb", "1aa 9bb", "1aa 2bB", key=0) == ("1aa 9bB", [])
    assert merged("1aa 2bb", "1aa 3bc", "1aa 4bd", key=0) == ("1aa 3bc 4bd", [])
    assert merged("1aa 2bb", "1aa 2bb 3cc", "3cC 1aa 2bb", key=0) == (
        "3cC 1aa 2bb",
        ["an added row (x 3), column z: two mods give it different values, and the later wins"],
    )


def test_an_added_row_that_gets_another_number_is_a_warning():
    (warning,) = merged("aaa", "aaa bbb", "aaa ccc", is_numbered=True)[1]
    assert "added as number 1 (from 0) is now number 2" in warning
    assert merged("aaa", "aaa bbb", "aaa bbb ccc", is_numbered=True)[1] == []


def test_a_flood_of_clashes_is_counted():
    original, *versions = ([(n, mod) for n in range(MAX_CLASHES_NAMED + 7)] for mod in range(3))
    result = merge_rows(original, versions, "xy")
    assert result.rows == versions[1]
    (warning,) = result.warnings
    assert warning.startswith(
        "row 2, column y: two mods give it different values, and the later wins (also row 3"
    )
    assert warning.endswith("; row 11, column y; and 7 more)")


def test_a_sorted_table_takes_other_mods_changes_along():
    assert merged("aaa bbb ccc ddd", "ddd ccc bbb aaa", "aaa bBb ccc ddd") == ("ddd ccc bBb aaa", [])


def mutated(rows, random, values):
    rows = list(rows)
    for _ in range(random.randrange(5)):
        at = random.randrange(len(rows) + 1)
        new = tuple(random.choices(range(values), k=3))
        changed = [(*row[:2], new[2]) for row in rows[at : at + 1]]
        rows[at : at + 1] = random.choice([[], changed, [new, *rows[at : at + 1]]])
    return rows


@pytest.mark.parametrize("values", [2, 4, 1000])
@pytest.mark.parametrize("options", [{}, {"key": 0}, {"is_numbered": True}])
def test_one_mods_changes_come_out_as_they_went_in(values, options):
    random = Random(values)
    for _ in range(120):
        original = [tuple(random.choices(range(values), k=3)) for _ in range(random.randrange(9))]
        version = mutated(original, random, values)
        for versions in [version], [original, version], [version, original], [version, version]:
            result = merge_rows(original, versions, "xyz", **options)
            assert (result.rows, result.warnings) == (version, []), (original, versions)


@pytest.mark.parametrize("key", [None, 0])
def test_5000_rows_that_all_change_take_work_in_proportion(key, monkeypatch):
    comparisons = []
    monkeypatch.setattr(alignment, "ne", lambda a, b: comparisons.append(None) or a != b)
    original = [(n, n, n) for n in range(5000)]
    first = [(n, -1, n) for n in range(5000) if n != 100]
    second = [(n, n, -2) if n != 100 else (n, n, n) for n in range(5000)]
    second.insert(4000, (9999, 0, 0))
    wanted = [(n, -1, -2) for n in range(5000) if n != 100]
    wanted.insert(3999, (9999, 0, 0))
    result = merge_rows(original, [first, second], "xyz", key=key)
    assert (result.rows, result.warnings) == (wanted, [])
    assert len(comparisons) < 2 * 5000 * 3 * 20
