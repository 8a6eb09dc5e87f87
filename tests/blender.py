"""Scripts run in Debian's Blender 3.4, or in the current Blender as the `bpy` wheel."""

import os
import sys
from pathlib import Path
from textwrap import dedent

from tests.support import run

BLENDERS = ["3.4", "bpy"]
PRELUDE = """
import math, sys
import bpy, numpy
vars(numpy).setdefault("bool", bool)  # Debian's Blender 3.4 cannot import glTF without it

def load(path, **options):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=path, **options)
    return {thing.name: thing for thing in bpy.context.scene.objects if thing.type == "MESH"}

def save(path, **options):
    bpy.ops.export_scene.gltf(filepath=path, **options)

arguments = sys.argv[sys.argv.index("--") + 1 :]
"""
# The wheel can crash or hang while Python shuts down.
LEAVE = "\nsys.stdout.flush(); import os; os._exit(0)"


def run_blender(blender, script, *arguments):
    """Return what the script prints. It has `bpy`, `arguments`, `load` and `save`."""
    if blender == "bpy":
        command = [Path(sys.prefix) / "bpy/bin/python", "-I", "-c"]
    else:
        command = ["blender", "--background", "--factory-startup", "--python-exit-code", "1", "--python-expr"]
    # Debian's Blender takes the first Python on PATH as its own.
    environment = os.environ | {"PATH": f"/usr/bin:{os.environ['PATH']}"}
    code = PRELUDE + dedent(script) + LEAVE
    return run(*command, code, "--", *arguments, timeout=600, env=environment).stdout
