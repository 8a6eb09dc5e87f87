"""A node's saved faces as buffers, with the least change to those that it has."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gdfs.core.errors import PackError
from gdfs.formats.godhand.models import vertices
from gdfs.formats.godhand.models.corners import (
    FACE,
    for_pairing,
    has_moved,
    is_collapsed,
    settle,
    shown,
)
from gdfs.formats.godhand.models.layout import ARRAYS, Buffer
from gdfs.formats.godhand.models.vertices import BLANK, FLIPPED, NO_TRIANGLE, Records
from gdfs.media.models import pairing
from gdfs.media.models.normals import NORMAL_NOISE, face_normals, vertex_normals, welded_normals
from gdfs.media.models.points import POSITION_NOISE, coinciding, nearest, number_rows
from gdfs.media.models.scene import Integers
from gdfs.media.models.space import unit
from gdfs.media.models.strips import make_strips

MAX_NODE_BUFFERS = 16
MAX_BUFFER_VERTICES = 0xFFFF


class Style(NamedTuple):
    """How a node stores its vertices."""

    is_room: bool
    bones: int
    arrays: Collection[str]  # in any new buffer


class StoredBuffer:
    """A buffer that the model has, with its vertices and triangles decoded."""

    def __init__(self, buffer: Buffer, data: bytes, style: Style) -> None:
        self.buffer, self.data, self._style = buffer, data, style
        self.vertices = vertices.decode(data, buffer, style.is_room)
        self.shown = shown(self.vertices, style.bones)
        self.triangles = vertices.triangles(self.vertices)
        self.faces = np.empty(len(self.triangles), FACE)
        self.faces["corners"], self.faces["texture"] = self.shown[self.triangles], buffer.texture
        self._is_drawn = ~is_collapsed(self.faces["corners"])

    def refilled(self, saved: Records, paired: Integers) -> bytes | None:
        """Return the buffer with the corners that `paired` picks, or None if its strips cannot hold them."""
        is_paired = paired[:, 0] >= 0
        textures = set(saved["texture"][paired[is_paired, 0] // 3].tolist()) or {self.buffer.texture}
        if (self._is_drawn & ~is_paired).any() or len(textures) > 1:
            return None
        owners = self.triangles[is_paired].ravel()
        corners = saved["corners"].ravel()[paired[is_paired].ravel()]
        wanted = self.shown.copy()
        wanted[owners] = corners
        given = corners["normal"] if "normal" in self.buffer.arrays else np.nan * corners["normal"]
        moved = has_moved(wanted, self.shown)
        if (normals := vertex_normals(self.shown["position"], self.triangles, moved, owners, given)) is None:
            return None
        wanted["normal"], corners["normal"] = normals, normals[owners]
        settled = settle(wanted, self.vertices, self.shown)
        if settle(corners, self.vertices[owners], self.shown[owners]).tobytes() != settled[owners].tobytes():
            return None
        left_out = self.triangles[~is_paired]
        settled["flag"][left_out[~is_collapsed(wanted[left_out]), 2]] |= NO_TRIANGLE

        arrays = _arrays_for(settled, self.buffer.arrays)
        if arrays == set(self.buffer.arrays):
            return vertices.overwrite(self.data, self.buffer, settled, textures.pop(), self._style.is_room)
        if "weight" in arrays - set(self.buffer.arrays):
            return None  # then it needs every array
        return vertices.encode(settled, arrays, textures.pop(), self._style.is_room)


def fit(name: str, stored: Sequence[StoredBuffer], saved: Records, style: Style) -> list[bytes]:
    """Return the buffers of a node that is to have the `saved` faces and no others."""
    limit = max(MAX_NODE_BUFFERS, len(stored))
    kept, rest = _refill(stored, saved)
    buffers = _arrange(stored, kept, rest, style)
    if len(buffers) > limit and kept:
        buffers = _arrange(stored, {}, saved, style)
    if len(buffers) > limit:
        raise PackError(
            f"{name} needs {len(buffers)} buffers, and the limit is {limit}: each holds one material and "
            f"{MAX_BUFFER_VERTICES:,} vertices. Split it into several objects"
        )
    if buffers or not stored:
        return buffers
    nothing = np.full(3, BLANK)  # the game takes no empty node
    nothing["flag"][:2], nothing["normal"][:, 1] = NO_TRIANGLE, 127
    return [vertices.encode(nothing, style.arrays, stored[0].buffer.texture, style.is_room)]


def _refill(stored: Sequence[StoredBuffer], saved: Records) -> tuple[dict[StoredBuffer, bytes], Records]:
    """Return the buffers that keep their strips, and the faces that are in none of them."""
    kept: dict[StoredBuffer, bytes] = {}
    for pair in pairing.SUREST_FIRST:
        if not (waiting := [buffer for buffer in stored if buffer not in kept]):
            break
        paired = pair(for_pairing(np.concatenate([buffer.faces for buffer in waiting])), for_pairing(saved))
        is_left = np.ones(len(saved), bool)
        ends = np.cumsum([len(buffer.faces) for buffer in waiting])
        for buffer, own in zip(waiting, np.split(paired, ends[:-1]), strict=True):
            if data := buffer.refilled(saved, own):
                kept[buffer] = data
                is_left[own[own >= 0] // 3] = False
        saved = saved[is_left]
    return kept, saved


def _arrange(
    stored: Sequence[StoredBuffer], kept: dict[StoredBuffer, bytes], rest: Records, style: Style
) -> list[bytes]:
    """Return all the buffers. A texture's new ones take its old one's place, since blending goes by order."""
    rest = rest[~is_collapsed(rest["corners"])]
    corners = _inherit([buffer for buffer in stored if buffer not in kept] or stored, rest, style)
    fresh = {
        texture: [*_buffers(corners[rest["texture"] == texture], texture, style)]
        for texture in dict.fromkeys(rest["texture"].tolist())
    }
    placed = [[kept[old]] if old in kept else fresh.pop(old.buffer.texture, []) for old in stored]
    return [data for buffers in [*placed, *fresh.values()] for data in buffers]


def _inherit(stored: Sequence[StoredBuffer], faces: Records, style: Style) -> Records:
    """Return the corners as vertices. Each starts from the stored vertex that it was, or else the nearest."""
    wanted = faces["corners"].flatten()
    old = np.concatenate(
        [buffer.vertices[buffer.triangles].ravel() for buffer in stored] or [np.full(0, BLANK)]
    )
    sources = np.full(len(wanted), -1)
    if len(old) and len(wanted):
        both = for_pairing(np.concatenate([buffer.faces for buffer in stored])), for_pairing(faces)
        for pair in pairing.by_look, pairing.by_place, pairing.by_place_and_look:
            paired = pair(*both).ravel()
            sources[paired[paired >= 0]] = np.flatnonzero(paired >= 0)
    is_new = sources < 0
    if len(old) and is_new.any():
        points, known = wanted["position"][is_new], vertices.positions(old)
        found = coinciding(points, known, POSITION_NOISE)
        found[found < 0] = nearest(points[found < 0], known)
        sources[is_new] = found
    start = old[sources] if len(old) else np.full(len(wanted), BLANK)

    before = shown(start, style.bones)
    has_no_normal = is_new | ~start["normal"].any(1)
    before["normal"][has_no_normal] = 0
    flat = np.repeat(unit(face_normals(faces["corners"]["position"]), (0, 1, 0)), 3, 0)
    is_wanting = has_no_normal & np.isnan(wanted["normal"][:, 0])
    wanted["normal"][is_wanting] = flat[is_wanting]
    settled = settle(wanted, start, before)
    settled["flag"] = 0
    if "normal" not in style.arrays:
        settled["normal"] = 0
    return settled.reshape(-1, 3)


def _buffers(corners: Records, texture: int, style: Style) -> Iterator[bytes]:
    welded, triangles = _weld(corners.ravel())
    arrays = _arrays_for(welded, style.arrays)
    batches: list[tuple[list[int], list[int]]] = []
    for strip in make_strips(triangles.tolist(), MAX_BUFFER_VERTICES):
        if not batches or len(batches[-1][0]) + len(strip.vertices) > MAX_BUFFER_VERTICES:
            batches.append(([], []))
        batches[-1][0].extend(strip.vertices)
        batches[-1][1].extend([NO_TRIANGLE, NO_TRIANGLE, *(FLIPPED * flip for flip in strip.is_flipped)])
    for order, flags in batches:
        stripped = welded[order]
        stripped["flag"] = flags
        yield vertices.encode(stripped, arrays, texture, style.is_room)


def _weld(corners: Records) -> tuple[Records, Integers]:
    """Return the different vertices, and the triangles between them. Normals need only be nearly the same."""
    corners, others = corners.copy(), corners.copy()
    others["normal"] = 0
    others["position"] += 0.0  # which makes -0.0 into 0.0
    corners["position"] = others["position"]
    corners["normal"] = welded_normals(corners["normal"], others, 127 * NORMAL_NOISE)
    firsts, numbers = number_rows(corners)
    triangles = numbers.reshape(-1, 3)
    return corners[firsts], triangles[(triangles != np.roll(triangles, 1, 1)).all(1)]


def _arrays_for(values: Records, arrays: Collection[str]) -> set[str]:
    """Return `arrays`, and any other that these vertices need."""
    return {*arrays, *(name for name in ARRAYS[2:] if (values[name] != BLANK[name]).any())}
