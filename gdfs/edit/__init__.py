"""Stacking mods into a snapshot of the game, and changing the last mod in a transaction."""
