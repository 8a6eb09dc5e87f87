from collections import Counter
from random import Random

import numpy as np
import pytest

from gdfs.core.blob import Blob
from gdfs.media.models import glb, reading
from gdfs.media.models.points import coinciding, nearest
from gdfs.media.models.strips import make_strips


def canonical(triangles):
    return Counter(min((a, b, c), (b, c, a), (c, a, b)) for a, b, c in triangles)


def drawn(strips):
    for vertices, flips in strips:
        for a, b, c, is_flipped in zip(vertices, vertices[1:], vertices[2:], flips, strict=False):
            yield (b, a, c) if is_flipped else (a, b, c)


def test_strips_draw_the_same_triangles():
    random = Random(1)
    for _ in range(100):
        triangles = [random.sample(range(7), 3) for _ in range(random.randrange(60))]
        strips = make_strips(triangles, 9)
        assert canonical(drawn(strips)) == canonical(triangles)
        assert all(len(strip.vertices) <= 9 for strip in strips)


def test_a_shuffled_two_sided_ribbon_is_two_strips():
    front = [(n + n % 2, n + 1 - n % 2, n + 2) for n in range(50)]
    triangles = front + [triangle[::-1] for triangle in front]
    Random(2).shuffle(triangles)
    assert [len(strip.vertices) for strip in make_strips(triangles, 100)] == [52, 52]


def test_points_are_found_across_any_cells_wall():
    random = np.random.default_rng(3)
    among = random.normal(size=(2000, 3))
    assert coinciding(among + random.uniform(-1e-5, 1e-5, among.shape), among, 1e-5).tolist() == list(
        range(2000)
    )
    assert (coinciding(among + 1e-3, among, 1e-5) == -1).all()
    assert nearest(among + 1e-4, among).tolist() == list(range(2000))


def read_square(primitive, **more):
    accessors = [
        {"bufferView": 0, "count": 4, "type": kind, "componentType": 5121} for kind in ("VEC3", "VEC2")
    ]
    document = {
        "nodes": [{"mesh": 0}, {"children": [0], "matrix": [2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 5, 6, 7, 1]}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_1": 1}, **primitive}]}],
        "accessors": accessors,
        "bufferViews": [{"buffer": 0, "byteLength": 16, "byteStride": 4}],
        "buffers": [{"byteLength": 16}],
    }
    return reading.read(
        Blob.of(glb.join(document | more, bytes([0, 0, 0, 9, 1, 0, 0, 9, 0, 1, 0, 9, 1, 1, 0, 9])))
    )


@pytest.mark.parametrize(("mode", "triangles"), [(5, [[0, 1, 2], [1, 3, 2]]), (6, [[1, 2, 0], [2, 3, 0]])])
def test_strips_and_fans_are_read_under_a_parents_matrix(mode, triangles):
    (square,) = read_square({"mode": mode}).objects
    assert square.primitives[0].triangles.tolist() == triangles
    assert (square.matrix @ [*square.primitives[0].positions[3], 1]).tolist() == [7, 8, 7, 1]


def test_lines_are_warned_of():
    assert read_square({"mode": 1}).losses.lines() == [
        "node0: points and lines are not saved; make them into faces"
    ]


def test_a_materials_uv_set_and_transform_are_applied():
    shift = {"KHR_texture_transform": {"offset": [0, 1], "rotation": np.pi / 2, "scale": [0.5, 2]}}
    material = {
        "pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "texCoord": 1, "extensions": shift}}
    }
    (square,) = read_square({"material": 0}, materials=[material], textures=[{}]).objects
    assert np.allclose(square.primitives[0].uvs[:3], [(0, 1), (0, 0.5), (2, 1)])
