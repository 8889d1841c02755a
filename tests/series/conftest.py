from tests.cli.service import service  # noqa: F401
