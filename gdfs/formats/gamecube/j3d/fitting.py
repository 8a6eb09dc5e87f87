"""A shape's new vertices and triangles, with the least change.

A shape whose triangles were all saved again keeps its strips, and so its size, whatever was done to their
corners. A number is kept wherever the saved one is NaN, or as near as a trip through Blender leaves it.
"""

import numpy as np

from gdfs.core.errors import PackError
from gdfs.formats.gamecube.j3d.geometry import Geometry, Part, Vertices, applied, rows_of
from gdfs.formats.gamecube.j3d.vertices import COLOURS, MATRIX, NORMAL, POSITION, UVS
from gdfs.media.models import pairing
from gdfs.media.models.normals import (
    NORMAL_NOISE,
    face_normals,
    is_inside_out,
    vertex_normals,
    welded_normals,
)
from gdfs.media.models.pairing import UNPAIRED, Faces
from gdfs.media.models.points import coinciding, is_collapsed, is_twin, nearest, number_rows
from gdfs.media.models.scene import Floats, Integers, Mask
from gdfs.media.models.space import unit

UV_NOISE = 1e-6  # times the UV, if that is over 1
COLOUR_NOISE = 0.006  # Blender keeps colours as sRGB bytes
_ONE_NORMAL = 0.002  # new normals that are so near each other share a place in VTX1


class Fitter:
    """One shape, to which saved triangles are fitted. A trip through Blender moves a vertex by `noise`."""

    def __init__(self, geometry: Geometry, shape: int, noise: float) -> None:
        self._geometry, self._shape, self._noise = geometry, shape, noise
        self._part = geometry.parts[shape]
        self.shown = geometry.at_rest(self._part.vertices)
        self._triangles = geometry.turned(shape, self._part.triangles)

    def fit(self, corners: Vertices) -> Part:
        """Return the shape with these triangles, of three corners each. Unchanged, it is the stored one."""
        is_optional = _is_optional(self.shown, self._triangles)
        stored = self._faces(rows_of(self.shown, self._triangles.ravel()), is_optional)
        saved = self._faces(corners, np.zeros(len(corners[POSITION]) // 3, bool))
        surest = pairing.by_every_means(stored, saved)
        # Where everything has moved, some triangles may have landed on others' places.
        for paired in surest, pairing.by_order(stored, saved):
            if pairing.is_complete(paired, stored, saved) and (part := self._refilled(corners, paired)):
                return part
        return self._rebuilt(corners, surest)

    def is_inside_out(self) -> bool:
        """Return whether the stored triangles face away from their normals, as an outline's do."""
        corners = {key: values[self._triangles] for key, values in self.shown.items()}
        return NORMAL in corners and is_inside_out(corners[POSITION], corners[NORMAL])

    def _faces(self, corners: Vertices, is_optional: Mask) -> Faces:
        count = len(is_optional)
        uvs = next((corners[key] for key in self._geometry.uv_sets(self._shape)), np.zeros((3 * count, 2)))
        positions, bindings = corners[POSITION].reshape(count, 3, 3), corners[MATRIX].reshape(count, 3, 1)
        return Faces(positions, uvs.reshape(count, 3, 2), bindings, np.zeros(count, int), is_optional)

    def _refilled(self, corners: Vertices, paired: Integers) -> Part | None:
        """Return the stored triangles with new corners, or None if corners that were one have parted."""
        is_paired = paired[:, 0] != UNPAIRED
        owners, corners = self._triangles[is_paired].ravel(), rows_of(corners, paired[is_paired].ravel())
        if NORMAL in corners:
            if (normals := self._shared_normals(corners, owners)) is None:
                return None
            corners[NORMAL] = normals
        settled = self._settled(corners, owners)
        vertices = {attribute: values.copy() for attribute, values in self._part.vertices.items()}
        for attribute, values in settled.items():
            vertices[attribute][owners] = values
        if not _are_equal(rows_of(vertices, owners), settled):
            return None
        if _are_equal(vertices, self._part.vertices):
            return self._part
        is_left_out = _is_optional(self._geometry.at_rest(vertices), self._triangles)
        return self._part._replace(vertices=vertices) if (is_paired | is_left_out).all() else None

    def _shared_normals(self, corners: Vertices, owners: Integers) -> Floats | None:
        """Return the corners' normals, equal where they were equal at one place, as across a seam of UVs."""
        firsts, points = number_rows(np.hstack([self.shown[key] for key in (POSITION, NORMAL, MATRIX)]))
        has_moved = np.zeros(len(firsts), bool)
        has_moved[points[owners[self._has_moved(corners, owners)]]] = True
        positions, triangles = self.shown[POSITION][firsts], points[self._triangles]
        normals = vertex_normals(positions, triangles, has_moved, points[owners], corners[NORMAL])
        return None if normals is None else normals[points[owners]]

    def _rebuilt(self, corners: Vertices, paired: Integers) -> Part:
        if not len(corners[POSITION]):
            return self._part._replace(triangles=self._triangles[:0], groups=None)
        self._check_scale(self._geometry.bindings.matrices(np.unique(self._part.bindings)))
        sources = self._sources(corners[POSITION], paired)
        if NORMAL in corners:
            flat = unit(face_normals(corners[POSITION].reshape(-1, 3, 3)), (0, 1, 0)).repeat(3, 0)
            is_wanting = np.isnan(corners[NORMAL]) & self._has_moved(corners, sources)[:, None]
            corners = corners | {NORMAL: np.where(is_wanting, flat, corners[NORMAL])}
        settled = self._settled(corners, sources)
        if NORMAL in settled:
            others = np.hstack([values for attribute, values in settled.items() if attribute != NORMAL])
            settled[NORMAL] = welded_normals(settled[NORMAL], others, NORMAL_NOISE)
        firsts, numbers = number_rows(np.hstack(list(settled.values())))
        triangles = self._geometry.turned(self._shape, numbers.reshape(-1, 3))
        indexes = {attribute: stored[sources[firsts]] for attribute, stored in self._part.indexes.items()}
        return Part(rows_of(settled, firsts), triangles[~is_collapsed(triangles)], None, indexes)

    def _sources(self, points: Floats, paired: Integers) -> Integers:
        """Return the stored vertex that each saved corner was, or else the one that is nearest to it."""
        known = self.shown[POSITION]
        sources = np.full(len(points), UNPAIRED)
        sources[paired[paired != UNPAIRED]] = self._triangles[paired != UNPAIRED]
        is_unsure = (sources == UNPAIRED) | self._has_moved({POSITION: points}, sources)
        here = coinciding(points[is_unsure], known, self._noise)
        sources[is_unsure] = np.where(here >= 0, here, sources[is_unsure])
        sources[sources == UNPAIRED] = nearest(points[sources == UNPAIRED], known)
        return sources

    def _has_moved(self, corners: Vertices, sources: Integers) -> Mask:
        return np.asarray((abs(corners[POSITION] - self.shown[POSITION][sources]) > self._noise).any(1))

    def _settled(self, corners: Vertices, sources: Integers) -> Vertices:
        """Return the values to store: each source's, but for those that differ from how it was shown."""
        settled, before = rows_of(self._part.vertices, sources), rows_of(self.shown, sources)
        for attribute in corners.keys() & {*COLOURS, *UVS}:
            noise = COLOUR_NOISE if attribute in COLOURS else UV_NOISE * abs(before[attribute]).clip(1)
            is_changed = abs(corners[attribute] - before[attribute]) > noise
            settled[attribute][is_changed] = corners[attribute][is_changed]
        settled[MATRIX] = self._bindings(corners[MATRIX], before[MATRIX])
        is_rebound = (settled[MATRIX] != before[MATRIX])[:, 0]
        distinct, choice = np.unique(settled[MATRIX][:, 0].astype(int), return_inverse=True)
        matrices = self._geometry.bindings.matrices(distinct)

        is_moved = self._has_moved(corners, sources) | is_rebound
        self._check_scale(matrices[np.unique(choice[is_moved])])
        to_rest = matrices[choice[is_moved]]
        offsets = corners[POSITION][is_moved] - to_rest[:, :3, 3]
        settled[POSITION][is_moved] = np.linalg.solve(to_rest[:, :3, :3], offsets[..., None])[..., 0]
        if NORMAL in corners:
            is_turned = np.linalg.norm(corners[NORMAL] - before[NORMAL], axis=1) > NORMAL_NOISE
            wanted, is_new = (
                np.where(is_turned[:, None], corners[NORMAL], before[NORMAL]),
                is_turned | is_rebound,
            )
            normals = unit(
                applied(matrices[choice[is_new], :3, :3].swapaxes(1, 2), wanted[is_new]), (0, 1, 0)
            )
            settled[NORMAL][is_new] = normals[coinciding(normals, normals, _ONE_NORMAL)]
        return {attribute: values + 0.0 for attribute, values in settled.items()}  # which makes -0.0 into 0.0

    def _bindings(self, saved: Floats, stored: Floats) -> Floats:
        pairs = np.hstack([stored, np.where(np.isnan(saved), stored, saved)]).astype(int)
        firsts, numbers = number_rows(pairs)
        known = self._geometry.bindings.all
        chosen = [
            old if old == new or known[old].may_come_back_as(known[new]) else new
            for old, new in pairs[firsts].tolist()
        ]
        return np.array(chosen, float)[numbers, None]

    def _check_scale(self, matrices: Floats) -> None:
        if not (abs(np.linalg.det(matrices[:, :3, :3])) > 1e-18).all():
            raise PackError(
                f"{self._geometry.label(self._shape)} follows a bone whose scale is 0, "
                "so its vertices cannot be changed"
            )


def _is_optional(shown: Vertices, triangles: Integers) -> Mask:
    """Return which triangles Blender drops when it merges vertices: the collapsed, and the repeated."""
    places = number_rows(np.hstack([shown[POSITION], shown[MATRIX]]) + 0.0)[1]
    merged = number_rows(np.hstack([places[:, None], shown.get(NORMAL, places[:, None])]) + 0.0)[1]
    return is_collapsed(places[triangles]) | is_twin(merged[triangles])


def _are_equal(ours: Vertices, theirs: Vertices) -> bool:
    return all(np.array_equal(values, theirs[attribute]) for attribute, values in ours.items())
