"""Views of a model by name, and a .glb read with no help from gdfs."""

import json
from struct import unpack_from

import numpy as np

from gdfs.core.blob import Blob
from gdfs.formats.base import Context
from tests.support import opened, pixels_of, png_of


def views(data):
    (folder,) = opened(data).identity.format.views(Context("a"))
    assert folder.name == "a.d"
    return {view.name: view for view in folder.views()}


def pictures(data):
    return {
        name: pixels_of(view.render().read()) for name, view in views(data).items() if name.endswith(".png")
    }


def save(data, name, pixels):
    packed = views(data)[name].apply(Blob.of(png_of(pixels)))
    return packed.data.read(), list(packed.warnings)


def sections(data):
    """By tag, having checked that the sizes add up."""
    found, at = {}, 32
    while at < len(data):
        tag, size = unpack_from(">4sI", data, at)
        assert size % 32 == 0
        found[tag.decode()] = data[at : at + size]
        at += size
    assert at == len(data) == unpack_from(">I", data, 8)[0]
    return found


def checks(width, height, colours=((255, 0, 0, 255), (0, 0, 255, 255))):
    rows, columns = np.indices((height, width)) // 2
    return np.array(colours, np.uint8)[(rows + columns) % len(colours)]


class Glb:
    def __init__(self, model):
        self.bytes = views(model)["model.glb"].render().read()
        (size,) = unpack_from("<I", self.bytes, 12)
        self.json, self._binary = json.loads(self.bytes[20 : 20 + size]), self.bytes[28 + size :]

    def names(self, kind):
        return [item["name"] for item in self.json[kind]]

    def view(self, index):
        view = self.json["bufferViews"][index]
        return self._binary[view["byteOffset"] :][: view["byteLength"]]

    def accessor(self, index):
        accessor = self.json["accessors"][index]
        dtype = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}[accessor["componentType"]]
        rows = np.frombuffer(self.view(accessor["bufferView"]), dtype).reshape(accessor["count"], -1)
        return rows / np.iinfo(dtype).max if accessor.get("normalized") else rows

    def primitives(self):
        return [primitive for mesh in self.json["meshes"] for primitive in mesh["primitives"]]

    def corners(self, attribute="POSITION"):
        """Its value at each corner of each triangle."""
        values = [
            self.accessor(part["attributes"][attribute])[self.accessor(part["indices"]).reshape(-1, 3)]
            for part in self.primitives()
        ]
        return np.concatenate(values)

    def weights(self):
        """For each position, its joints' weights by name."""
        names = [self.json["nodes"][node]["name"] for node in self.json["skins"][0]["joints"]]
        found = {}
        for attributes in (part["attributes"] for part in self.primitives()):
            joints, weights = (
                np.hstack([self.accessor(attributes[key]) for key in sorted(attributes) if kind in key])
                for kind in ("JOINTS", "WEIGHTS")
            )
            for position, *row in zip(self.accessor(attributes["POSITION"]), joints, weights, strict=True):
                shares = {names[j]: round(float(w), 4) for j, w in zip(*row, strict=True) if w}
                found[tuple(position.astype(float).round(3).tolist())] = shares
        return found

    def joint_matrices(self):
        """Where each joint is in the model, by name."""
        binds = self.accessor(self.json["skins"][0]["inverseBindMatrices"]).reshape(-1, 4, 4)
        names = [self.json["nodes"][node]["name"] for node in self.json["skins"][0]["joints"]]
        return {name: np.linalg.inv(bind.T)[:3] for name, bind in zip(names, binds, strict=True)}

    def picture(self, material):
        texture = self.json["textures"][material["pbrMetallicRoughness"]["baseColorTexture"]["index"]]
        return pixels_of(self.view(self.json["images"][texture["source"]]["bufferView"]))


def faces(triangles):
    """Comparable whichever corner each starts at, but not whichever way it turns."""
    rounded = np.round(np.asarray(triangles, float), 3).tolist()
    return sorted(min(corners[n:] + corners[:n] for n in range(3)) for corners in rounded)
