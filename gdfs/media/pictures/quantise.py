"""Choosing the few colours that stand for many with the least squared error.

The colours are split into a few more groups than are wanted, the groups that cost least to merge are merged,
and k-means refines the rest. So a picture with one colour too many suffers one merge, and nothing else.

A colour is a point of whole numbers, which makes matrix products exact, and so the same on every machine.
"""

from collections.abc import Callable

import numpy as np

from gdfs.media.pictures.raster import Numbers, Pixels, as_numbers, as_pixels

_SPARE_GROUPS = 48
_MIN_ROUNDS, _MAX_ROUNDS = 2, 8  # of k-means
_DISTANCES_TO_REFINE = 1 << 21  # the work that decides between the two
_ERROR_TO_SPARE = 0.04  # the share of error that may be added to keep old colours exact
_BATCH = 1 << 15  # distances in one matrix product: too few for BLAS to start threads

# How much a colour counts at each alpha. Under a clear pixel, it only breaks ties.
_SHOWING = np.r_[1, 24 + np.arange(1, 256) * 232 // 255]
_ALPHA_SCALE = 280
_OPAQUE = 255 * _ALPHA_SCALE
_FAR = 1 << 26  # between a clear colour and any other, so that no number of pixels makes them merge


def quantise(
    colours: Numbers, counts: Numbers, capacity: int, snap: Callable[[Pixels], Pixels], is_old: Numbers
) -> Numbers:
    """Return what each of more than `capacity` distinct colours becomes. Exactly `capacity` remain.

    Opaque and clear colours stay so. `snap` gives the nearest colours that can be stored.
    """
    points, weights = _points(colours), counts.astype(float)
    apart = points.copy()
    apart[3, points[3] == 0] = -_FAR
    groups = _merge(apart, weights, _split(apart, weights, capacity + _SPARE_GROUPS), capacity)

    palette = as_numbers(snap(_mean_colours(points, weights, groups)))
    for _ in range(np.clip(_DISTANCES_TO_REFINE // (len(colours) * capacity), _MIN_ROUNDS, _MAX_ROUNDS)):
        groups = _nearest_of_its_kind(points, _points(palette))
        _use_every_entry(palette, groups, colours, points, weights)
        before, palette = palette, as_numbers(snap(_mean_colours(points, weights, groups)))
        if np.array_equal(before, palette):
            break
    if is_old.any():
        _restore_old(palette, groups, colours, points, weights, is_old)
    _use_every_entry(palette, groups, colours, points, weights)
    return palette.take(groups)


def nearest(points: Numbers, targets: Numbers, handicaps: Numbers | int = 0) -> Numbers:
    """Return the index of the target nearest to each point. Both have a row for each channel."""
    rows = np.vstack([points, np.ones(points.shape[1])]).T.copy()
    columns = np.vstack([-2.0 * targets, (targets.astype(float) ** 2).sum(axis=0) + handicaps])
    step = max(1, _BATCH // targets.shape[1])
    found = np.empty(len(rows), np.intp)
    for at in range(0, len(rows), step):
        (rows[at : at + step] @ columns).argmin(axis=1, out=found[at : at + step])
    return found


def _points(colours: Numbers) -> Numbers:
    """Return the colours measured from mid-grey, so that an error counts alike over black and white."""
    channels = as_pixels(colours).T
    points = channels.astype(float, order="C")
    points[:3] = (points[:3] - 128) * _SHOWING.take(channels[3])
    points[3] *= _ALPHA_SCALE
    return points


def _sums(values: Numbers, groups: Numbers) -> Numbers:
    return np.array([np.bincount(groups, row) for row in values])


def _split(points: Numbers, weights: Numbers, wanted: int) -> Numbers:
    """Return each point's group. The widest groups are cut in two, at the mean of their widest channel."""
    if len(weights) <= wanted:
        return np.arange(len(weights))
    weighted, each = points * weights, np.arange(len(weights))
    squares = weighted * points
    groups, count = np.zeros_like(each), 1
    while count < wanted:
        sums = _sums(weighted, groups)
        means = sums / np.bincount(groups, weights)
        spreads = _sums(squares, groups) - sums * means
        channels, widths = spreads.argmax(axis=0), spreads.max(axis=0)
        widest = np.argsort(-widths, kind="stable")[: wanted - count]
        widest = widest[widths[widest] >= widths.max() / 4]
        cuts = np.full(count, np.inf)
        cuts[widest] = means[channels[widest], widest]
        halves = 2 * groups + (points.take(channels.take(groups) * len(each) + each) > cuts.take(groups))
        counted = np.cumsum(np.bincount(halves) > 0)
        if counted[-1] == count:  # what is left to cut is lost in rounding
            break
        groups, count = counted.take(halves) - 1, counted[-1]
    return groups


def _merge(points: Numbers, weights: Numbers, groups: Numbers, wanted: int) -> Numbers:
    """Merge groups by Ward's method: each merge is the one that adds the least error."""
    masses = np.bincount(groups, weights)
    means = _sums(points * weights, groups) / masses
    owners = np.arange(len(masses))
    floors = np.zeros(len(masses))  # under each group's cheapest merge, which other merges never cheapen
    for _ in range(len(masses) - wanted):
        while True:
            one = floors.argmin()
            costs = ((means - means[:, one, None]) ** 2).sum(axis=0) / (1 / masses + 1 / masses[one])
            costs[one] = np.inf
            other = costs.argmin()
            if costs[other] <= floors[one]:
                break
            floors[one] = costs[other]
        masses[one] += masses[other]
        means[:, one] += (means[:, other] - means[:, one]) * masses[other] / masses[one]
        means[:, other] = floors[other] = np.inf
        owners[owners == other] = one
    return np.unique(owners, return_inverse=True)[1].take(groups)


def _mean_colours(points: Numbers, weights: Numbers, groups: Numbers) -> Pixels:
    """Return each group's colour. It is clear if any member is, and otherwise opaque if any is."""
    is_clear = points[3] == 0
    has_clear = np.bincount(groups, is_clear) > 0
    weights = weights * (is_clear == has_clear.take(groups))
    means = _sums(points * weights, groups) / np.bincount(groups, weights)
    alphas = np.rint(means[3] / _ALPHA_SCALE).astype(np.intp)
    alphas[groups[points[3] == _OPAQUE]] = 255
    channels: Numbers = np.rint([*(means[:3] / _SHOWING[alphas] + 128), alphas])
    return channels.T.clip(0, 255).astype(np.uint8)


def _nearest_of_its_kind(points: Numbers, targets: Numbers) -> Numbers:
    """Return the nearest entry for each point. Only a translucent one may take an entry of any alpha."""
    groups = nearest(points, targets)
    for alpha in 0, _OPAQUE:
        strays = np.flatnonzero((points[3] == alpha) & (targets[3].take(groups) != alpha))
        groups[strays] = nearest(points[:, strays], targets, (targets[3] != alpha) * 2.0**40)
    return groups


def _errors(palette: Numbers, groups: Numbers, points: Numbers, weights: Numbers) -> Numbers:
    errors: Numbers = ((_points(palette).take(groups, axis=1) - points) ** 2).sum(axis=0) * weights
    return errors


def _use_every_entry(
    palette: Numbers, groups: Numbers, colours: Numbers, points: Numbers, weights: Numbers
) -> None:
    """Give the entries that are idle, or repeat another, to the colours that are worst served."""
    while True:
        _, firsts, same = np.unique(palette, return_index=True, return_inverse=True)
        groups[:] = firsts[same].take(groups)
        idle = np.flatnonzero(np.bincount(groups, minlength=len(palette)) == 0)
        if not len(idle):
            return
        worst = np.argsort(-_errors(palette, groups, points, weights), kind="stable")[: len(idle)]
        palette[idle], groups[worst] = colours[worst], idle


def _restore_old(
    palette: Numbers, groups: Numbers, colours: Numbers, points: Numbers, weights: Numbers, is_old: Numbers
) -> None:
    """Move entries back onto the commonest old colour that they stand for, where that costs least."""
    alphas = as_pixels(colours)[:, 3]
    old = np.flatnonzero(is_old & (alphas == as_pixels(palette)[groups, 3]) & ~np.isin(colours, palette))
    old = old[np.argsort(-weights[old], kind="stable")]
    entries, firsts = np.unique(groups[old], return_index=True)
    restored = palette.copy()
    restored[entries] = colours[old[firsts]]
    errors = _errors(palette, groups, points, weights)
    costs = np.bincount(groups, _errors(restored, groups, points, weights) - errors)
    cheapest = np.argsort(costs, kind="stable")
    chosen = cheapest[np.cumsum(costs[cheapest]) <= _ERROR_TO_SPARE * errors.sum()]
    palette[chosen] = restored[chosen]
