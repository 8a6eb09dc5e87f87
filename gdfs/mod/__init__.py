"""Mods: folders of edits, what the game looks like with them, and how they are saved and shared."""
