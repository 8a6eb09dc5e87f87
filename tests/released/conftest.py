from tests.mount.conftest import binding, log, mount  # noqa: F401
