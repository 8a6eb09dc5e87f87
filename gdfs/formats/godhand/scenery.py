"""The view of a whole room's scenery."""

from gdfs.formats.base import Container, Views


def scenery_views(container: Container) -> Views:
    return ()
