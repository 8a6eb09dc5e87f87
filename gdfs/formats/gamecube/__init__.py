"""Formats that many GameCube games share. Big-endian throughout."""
