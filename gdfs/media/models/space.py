"""Rotations and transforms. Matrices act on column vectors, and leading axes hold many at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gdfs.media.models.scene import ROOT, Floats, Integers, Joint, Primitive, Transform


def unit(vectors: ArrayLike, fallback: ArrayLike) -> Floats:
    """Return each vector at length 1, or `fallback` where it has no direction."""
    rows = np.asarray(vectors, np.float64)
    with np.errstate(all="ignore"):
        lengths = np.sqrt((rows * rows).sum(-1, keepdims=True))
        return np.where((lengths > 1e-12) & (lengths < np.inf), rows / lengths, fallback)


def euler_quaternion(angles: ArrayLike) -> Floats:
    """Return the quaternion for turns about X, then Y, then Z, in radians."""
    halves = np.moveaxis(np.asarray(angles, np.float64), -1, 0) / 2
    (sx, sy, sz), (cx, cy, cz) = np.sin(halves), np.cos(halves)
    x, y = sx * cy * cz - cx * sy * sz, cx * sy * cz + sx * cy * sz
    z, w = cx * cy * sz - sx * sy * cz, cx * cy * cz + sx * sy * sz
    return np.stack([x, y, z, w], -1)


def rotation_matrix(quaternion: ArrayLike) -> Floats:
    x, y, z, w = np.moveaxis(unit(quaternion, (0, 0, 0, 1)), -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def matrix_quaternion(rotation: Floats) -> Floats:
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(rotation, (-2, -1), (0, 1))
    # Each row is a multiple of the quaternion. The one with the largest diagonal is the most exact.
    rows = [
        [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
        [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
    ]
    multiples = np.moveaxis(np.array(rows), (0, 1), (-2, -1))
    best = np.diagonal(multiples, axis1=-2, axis2=-1).argmax(-1)
    return unit(np.take_along_axis(multiples, best[..., None, None], -2)[..., 0, :], (0, 0, 0, 1))


def compose(translation: ArrayLike, rotation: Floats, scale: ArrayLike) -> Floats:
    """Return 4 x 4 matrices, from 3 x 3 rotations."""
    matrix = np.zeros((*rotation.shape[:-2], 4, 4))
    matrix[..., :3, :3] = rotation * np.asarray(scale)[..., None, :]
    matrix[..., :3, 3] = translation
    matrix[..., 3, 3] = 1
    return matrix


def matrix_of(transform: Transform) -> Floats:
    return compose(transform.translation, rotation_matrix(transform.rotation), transform.scale)


def inverse(matrix: Floats) -> Floats:
    """Return the inverse of a 4 x 4 transform, even one that flattens."""
    undone = np.eye(4)
    undone[:3, :3] = np.linalg.pinv(np.nan_to_num(matrix[:3, :3], posinf=0, neginf=0))
    undone[:3, 3] = -undone[:3, :3] @ matrix[:3, 3]
    return undone


def rest_matrices(joints: Sequence[Joint]) -> list[Floats]:
    """Return where each joint is in the model."""
    placed: list[Floats] = []
    for joint in joints:
        local = matrix_of(joint.rest)
        placed.append(local if joint.parent == ROOT else placed[joint.parent] @ local)
    return placed


def unscaled(joints: Sequence[Joint]) -> list[Joint]:
    """Return the joints in their places, but with no scale. Blender would bake that into the meshes."""
    plain: list[Joint] = []
    placed, turns = [*rest_matrices(joints), np.eye(4)], {ROOT: np.eye(3)}
    for number, joint in enumerate(joints):
        offset = turns[joint.parent].T @ (placed[number] - placed[joint.parent])[:3, 3]
        turns[number] = turns[joint.parent] @ rotation_matrix(joint.rest.rotation)
        plain.append(Joint(joint.name, joint.parent, Transform(offset.tolist(), joint.rest.rotation)))
    return plain


def transformed(part: Primitive, matrix: Floats) -> Primitive:
    """Return a primitive moved by a matrix. A mirror image still faces outwards."""
    linear = matrix[:3, :3]
    return part._replace(
        positions=part.positions @ linear.T + matrix[:3, 3],
        triangles=part.triangles[:, ::-1] if np.linalg.det(linear) < 0 else part.triangles,
        normals=None if part.normals is None else part.normals @ inverse(matrix)[:3, :3],
    )


def heaviest_weights(joints: Integers, weights: Floats, most: int) -> tuple[Integers, Floats, Floats]:
    """Return each vertex's heaviest joints, heaviest first, their weights, and the share that is left out."""
    weights = merge_repeats(joints, weights)
    order = np.lexsort((joints, -weights.round(6)))[:, :most]
    kept = np.take_along_axis(weights, order, 1)
    return np.take_along_axis(joints, order, 1), kept, 1 - kept.sum(1) / weights.sum(1)


def merge_repeats(joints: Integers, weights: Floats) -> Floats:
    """Return the weights, with all that a vertex gives to one joint put in the first place that names it."""
    merged = weights.astype(np.float64)
    for later in range(1, joints.shape[1]):
        for earlier in range(later):
            repeated = np.where(joints[:, later] == joints[:, earlier], merged[:, later], 0)
            merged[:, earlier] += repeated
            merged[:, later] -= repeated
    return merged
