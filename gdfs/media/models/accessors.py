"""The lists and arrays of a .glb that someone has saved, with every index and count checked."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdfs.core.blob import Blob
from gdfs.core.errors import PackError
from gdfs.media.models import glb
from gdfs.media.models.scene import Floats, Transform
from gdfs.media.models.space import matrix_of

MAX_NUMBERS = 1 << 24  # over all arrays, counting one that is used twice twice


class Accessors:
    """A saved file's lists and arrays. Read them within `as_gltf`, which explains what goes wrong."""

    def __init__(self, file: Blob) -> None:
        self.document, binary = glb.split(file)
        self._binary = memoryview(binary.read())
        self._numbers = 0

    def item(self, kind: str, index: Any) -> Any:
        if not isinstance(index, int) or not 0 <= index < len(self.document.get(kind, ())):
            raise ValueError(f"its {kind} have no item {index}")
        return self.document[kind][index]

    def view(self, index: Any) -> memoryview:
        view = self.item("bufferViews", index)
        if view["buffer"] != 0 or "uri" in self.item("buffers", 0):
            raise PackError("its data is behind a URI, and gdfs follows none; export as glTF Binary (.glb)")
        start, size = view.get("byteOffset", 0), view["byteLength"]
        if not 0 <= start <= start + size <= len(self._binary):
            raise ValueError(f"buffer view {index} lies outside its buffer")
        return self._binary[start : start + size]

    def floats(self, index: Any, *widths: int) -> NDArray[np.float64]:
        rows = self._rows(index, widths)
        if self.item("accessors", index).get("normalized") and rows.dtype.kind != "f":
            return np.asarray(np.maximum(rows / np.iinfo(rows.dtype).max, -1))
        return rows.astype(np.float64)

    def indices(self, index: Any, width: int, limit: int) -> NDArray[np.int64]:
        rows = self._rows(index, (width,))
        if rows.dtype.kind == "f" or rows.min(initial=0) < 0 or (rows >= limit).any():
            raise ValueError(f"accessor {index} must hold whole numbers below {limit}")
        return rows.astype(np.int64)

    def _rows(self, index: Any, widths: tuple[int, ...]) -> NDArray[Any]:
        accessor = self.item("accessors", index)
        count, width, component = accessor["count"], glb.WIDTHS[accessor["type"]], accessor["componentType"]
        if width not in widths or not isinstance(count, int) or count < 0:
            raise ValueError(f"accessor {index} has the wrong type or count")
        self._numbers += count * width
        if self._numbers > MAX_NUMBERS:
            raise PackError(f"its meshes hold more numbers than the limit of {MAX_NUMBERS:,}")
        if "bufferView" in accessor:
            rows = self._stored(accessor, count, width, component)
        else:
            rows = np.zeros((count, width), glb.COMPONENTS[component])
        if sparse := accessor.get("sparse"):
            if sparse["count"] > count:
                raise ValueError(f"accessor {index} replaces more rows than it has")
            places = self._stored(sparse["indices"], sparse["count"], 1, sparse["indices"]["componentType"])
            rows[places[:, 0]] = self._stored(sparse["values"], sparse["count"], width, component)
        return rows

    def _stored(self, where: Any, count: int, width: int, component: int) -> NDArray[Any]:
        kind = np.dtype(glb.COMPONENTS[component])
        data, start, size = self.view(where["bufferView"]), where.get("byteOffset", 0), width * kind.itemsize
        stride = self.item("bufferViews", where["bufferView"]).get("byteStride") or size
        if start < 0 or stride < size or start + (count - 1) * stride + size > len(data):
            raise ValueError(f"an accessor does not fit in buffer view {where['bufferView']}")
        return np.ndarray((count, width), kind, data, start, (stride, kind.itemsize)).copy()


@contextmanager
def as_gltf() -> Iterator[None]:
    """Turn what goes wrong in reading a document that is not glTF into a PackError."""
    try:
        with np.errstate(all="ignore"):
            yield
    except KeyError as error:
        raise PackError(f"it is not valid glTF: {error} is missing or unknown") from None
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise PackError(f"it is not valid glTF: {error}") from None


def name_of(item: Any) -> str:
    """Return the name of a node, a mesh or the like, fit to be put in a message."""
    return "".join(filter(str.isprintable, (item.get("name") or "")[:128]))


def local_matrix(node: Any) -> Floats:
    """Return where a node is within its parent."""
    if "matrix" in node:
        return np.array(node["matrix"], np.float64).reshape(4, 4).T
    return matrix_of(Transform(**{path: node[path] for path in Transform._fields if path in node}))
