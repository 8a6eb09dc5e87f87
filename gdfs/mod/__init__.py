"""Mods as they are stored, and changing one in a single step."""
