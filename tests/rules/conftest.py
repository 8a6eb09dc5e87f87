from tests.cli.conftest import cli, mod  # noqa: F401
