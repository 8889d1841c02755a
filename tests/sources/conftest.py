from tests.service.conftest import empty_data_dir, open_api  # noqa: F401
