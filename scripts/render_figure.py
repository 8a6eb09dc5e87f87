"""Makes docs/figure.png: the demo's figure in its room, from animated.glb and room.glb.

Run it with gdfs's Python. It runs itself again inside Blender, and then needs pngquant.
"""

import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PICTURE = Path(__file__).parent.parent / "docs" / "figure.png"
# The slot of the motion, the frame, where the figure stands, and which way it faces.
POSES = [
    ("005", 1, (-2.15, 0.1), 62),
    ("005", 11, (-1.25, 0), 62),
    ("005", 17, (-0.35, -0.1), 55),
    ("003", 24, (1.25, -0.7), -12),
]


def main() -> None:
    import gdfs
    from gdfs.demo.god_hand import archives

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path, view in ("pl/pl00.dat", "001.md.d/animated.glb"), ("st1/r100.dat", "003.scp/room.glb"):
            (file := folder / Path(path).name).write_bytes(archives()[path])
            (folder / Path(view).name).write_bytes((gdfs.open(file) / view).read_bytes())
        blender = ["blender", "--background", "--factory-startup", "--python-exit-code", "1"]
        # Debian's Blender takes the first Python on PATH as its own.
        environment = os.environ | {"PATH": f"/usr/bin:{os.environ['PATH']}"}
        subprocess.run(
            [*blender, "--python", __file__, "--", folder],
            check=True,
            stdout=subprocess.DEVNULL,
            env=environment,
        )
        subprocess.run(
            ["pngquant", "--force", "--strip", "--speed=1", "-o", PICTURE, folder / "render.png"], check=True
        )


def render(folder: Path) -> None:
    import bpy
    import numpy

    vars(numpy).setdefault("bool", bool)  # Debian's Blender 3.4 cannot import glTF without it
    bpy.ops.wm.read_factory_settings(use_empty=True)
    scene = bpy.context.scene
    scene.render.fps = 30
    bpy.ops.import_scene.gltf(filepath=str(folder / "room.glb"))
    for slot, frame, place, heading in POSES:
        bpy.ops.import_scene.gltf(filepath=str(folder / "animated.glb"))
        armature = next(thing for thing in bpy.context.selected_objects if thing.type == "ARMATURE")
        armature.animation_data.action = armature.animation_data.nla_tracks[slot].strips[0].action
        scene.frame_set(frame)
        armature.animation_data_clear()  # which leaves it in that pose
        bpy.ops.object.empty_add(location=(*place, 0), rotation=(0, 0, math.radians(heading)))
        armature.parent = bpy.context.object

    sky = bpy.data.objects["002_sky"].active_material.node_tree
    shader = sky.nodes["Principled BSDF"].inputs
    sky.links.new(shader["Base Color"].links[0].from_socket, shader["Emission"])
    sky.links.remove(shader["Base Color"].links[0])
    shader["Base Color"].default_value, shader["Specular"].default_value = (0, 0, 0, 1), 0
    scene.world = bpy.data.worlds.new("dusk")
    scene.world.color = 0.5, 0.44, 0.52
    bpy.ops.object.light_add(type="SUN", rotation=(math.radians(55), 0, math.radians(38)))
    sun = bpy.context.object.data
    sun.energy, sun.color, sun.angle = 2.1, (1, 0.92, 0.8), 0.06
    bpy.ops.object.camera_add(location=(0, -6.2, 1.45), rotation=(math.radians(86), 0, 0))
    scene.camera = bpy.context.object
    scene.camera.data.lens = 40

    scene.render.engine = "CYCLES"
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 48, 2, False
    scene.view_settings.view_transform = "Standard"
    scene.render.resolution_x, scene.render.resolution_y = 800, 450
    scene.render.filepath = str(folder / "render.png")
    bpy.ops.render.render(write_still=True)


if __name__ == "__main__":
    if "bpy" in sys.modules:
        render(Path(sys.argv[-1]))
    else:
        main()
