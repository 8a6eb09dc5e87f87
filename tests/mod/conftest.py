from tests.fs.conftest import disc, mod

__all__ = ["disc", "mod"]
