"""The Python API. Its public names are in the package above."""
