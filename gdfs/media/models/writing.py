"""A scene as a .glb. What glTF is strict about, such as unit normals and the sum of weights, is put right."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gdfs.media.models import glb
from gdfs.media.models.scene import (
    Clip,
    Floats,
    Integers,
    Joint,
    Material,
    Mesh,
    Primitive,
    Scene,
    Transform,
)
from gdfs.media.models.space import inverse, merge_repeats, rest_matrices, unit

Json = dict[str, Any]

VERTICES, INDICES = 34962, 34963
WRAPS = {"clamp": 33071, "repeat": 10497, "mirror": 33648}
_COMPONENT_TYPES = {np.dtype(dtype): number for number, dtype in glb.COMPONENTS.items()}
_TYPES = {width: name for name, width in glb.WIDTHS.items()}


def write(scene: Scene, size: int = 0) -> bytes:
    """Return the scene as a .glb, padded to the `size` that `sizing` promised for it, if any."""
    writer = _Writer(scene)
    with np.errstate(all="ignore"):
        return glb.join(writer.document(), bytes(writer.binary), size)


class _Writer:
    def __init__(self, scene: Scene) -> None:
        self.binary = bytearray()
        self._scene = scene
        self._lists: dict[str, list[Json]] = defaultdict(list)
        self._images: dict[tuple[str, bytes], int] = {}
        self._times: dict[tuple[int, float], int] = {}

    def document(self) -> Json:
        scene = self._scene
        roots = [self._skeleton(scene.joints)] if scene.joints else []
        roots += map(self._mesh, scene.meshes)
        for material in scene.materials:
            self._material(material)
        for clip in scene.clips:
            self._clip(clip)
        if self.binary:
            self._add("buffers", {"byteLength": len(self.binary)})
        scenes = [{"nodes": roots} if roots else {}]
        return {"asset": {"version": "2.0", "generator": "gdfs"}, "scene": 0, "scenes": scenes, **self._lists}

    def _add(self, kind: str, item: Json) -> int:
        self._lists[kind].append(item)
        return len(self._lists[kind]) - 1

    def _append(self, data: bytes) -> int:
        start = len(self.binary)
        self.binary += data + bytes(-len(data) % 4)
        return start

    def _view(self, data: bytes, **more: int) -> int:
        view = {"buffer": 0, "byteOffset": self._append(data), "byteLength": len(data), **more}
        return self._add("bufferViews", view)

    def _accessor(self, rows: NDArray[Any], view: int, **more: Any) -> int:
        kind = {"componentType": _COMPONENT_TYPES[rows.dtype], "type": _TYPES[rows.shape[1]]}
        return self._add("accessors", {"bufferView": view, "count": len(rows), **kind, **more})

    def _attribute(self, rows: NDArray[Any], **more: Any) -> int:
        return self._accessor(rows, self._view(rows.tobytes(), target=VERTICES), **more)

    def _skeleton(self, joints: Sequence[Joint]) -> int:
        """Add the skin, in which ROOT is node 0 and joint n is node n + 1. Return the root's node."""
        nodes = self._lists["nodes"]
        nodes.append({"name": "skeleton"})
        for joint in joints:
            node = self._add("nodes", {"name": joint.name, **_placement(joint.rest)})
            nodes[joint.parent + 1].setdefault("children", []).append(node)
        binds = [
            inverse(placed) if joint.inverse_bind is None else joint.inverse_bind
            for joint, placed in zip(joints, rest_matrices(joints), strict=True)
        ]
        columns = _floats(binds).transpose(0, 2, 1).reshape(-1, 16)
        columns[:, 3::4] = 0, 0, 0, 1
        matrices = self._accessor(columns, self._view(columns.tobytes()))
        self._add("skins", {"joints": list(range(1, len(nodes))), "inverseBindMatrices": matrices})
        return 0

    def _mesh(self, mesh: Mesh) -> int:
        drawn = [primitive for primitive in mesh.primitives if len(primitive.triangles)]
        sets = max((-(-part.joints.shape[1] // 4) for part in drawn if part.joints is not None), default=0)
        node: Json = {"name": mesh.name, **({"skin": 0} if sets else _placement(mesh.transform))}
        if drawn:
            primitives = [self._primitive(primitive, sets) for primitive in drawn]
            node["mesh"] = self._add("meshes", {"name": mesh.name, "primitives": primitives})
        return self._add("nodes", node)

    def _primitive(self, part: Primitive, weight_sets: int) -> Json:
        positions = _floats(part.positions)
        bounds = {"min": positions.min(0).tolist(), "max": positions.max(0).tolist()}
        attributes = {"POSITION": self._attribute(positions, **bounds)}
        if part.normals is not None:
            attributes["NORMAL"] = self._attribute(_floats(unit(part.normals, (0, 1, 0))))
        if part.uvs is not None:
            attributes["TEXCOORD_0"] = self._attribute(_floats(part.uvs))
        elif part.material is not None and self._scene.materials[part.material].png:
            attributes["TEXCOORD_0"] = self._attribute(np.zeros((len(positions), 2), "<f4"))
        for n, uvs in enumerate(part.more_uvs, int("TEXCOORD_0" in attributes)):
            attributes[f"TEXCOORD_{n}"] = self._attribute(_floats(uvs))
        for n, colours in enumerate(() if part.colours is None else (part.colours, *part.more_colours)):
            shorts = np.rint(_floats(colours).clip(0, 1) * 0xFFFF).astype("<u2")
            attributes[f"COLOR_{n}"] = self._attribute(shorts, normalized=True)
        if weight_sets:
            joints, weights = _influences(part, 4 * weight_sets)
            joints = joints.astype("<u1" if len(self._scene.joints) <= 256 else "<u2")
            for n in range(weight_sets):
                attributes[f"JOINTS_{n}"] = self._attribute(joints[:, 4 * n : 4 * n + 4])
                attributes[f"WEIGHTS_{n}"] = self._attribute(weights[:, 4 * n : 4 * n + 4])
        corners = part.triangles.astype("<u2" if len(positions) <= 0xFFFF else "<u4").reshape(-1, 1)
        indices = self._accessor(corners, self._view(corners.tobytes(), target=INDICES))
        material = {} if part.material is None else {"material": part.material}
        return {"attributes": attributes, "indices": indices, **material}

    def _material(self, material: Material) -> None:
        surface: Json = {"metallicFactor": 0}
        if tuple(material.colour) != (1, 1, 1, 1):
            surface["baseColorFactor"] = _floats(material.colour).clip(0, 1).tolist()
        if material.png:
            across, down = material.wrap
            texture = {
                "source": self._image(material.picture_name, material.png),
                "sampler": self._add("samplers", {"wrapS": WRAPS[across], "wrapT": WRAPS[down]}),
            }
            surface["baseColorTexture"] = {"index": self._add("textures", texture)}
        look: Json = {"alphaMode": material.alpha_mode, "doubleSided": material.is_double_sided}
        if material.alpha_mode == "MASK":
            look["alphaCutoff"] = material.alpha_cutoff
        self._add("materials", {"name": material.name, "pbrMetallicRoughness": surface, **look})

    def _image(self, name: str, png: bytes) -> int:
        if (name, png) not in self._images:
            image = {"mimeType": "image/png", "bufferView": self._view(png)}
            self._images[name, png] = self._add("images", image | ({"name": name} if name else {}))
        return self._images[name, png]

    def _clip(self, clip: Clip) -> None:
        if not clip.channels:
            return
        tracks = [
            _floats(_shortest_turns(values) if path == "rotation" else values)
            for _, path, values in clip.channels
        ]
        view = self._view(b"".join(track.tobytes() for track in tracks))
        samplers, channels, offset = [], [], 0
        for n, (channel, track) in enumerate(zip(clip.channels, tracks, strict=True)):
            times = self._frame_times(len(track), clip.frames_per_second)
            samplers.append({"input": times, "output": self._accessor(track, view, byteOffset=offset)})
            channels.append({"sampler": n, "target": {"node": channel.joint + 1, "path": channel.path}})
            offset += track.nbytes
        self._add("animations", {"name": clip.name, "samplers": samplers, "channels": channels})

    def _frame_times(self, frames: int, rate: float) -> int:
        if (frames, rate) not in self._times:
            times = _floats(np.arange(frames)[:, None] / rate)
            view = self._view(times.tobytes())
            self._times[frames, rate] = self._accessor(times, view, min=[0], max=times[-1].tolist())
        return self._times[frames, rate]


def _floats(values: ArrayLike) -> Floats:
    floats = np.asarray(values, "<f4")
    return np.where(np.isfinite(floats), floats, np.float32(0))


def _placement(transform: Transform) -> Json:
    transform = transform._replace(rotation=unit(transform.rotation, (0, 0, 0, 1)).tolist())
    return {
        path: _floats(values).tolist()
        for path, values, default in zip(Transform._fields, transform, Transform(), strict=True)
        if tuple(values) != default
    }


def _influences(part: Primitive, width: int) -> tuple[Integers, Floats]:
    """Return joints and weights that name no joint twice. A vertex with no weight follows its first joint."""
    joints = np.zeros((len(part.positions), width), int)
    weights: Floats = np.zeros(joints.shape)
    if part.joints is not None and part.weights is not None:
        joints[:, : part.joints.shape[1]] = part.joints
        weights[:, : part.joints.shape[1]] = _floats(part.weights).clip(0)
    weights = merge_repeats(joints, weights)
    weights[~weights.any(1), 0] = 1
    shares = _floats(weights / weights.sum(1, keepdims=True))
    return np.where(shares > 0, joints, 0), shares


def _shortest_turns(quaternions: Floats) -> Floats:
    """Return each key as q or -q, whichever is nearer the last. Not every program takes the short way."""
    keys = unit(quaternions, (0, 0, 0, 1))
    keys[1:] *= np.where((keys[1:] * keys[:-1]).sum(1) < 0, -1, 1).cumprod()[:, None]
    return keys
