"""Formats that many PS2 games share."""
