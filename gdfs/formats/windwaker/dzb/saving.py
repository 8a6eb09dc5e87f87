"""A saved .glb as new collision. Objects' names say which group each is, and materials' names the rest."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from gdfs.core.blob import Blob
from gdfs.core.errors import Damaged, PackError
from gdfs.formats.base import Packed
from gdfs.formats.windwaker.dzb.grounds import Ground, ground_named
from gdfs.formats.windwaker.dzb.groups import shown_name
from gdfs.formats.windwaker.dzb.header import NONE
from gdfs.formats.windwaker.dzb.layout import Content, Owner, laid_out, read_content, with_moved_vertices
from gdfs.media.models import pairing, reading
from gdfs.media.models.losses import Loss
from gdfs.media.models.matching import bare_name, match_objects
from gdfs.media.models.pairing import Faces
from gdfs.media.models.points import POSITION_NOISE, is_collapsed, nearest, number_rows
from gdfs.media.models.reading import SavedObject, SavedScene
from gdfs.media.models.scene import Floats, Integers
from gdfs.media.models.space import transformed

MAX_COUNT = NONE - 1  # of triangles, vertices and groups
MAX_COORDINATE = 1e9  # where the game's search for the ground stops

_Item = TypeVar("_Item")

_NO_MATERIAL = Loss(
    "{} has no material, so it is plain ground",
    "objects have no material, so they are plain ground",
    "to choose, name a material for what it is, such as grass",
)


class _Piece(NamedTuple):
    """The triangles of one primitive."""

    name: str  # of its object
    group: int | None  # the stored one that its object stands for
    ground: Ground
    corners: Floats


def save(data: Blob, saved: Blob) -> Packed:
    scene = reading.read(saved)
    try:
        with np.errstate(all="ignore"):
            return Packed(_Saver(data, scene).saved(), scene.losses.lines())
    except Damaged as error:
        raise PackError(f"the collision is damaged: {error}") from None


class _Saver:
    def __init__(self, data: Blob, scene: SavedScene) -> None:
        self._data, self._scene, self._stored = data, scene, read_content(data)
        self._groups = self._stored.groups
        self._stored_corners = self._stored.vertices[self._stored.triangles]
        self._noise = POSITION_NOISE * abs(self._stored_corners).max(initial=1)
        self._ground_named = cache(lambda name: ground_named(name, scene.losses))
        self._members = _places_of(owner.group for owner in self._stored.owners)
        filled = sorted(self._members)
        owned, new = match_objects(list(map(self._groups.label, filled)), scene.objects, shown_name)
        objects = [*zip(filled, owned, strict=True), (None, new)]
        self._pieces = [
            piece for group, own in objects for saved in own for piece in self._split(saved, group)
        ]

    def saved(self) -> Blob:
        stored, pieces = self._stored, self._pieces
        if not pieces:
            if stored.owners:
                raise PackError("it has no triangles at all")
            return self._data
        corners = np.concatenate([piece.corners for piece in pieces])
        self._check(len(corners), "triangles")
        self._scene.losses.check_size([self._stored_corners], [corners])
        wanted = [(piece.group, piece.ground) for piece in pieces for _ in piece.corners]
        # Bridges and switches move their vertices by number, so those are kept if the triangles allow it.
        if kept := self._in_stored_vertices(corners, wanted):
            vertices, order = kept
            if [wanted[n] for n in order.tolist()] == stored.owners:
                moved = np.flatnonzero((vertices != stored.vertices).any(1))
                return with_moved_vertices(self._data, moved, vertices[moved]) if len(moved) else self._data
            return laid_out(
                Content(vertices, stored.triangles[np.argsort(order)], self._owners(), self._groups)
            )
        owners = self._owners()
        points = np.hstack([np.repeat([[owner.group] for owner in owners], 3, 0), corners.reshape(-1, 3)])
        distinct, numbers = np.unique(points, axis=0, return_inverse=True)
        self._check(len(distinct), "vertices")
        return laid_out(Content(distinct[:, 1:], numbers.reshape(-1, 3), owners, self._groups))

    def _split(self, saved: SavedObject, group: int | None) -> Iterator[_Piece]:
        for part in saved.primitives:
            placed = transformed(part, saved.matrix)
            corners = placed.positions[placed.triangles].astype(np.float32).astype(float) + 0.0
            if not (abs(corners) < MAX_COORDINATE).all():
                raise PackError(
                    f"{saved.name} has a position that is no number, or is past {MAX_COORDINATE:g}"
                )
            corners = corners[~is_collapsed(number_rows(corners.reshape(-1, 3))[1].reshape(-1, 3))]
            if not len(corners):
                continue
            if not (material := self._scene.material_name(part)) and group is not None:
                yield from self._with_stored_grounds(saved.name, group, corners)
                continue
            if not material:
                self._scene.losses.note(_NO_MATERIAL, saved.name)
            yield _Piece(saved.name, group, self._ground_named(material), corners)

    def _with_stored_grounds(self, name: str, group: int, corners: Floats) -> Iterator[_Piece]:
        """Give each triangle the ground of its group's nearest, since an export may leave materials out."""
        own = self._members[group]
        grounds = [self._stored.owners[own[n]].ground for n in nearest(corners.mean(1), self._centres[own])]
        for ground, triangles in _places_of(grounds).items():
            yield _Piece(name, group, ground, corners[triangles])

    def _in_stored_vertices(
        self, corners: Floats, wanted: Sequence[object]
    ) -> tuple[Floats, Integers] | None:
        """Return the vertices' new places, and which saved triangle each stored one is, if that says all."""
        stored = self._stored
        if len(corners) != len(stored.triangles):
            return None
        kinds: dict[object, int] = {}
        ours, theirs = (
            _faces(points, [kinds.setdefault(owner, len(kinds)) for owner in owners])
            for points, owners in ((self._stored_corners, stored.owners), (corners, wanted))
        )
        # Where everything has moved, some triangles may have landed on others' places.
        for pair in pairing.by_every_means, pairing.by_order:
            if pairing.is_complete(paired := pair(ours, theirs), ours, theirs):
                points, vertices = corners.reshape(-1, 3)[paired], stored.vertices.copy()
                has_moved = (abs(points - self._stored_corners) > self._noise).any(-1)
                vertices[stored.triangles[has_moved]] = points[has_moved]
                if (abs(vertices[stored.triangles] - points) <= self._noise).all():
                    return vertices, paired[:, 0] // 3
        return None

    def _owners(self) -> list[Owner]:
        """Return each saved triangle's owner. Groups are added for what the stored ones cannot hold."""
        groups, owners = self._groups, []
        added: dict[tuple[object, int], int] = {}
        for name, group, ground, corners in self._pieces:
            if group is None or not groups.collides(group) or groups.medium(group) != ground.medium:
                key = name if group is None else group, ground.medium
                if key not in added and group is None:
                    stored_name = shown_name(bare_name(name)).encode("cp932", "replace")
                    added[key] = groups.add(stored_name, self._nearest_group(corners), ground.medium)
                elif key not in added and group is not None:
                    added[key] = groups.add(groups.all[group].name, group, ground.medium)
                self._check(len(groups.all), "groups")
                group = added[key]
            owners += [Owner(group, ground)] * len(corners)
        return owners

    def _nearest_group(self, corners: Floats) -> int:
        """Return the stored group whose flags a new one takes, since they say which rooms are loaded."""
        if not self._stored.owners:
            return 0
        (triangle,) = nearest(corners.mean((0, 1))[None], self._centres)
        return self._stored.owners[int(triangle)].group

    @cached_property
    def _centres(self) -> Floats:
        return np.asarray(self._stored_corners.mean(1))

    def _check(self, count: int, what: str) -> None:
        if count > MAX_COUNT:
            largest = max(self._pieces, key=lambda piece: len(piece.corners))
            raise PackError(f"{largest.name} takes it to {count:,} {what}; the limit is {MAX_COUNT:,}")


def _places_of(items: Iterable[_Item]) -> dict[_Item, list[int]]:
    """Return the indexes at which each different item stands."""
    places: dict[_Item, list[int]] = {}
    for index, item in enumerate(items):
        places.setdefault(item, []).append(index)
    return places


def _faces(corners: Floats, kinds: Sequence[int]) -> Faces:
    blank = np.zeros((len(corners), 3, 1))
    return Faces(corners, blank, blank, np.array(kinds), np.zeros(len(corners), bool))
