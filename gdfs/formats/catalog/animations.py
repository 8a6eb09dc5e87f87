"""The formats that are animations."""

from gdfs.formats.base import Format

FORMATS: list[type[Format]] = []
