"""Disc images that are stored compressed."""
