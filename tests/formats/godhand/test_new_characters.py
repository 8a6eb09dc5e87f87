"""Saving what a figure did not have: pictures, another character's parts, and weights on the camera."""

import io

import numpy as np
import pytest
from PIL import Image

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.demo import ps2_packers as ps2
from gdfs.demo.figure import packers
from gdfs.demo.figure.packers import Piece
from gdfs.demo.figure.shapes import lathe
from tests.formats.godhand.modelling import Glb, Subject, entries_of
from tests.formats.specimens import models as specimens
from tests.small_games import loose
from tests.support import edited, edited_with_warnings, node_at, pixels_of, png_of, read

FIGURE, FIGHTER = specimens.figure_dat(), loose("em01.dat")
VIEW = "001.md.d/model.glb"
MAGENTA, GREEN = (np.full((16, 16, 4), colour, np.uint8) for colour in ((255, 0, 255, 255), (0, 255, 0, 255)))


def player():
    """A spine of 27 bones, and the camera's two, which rest at the floor. Only 0 and 20 have vertices."""
    bones = [((0, 1, 0), -1), *(((0, 0.03, 0), n) for n in range(26)), ((0, 0, 0), -1), ((0, 0, 0), -1)]
    rings = [(1.7, 0.1), (1.5, 0.2), (1, 0.2), (0.3, 0.2)]
    body = lathe((0, 0, 0), rings, weigh=lambda height: {20 if height > 1.2 else 0: 100}, sides=6)
    model = packers.md(bones, [Piece("body", [packers.figure_buffer(body, 0)])])
    return ps2.dat([("tm3", specimens.bank()), ("md", model)])


def with_hat(picture, data=FIGURE, name="felt.png"):
    glb = Glb(read(data, VIEW))
    image = glb.add("images", {"name": name, "bufferView": glb.add_view(picture)})
    surface = {"baseColorTexture": {"index": glb.add("textures", {"source": image})}}
    glb.add_object(
        "hat", np.eye(3), [0, 1, 2], glb.add("materials", {"name": "Felt", "pbrMetallicRoughness": surface})
    )
    glb.node("bone00")["children"].append(glb.json["scenes"][0]["nodes"].pop())
    return {VIEW: bytes(glb)}


def picture_of(data, name):
    glb = Glb(read(data, VIEW))
    material = glb.json["materials"][glb.parts(name)[0]["material"]]
    texture = glb.json["textures"][material["pbrMetallicRoughness"]["baseColorTexture"]["index"]]
    image = glb.json["images"][texture["source"]]
    return image["name"], pixels_of(glb.view(image["bufferView"]))


def test_a_new_objects_picture_is_added_once():
    hat = with_hat(png_of(MAGENTA))
    saved, warnings = edited_with_warnings(FIGURE, hat)
    name, pixels = picture_of(saved, "002_hat")
    assert (name, (pixels == MAGENTA).all(), warnings) == ("003_felt", True, [])
    assert np.array_equal(picture_of(saved, "000_head")[1], picture_of(FIGURE, "000_head")[1])
    assert edited_with_warnings(saved, hat) == (saved, [])


def test_saving_again_does_not_undo_a_repainting_of_the_added_picture():
    hat = with_hat(png_of(MAGENTA))
    repainted = edited(edited(FIGURE, hat), {"000.tm3.d/003_felt.png": png_of(GREEN)})
    saved, (warning,) = edited_with_warnings(repainted, hat)
    assert saved == repainted
    assert "000.tm3.d/003_felt.png is not packed from a .glb" in warning


@pytest.mark.parametrize(("given", "stored"), [((4, 1024), (8, 512)), ((20, 100), (16, 128))])
def test_a_picture_of_another_size_is_scaled(given, stored):
    pixels = np.full((*given, 4), GREEN[0, 0])
    pixels[:, given[1] // 2 :] = MAGENTA[0, 0]
    hat = with_hat(png_of(pixels))
    saved, (warning,) = edited_with_warnings(FIGURE, hat)
    _, shown = picture_of(saved, "002_hat")
    middle = stored[1] // 2
    assert shown.shape[:2] == stored and f"003_felt.png is scaled to {stored[1]}x{stored[0]}" in warning
    assert (shown[:, : middle - 1] == GREEN[0, 0]).all() and (shown[:, middle + 1 :] == MAGENTA[0, 0]).all()
    assert edited_with_warnings(saved, hat) == (saved, [])


def test_a_jpeg_is_added_too():
    Image.fromarray(GREEN[..., :3]).save(jpeg := io.BytesIO(), "JPEG")
    assert np.allclose(picture_of(edited(FIGURE, with_hat(jpeg.getvalue())), "002_hat")[1], GREEN, atol=3)


@pytest.mark.parametrize(
    ("picture", "cause"),
    [
        (png_of(np.zeros((1, 4097, 4), np.uint8)), "limit is 4096"),
        (b"\xff\xd8 cut off", "JPEG"),
        (b"RIFF", "PNG"),
    ],
    ids=["size", "JPEG", "other"],
)
def test_a_picture_that_a_bank_cannot_hold_is_refused(picture, cause):
    with pytest.raises(PackError, match=f'the picture "felt.png" of hat cannot join 000.tm3: .*{cause}'):
        edited(FIGURE, with_hat(picture))


def test_another_character_is_matched_by_name_and_brings_its_pictures():
    glb = Glb(read(FIGURE, VIEW))
    glb.node("000_head")["name"] = glb.json["meshes"][0]["name"] = "004_head"
    saved, warnings = edited_with_warnings(FIGHTER, {VIEW: bytes(glb)})
    after = Glb(read(saved, VIEW))
    drawn = {name: after.triangles(name).total() for name in after.names() if after.triangles(name)}
    assert drawn == {
        "000_head": glb.triangles("004_head").total(),
        "006_legs": glb.triangles("001_legs").total(),
    }
    assert np.array_equal(picture_of(saved, "006_legs")[1], picture_of(FIGURE, "001_legs")[1])
    assert [warning.partition(": ")[2].partition(" (")[0] for warning in warnings] == [
        "5 objects are not in the file, so they are left with nothing to draw",
        "5 bones stay where they were, since the skeleton cannot be changed",
    ]
    assert edited(saved, {VIEW: bytes(glb)}) == saved


@pytest.mark.parametrize("camera", [27, 28])
def test_weights_on_the_camera_go_to_the_nearest_bone_that_the_model_uses(camera):
    subject = Subject(player())
    glb = subject.glb()
    (part,) = glb.parts()
    glb.change(part, "JOINTS_0", lambda rows: np.add(rows, (0, camera, 0, 0)))
    glb.change(part, "WEIGHTS_0", lambda rows: 0 * rows + (0.25, 0.75, 0, 0))
    saved = subject.save(glb)
    assert (saved.data, saved.warnings) == (subject.data, [])


def test_an_object_with_no_weights_is_never_bound_to_the_camera():
    subject = Subject(player())
    glb = subject.glb()
    glb.add_object("shoe", np.eye(3) / 10, [0, 1, 2], 0)
    after = subject.save(glb).glb()
    assert (after.corners(after.parts("001_shoe")[0], "JOINTS_0") == 0).all()


def test_a_figure_that_a_motion_has_moved_is_saved_at_the_origin():
    subject = Subject(FIGURE)
    glb = subject.glb()
    glb.node("skeleton").update(translation=[0.1, 0, 0.58], rotation=[0, 0.6, 0, 0.8])
    assert subject.save(glb).data == subject.data


def test_a_saved_glb_shows_a_picture_that_was_repainted_since():
    saved = Blob.of(read(FIGURE, VIEW))
    assert node_at(FIGURE, VIEW).view.refresh(saved) is saved
    repainted = edited(FIGURE, {"000.tm3.d/001_cut.png": png_of(GREEN[:8, :8])})
    shown = node_at(repainted, VIEW).view.refresh(saved).read()
    glb = Glb(shown)
    assert (pixels_of(glb.view(glb.json["images"][1]["bufferView"])) == GREEN[:8, :8]).all()
    assert entries_of(edited(repainted, {VIEW: shown})) == entries_of(repainted)
