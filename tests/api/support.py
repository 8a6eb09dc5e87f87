"""Games that are opened for writing, and what their images hold."""

import gdfs
from gdfs.game import Game
from gdfs.jobs import status
from gdfs.tree.location import locate
from gdfs.tree.lookup import Tree
from tests.support import pixels_of, png_of


def writing(source, *mods, **options):
    return gdfs.open(source, mods=mods, writable=True, **options)


def revert(source, mod, path, earlier=()):
    """Gives the warnings."""
    with Game(locate(source, Tree()), [*earlier, mod], writable=True) as game, game.edit() as change:
        change.revert(tuple(path.split("/")) if path else ())
    return change.warnings


def report(source, *mods, **options):
    with Game(locate(source, Tree()), mods, **options) as game:
        return {
            key: lines for key, lines in status.report(game.snapshot).items() if lines and key != "set_aside"
        }


def image(source, *mods, **options):
    """The bytes that a build would write."""
    with Game(locate(source, Tree()), mods, **options) as game:
        game.snapshot.check()
        return game.snapshot.node.stored.read()


def inverted(png):
    pixels = pixels_of(png).copy()
    pixels[..., :3] ^= 255
    return png_of(pixels)
