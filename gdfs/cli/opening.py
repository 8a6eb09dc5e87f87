"""The former name of `arguments.py`, until its last importers have moved."""

from gdfs.cli.arguments import default_mod, game_of

__all__ = ["default_mod", "game_of"]
