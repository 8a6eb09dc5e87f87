"""The formats that are pictures."""

from gdfs.formats.base import Format

FORMATS: list[type[Format]] = []
