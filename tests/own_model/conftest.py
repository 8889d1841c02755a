from tests.cli.service import client, service  # noqa: F401
