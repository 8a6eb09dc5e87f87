"""Meshes, skeletons and clips, to and from glTF. Only `glb` and `sizing` are free of NumPy."""
