"""Meshes, skeletons and clips, to and from glTF. Only `sizing` is free of NumPy; import the rest late."""
