"""Motions: their curves, playing them on a figure, and saving them from a .glb."""
