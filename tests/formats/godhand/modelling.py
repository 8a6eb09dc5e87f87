"""A DAT's model with its views, and a reader and editor of .glb that shares no code with gdfs."""

import json
from collections import Counter
from struct import pack, unpack_from

import numpy as np

from gdfs.core.blob import Blob
from gdfs.formats.base import Context
from gdfs.formats.godhand.dat import TaggedDat
from gdfs.formats.godhand.model import Model

KINDS = {5120: "i1", 5121: "u1", 5122: "i2", 5123: "u2", 5125: "u4", 5126: "f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Among(Context):
    def __init__(self, name, files):
        super().__init__(name)
        self.files, self.asked = files, []

    def names(self):
        return list(self.files)

    def read(self, name):
        self.asked.append(name)
        return Blob.of(self.files[name])


def entries_of(dat):
    return {entry.name: entry.data.read() for entry in TaggedDat(Blob.of(dat)).entries(Context())}


class Subject:
    """The first model among some files."""

    def __init__(self, files):
        self.files = entries_of(files) if isinstance(files, bytes) else files
        self.name, self.data = next(item for item in self.files.items() if item[1][:4] == b"scr\0")
        self.context = Among(self.name, self.files)
        (folder,) = Model(Blob.of(self.data)).views(self.context)
        self.views = {view.name: view for view in folder.views()}

    def read(self, name="model.glb"):
        return self.views[name].render().read()

    def glb(self, name="model.glb"):
        return Glb(self.read(name))

    def save(self, glb):
        """The model as it is then, with `warnings`."""
        packed = self.views["model.glb"].apply(Blob.of(bytes(glb)))
        saved = Subject(self.files | {self.name: packed.data.read()})
        saved.warnings = list(packed.warnings)
        return saved

    def buffers(self):
        """For each node, the bytes of each of its buffers, without padding."""
        data, found = self.data, []
        for record in unpack_from(f"<{unpack_from('<I', data, 8)[0]}I", data, 16):
            mesh = record + unpack_from("<i", data, record)[0]
            found.append([])
            for offset in unpack_from(f"<{unpack_from('<H', data, mesh + 10)[0]}I", data, mesh + 32):
                *arrays, count = unpack_from("<5IH", data, mesh + offset)
                found[-1].append(data[mesh + offset :][: max(arrays) + count * (8 if arrays[4] else 4)])
        return found


class Glb:
    def __init__(self, data):
        (size,) = unpack_from("<I", data, 12)
        assert unpack_from("<I", data, 8)[0] == len(data)
        self.json, self.binary = json.loads(data[20 : 20 + size]), bytearray(data[28 + size :])

    def __bytes__(self):
        self.json["buffers"][0]["byteLength"] = len(self.binary)
        text = json.dumps(self.json).encode()
        text += b" " * (-len(text) % 4)
        chunks = (
            pack("<I4s", len(text), b"JSON") + text + pack("<I4s", len(self.binary), b"BIN\0") + self.binary
        )
        return pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks

    def view(self, index):
        view = self.json["bufferViews"][index]
        return bytes(self.binary[view.get("byteOffset", 0) :][: view["byteLength"]])

    def get(self, index):
        accessor = self.json["accessors"][index]
        count, width = accessor["count"], WIDTHS[accessor["type"]]
        data = self.view(accessor["bufferView"])
        rows = np.frombuffer(
            data, KINDS[accessor["componentType"]], count * width, accessor.get("byteOffset", 0)
        )
        rows = rows.reshape(count, width).copy()
        return rows / np.iinfo(rows.dtype).max if accessor.get("normalized") else rows

    def add(self, kind, item):
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def add_view(self, data, **more):
        view = {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data), **more}
        self.binary += data + bytes(-len(data) % 4)
        return self.add("bufferViews", view)

    def put(self, rows):
        rows = np.asarray(rows)
        rows = rows.astype("f4" if rows.dtype.kind == "f" else "u4" if rows.shape[1] == 1 else "u2")
        accessor = {
            "bufferView": self.add_view(rows.tobytes()),
            "count": len(rows),
            "componentType": next(number for number, kind in KINDS.items() if rows.dtype == kind),
            "type": next(name for name, width in WIDTHS.items() if width == rows.shape[1]),
        }
        return self.add("accessors", accessor)

    def node(self, name):
        return next(node for node in self.json["nodes"] if node.get("name") == name)

    def names(self):
        return [node["name"] for node in self.json["nodes"] if "mesh" in node]

    def parts(self, name=None):
        names = [name] if name else self.names()
        return [part for name in names for part in self.json["meshes"][self.node(name)["mesh"]]["primitives"]]

    def change(self, part, attribute, edit):
        holder = part if attribute == "indices" else part["attributes"]
        holder[attribute] = self.put(edit(self.get(holder[attribute])))

    def add_object(self, name, positions, triangles, material=None, attributes=(), **node):
        arrays = {"POSITION": np.asarray(positions, float), **dict(attributes)}
        part = {"attributes": {key: self.put(rows) for key, rows in arrays.items()}}
        part["indices"] = self.put(np.reshape(triangles, (-1, 1)))
        part |= {} if material is None else {"material": material}
        mesh = self.add("meshes", {"primitives": [part]})
        self.json["scenes"][0]["nodes"].append(self.add("nodes", {"name": name, "mesh": mesh, **node}))

    def corners(self, part, attribute="POSITION"):
        return self.get(part["attributes"][attribute])[self.get(part["indices"]).reshape(-1, 3)]

    def triangles(self, name=None, attributes=("POSITION", "TEXCOORD_0")):
        """Those with an area, in any order and from any corner, but with their winding and material."""
        found = Counter()
        for part in self.parts(name):
            material = self.json["materials"][part["material"]]["name"]
            rows = np.concatenate([self.corners(part, key) for key in attributes], -1, dtype=float)
            for a, b, c in (map(tuple, triangle) for triangle in rows.round(4).tolist()):
                if len({a[:3], b[:3], c[:3]}) == 3:
                    found[material, min((a, b, c), (b, c, a), (c, a, b))] += 1
        return found

    def world(self, clip=None, frame=0):
        """The matrix of each node, by name."""
        nodes = [dict(node) for node in self.json["nodes"]]
        for animation in self.json.get("animations", ()):
            for channel in animation["channels"] if animation["name"] == clip else ():
                values = self.get(animation["samplers"][channel["sampler"]]["output"])
                nodes[channel["target"]["node"]][channel["target"]["path"]] = values[
                    min(frame, len(values) - 1)
                ]
        placed, waiting = {}, [(root, np.eye(4)) for root in self.json["scenes"][0]["nodes"]]
        for index, above in waiting:
            node, local = nodes[index], np.eye(4)
            *axis, w = node.get("rotation", (0, 0, 0, 1))
            cross = np.cross(np.eye(3), axis)
            local[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * node.get("scale", 1)
            local[:3, 3] = node.get("translation", 0)
            placed[node["name"]] = above @ local
            waiting += [(child, above @ local) for child in node.get("children", ())]
        return placed
