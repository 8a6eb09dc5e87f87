"""The formats that are tables."""

from gdfs.formats.base import Format

FORMATS: list[type[Format]] = []
