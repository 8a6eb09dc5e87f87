"""MD and SCR, to and from glTF. Listings need `layout`, `textures` and the views, so those avoid NumPy."""
