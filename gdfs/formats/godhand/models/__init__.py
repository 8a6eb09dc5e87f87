"""MD, SCR and MOT, to and from glTF. `layout`, `textures` and `glb_views` are free of NumPy."""
