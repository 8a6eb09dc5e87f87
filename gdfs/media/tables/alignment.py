"""The alignment of two tables: which row of the old one each row of the new one came from."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence, Set
from itertools import pairwise, takewhile
from math import inf
from operator import itemgetter, ne
from typing import NamedTuple

Cells = tuple[Hashable, ...]
_Pairs = dict[int, int]  # a new row's index: the old row's

_CHANGE = 1000  # the cost of changing all of a row
_GAP = 550  # of adding or removing one, so that doing both costs more
_SLACK = 8  # how far changed rows are looked for, beyond what the change in length explains
_MAX_COMPARISONS = 200_000  # for one run of changed rows; past it, they are paired in order


class Alignment(NamedTuple):
    origins: _Pairs  # an added row has none
    moved: Set[int]  # the new rows that are out of their old order


def align(
    old: Sequence[Cells],
    new: Sequence[Cells],
    *,
    key: int | None = None,
    is_numbered: bool = False,
    optional: Set[int] = frozenset(),
) -> Alignment:
    """Match the rows that occur once on each side, and then those between them by their likeness.

    `key` is a column that tells rows apart. `is_numbered` says that a row's place is what it is known by.
    The old rows in `optional` match only their equals, or by key, and it costs nothing to lack them.
    """
    aligner = _Aligner(old, new, key, optional)
    by_content = aligner.by_content()
    is_sorted = len(new) == len(aligner.required) and Counter(new) == {old[i]: 1 for i in aligner.required}
    if key is not None or (is_sorted and not is_numbered):
        return by_content
    by_place = aligner.by_place()  # where rows repeat, one that occurs once can match by chance
    margin = aligner.edits(by_content) - aligner.edits(by_place)
    wins_ties = is_numbered and len(new) == len(aligner.required)
    return by_place if margin > 0 or (margin == 0 and wins_ties) else by_content


class _Aligner:
    """The search for which old row each new row came from."""

    def __init__(self, old: Sequence[Cells], new: Sequence[Cells], key: int | None, optional: Set[int]):
        self._old, self._new, self._key, self._optional = old, new, key, optional
        self.required = [i for i in range(len(old)) if i not in optional]
        self._present = set(new)

    def by_place(self) -> Alignment:
        pairs = dict(zip(range(len(self._new)), self.required, strict=False))
        return Alignment(self._fill(pairs, {}), frozenset())

    def by_content(self) -> Alignment:
        pairs = {} if self._key is None else self._unique(itemgetter(self._key), {})
        pairs |= self._unique(tuple, pairs)
        in_order = _longest_in_order(pairs)
        moved = {
            j: i
            for j, i in pairs.items()
            if j not in in_order and (self._key is not None or i not in self._optional)
        }
        return Alignment(self._fill(in_order, moved), moved.keys())

    def edits(self, alignment: Alignment) -> int:
        origins, moved = alignment
        changed = sum(self._old[i] != self._new[j] for j, i in origins.items())
        removed = len(set(self.required).difference(origins.values()))
        return changed + removed + len(self._new) - len(origins) + 2 * len(moved)

    def _unique(self, identity: Callable[[Cells], Hashable], taken: _Pairs) -> _Pairs:
        def once(rows: Sequence[Cells], skipped: Set[int]) -> dict[Hashable, int]:
            found = [(identity(row), at) for at, row in enumerate(rows) if at not in skipped]
            counts = Counter(value for value, _ in found)
            return {value: at for value, at in found if counts[value] == 1}

        old = once(self._old, set(taken.values()))
        return {j: old[value] for value, j in once(self._new, taken.keys()).items() if value in old}

    def _fill(self, anchors: _Pairs, moved: _Pairs) -> _Pairs:
        pairs = anchors | moved
        lacking = {i for i in self._optional if self._old[i] not in self._present}
        skipped = lacking.union(moved.values())
        fence = [(-1, -1), *sorted(anchors.items()), (len(self._new), len(self._old))]
        for (j, i), (next_j, next_i) in pairwise(fence):
            if i + 1 < next_i and j + 1 < next_j:
                olds = [at for at in range(i + 1, next_i) if at not in skipped]
                pairs |= self._pair_run(olds, [at for at in range(j + 1, next_j) if at not in moved])
        return pairs

    def _pair_run(self, olds: list[int], news: list[int]) -> _Pairs:
        head = self._while_equal(olds, news)
        olds, news = olds[len(head) :], news[len(head) :]
        if not olds or not news:
            return head
        if _is_affordable(olds, news):
            return head | self._cheapest(olds, news)
        if tail := self._while_equal(reversed(olds), reversed(news)):
            return head | tail | self._pair_run(olds[: -len(tail)], news[: -len(tail)])
        return head | dict(zip(news, (i for i in olds if i not in self._optional), strict=False))

    def _while_equal(self, olds: Iterable[int], news: Iterable[int]) -> _Pairs:
        pairs = zip(news, olds, strict=False)
        return dict(takewhile(lambda pair: self._new[pair[0]] == self._old[pair[1]], pairs))

    def _cheapest(self, olds: list[int], news: list[int]) -> _Pairs:
        """Return the pairs of least edit distance, in a band about the diagonal. Ties pair earliest."""
        rows = [self._old[i] for i in olds] + [self._new[j] for j in news]
        varying = sum(len(set(column)) > 1 for column in zip(*rows, strict=True)) or 1
        cell_cost = _CHANGE // varying
        growth = len(news) - len(olds)
        rest: dict[tuple[int, int], tuple[float, int, int]] = {}  # from here on: the cost, and the next step
        impossible = inf, 0, 0
        for a in range(len(olds), -1, -1):
            first, last = max(0, a + min(0, growth) - _SLACK), min(len(news), a + max(0, growth) + _SLACK)
            for b in range(last, first - 1, -1):
                if a == len(olds):
                    rest[a, b] = _GAP * (len(news) - b), 0, 1
                    continue
                removal = 0 if olds[a] in self._optional else _GAP
                change = self._difference(olds[a], news[b]) * cell_cost if b < len(news) else inf
                rest[a, b] = min(
                    (rest.get((a + 1, b + 1), impossible)[0] + change, 1, 1),
                    (rest.get((a + 1, b), impossible)[0] + removal, 1, 0),
                    (rest.get((a, b + 1), impossible)[0] + _GAP, 0, 1),
                    key=itemgetter(0),
                )
        pairs = {}
        a = b = 0
        while a < len(olds) and b < len(news):
            _, down, across = rest[a, b]
            if down and across:
                pairs[news[b]] = olds[a]
            a, b = a + down, b + across
        return pairs

    def _difference(self, i: int, j: int) -> float:
        """Return the number of cells that differ, or infinity if the two cannot be one row."""
        old, new = self._old[i], self._new[j]
        count: int = sum(map(ne, old, new))
        has_other_key = self._key is not None and old[self._key] != new[self._key]
        return inf if (count and i in self._optional) or (has_other_key and count > 1) else count


def _is_affordable(olds: list[int], news: list[int]) -> bool:
    band = min(len(news), abs(len(olds) - len(news)) + 2 * _SLACK) + 1
    return len(olds) * band <= _MAX_COMPARISONS


def _longest_in_order(pairs: _Pairs) -> _Pairs:
    """Return the longest run of pairs that is in order on both sides."""
    ends: list[int] = []  # for each length, the least old index at which a chain of it ends
    lengths = []
    ordered = sorted(pairs.items())
    for _, i in ordered:
        lengths.append(length := bisect_left(ends, i))
        ends[length : length + 1] = [i]
    chain: _Pairs = {}
    for (j, i), length in zip(reversed(ordered), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain[j] = i
    return chain
