import json
from struct import unpack_from

import numpy as np
import pytest

from gdfs.media.models import space
from gdfs.media.models.scene import ROOT, Channel, Clip, Joint, Material, Mesh, Primitive, Scene, Transform
from gdfs.media.models.writing import write
from gdfs.media.pictures import png
from tests.media.gltf_validator import validate

PICTURE = png.write(1, 1, b"\1\2\3\4", b"")
TRIANGLE = Primitive(np.eye(3), np.array([[0, 1, 2]]))


def document_of(glb):
    return json.loads(glb[20 : 20 + unpack_from("<I", glb, 12)[0]])


def unruly_scene():
    """All that a format might hand over, and that glTF forbids."""
    random = np.random.default_rng(1)
    skinned = Primitive(
        np.vstack([random.normal(size=(499, 3)), [np.nan, np.inf, 1e300]]),
        random.integers(500, size=(300, 3)),
        material=0,
        normals=random.integers(-1, 2, (500, 3)) * 5.0,
        colours=random.uniform(-1, 2, (500, 4)),
        joints=random.integers(9, size=(500, 7)),
        weights=random.random((500, 7)) * random.integers(2, size=(500, 7)),
    )
    joints = [Joint(f"j{n}", n - 1 if n % 4 else ROOT, Transform((0, 1, 0), (1, 2, 3, 4))) for n in range(8)]
    channels = [
        Channel(ROOT, "translation", np.ones((1, 3))),
        Channel(2, "rotation", random.normal(size=(9, 4))),
    ]
    return Scene(
        [
            Mesh("skinned", [skinned, TRIANGLE]),
            Mesh("placed", [TRIANGLE._replace(material=1)], Transform((1, 2, 3), scale=(2, 2, 2))),
            Mesh("empty", [TRIANGLE._replace(triangles=np.zeros((0, 3), int))]),
        ],
        [
            Material("cut", PICTURE, "dot", "MASK", 0.25, ("clamp", "mirror"), True, (1, 0.5, 0, 1)),
            Material("same picture", PICTURE, "dot"),
        ],
        [*joints, Joint("flat", 0, Transform(scale=(0, 1, 1)))],
        [Clip("turn", 30, channels), Clip("nothing", 30, [])],
    )


@pytest.mark.heavy
@pytest.mark.parametrize("scene", [unruly_scene(), Scene([]), Scene([Mesh("bare", [TRIANGLE])])])
def test_any_scene_is_valid_gltf(scene):
    assert validate(write(scene))["issues"]["numWarnings"] == 0


def test_materials_keep_their_looks_and_share_pictures():
    document = document_of(write(unruly_scene()))
    assert document["materials"][0] == {
        "name": "cut",
        "pbrMetallicRoughness": {
            "metallicFactor": 0,
            "baseColorFactor": [1, 0.5, 0, 1],
            "baseColorTexture": {"index": 0},
        },
        "alphaMode": "MASK",
        "alphaCutoff": 0.25,
        "doubleSided": True,
    }
    assert document["samplers"][0] == {"wrapS": 33071, "wrapT": 33648}
    assert [image["name"] for image in document["images"]] == ["dot"]


def test_a_file_is_made_up_to_the_size_promised():
    padded = write(unruly_scene(), 100_000)
    assert len(padded) == 100_000 == unpack_from("<I", padded, 8)[0]
    assert document_of(padded) == document_of(write(unruly_scene()))


def test_euler_angles_turn_about_x_first():
    turned = space.rotation_matrix(space.euler_quaternion([np.pi / 2, 0, np.pi / 2]))
    assert np.allclose(turned, [[0, 0, 1], [1, 0, 0], [0, 1, 0]])


def test_a_rotation_survives_being_a_matrix():
    turns = space.unit(np.vstack([np.random.default_rng(2).normal(size=(200, 4)), np.eye(4)]), 0)
    again = space.matrix_quaternion(space.rotation_matrix(turns))
    assert np.allclose(abs((turns * again).sum(1)), 1)
