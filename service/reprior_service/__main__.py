"""`python -m reprior_service`: one API process. All but the address comes from REPRIOR_* settings."""

import argparse
import gc
import sys
from typing import NoReturn

import uvicorn
from pydantic import ValidationError

from reprior.core.errors import InvalidInputError, RepriorError, describe_validation
from reprior.core.installs import importing_for
from reprior.core.logs import configure_logging
from reprior.core.settings import Settings


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m reprior_service", description="Reprior's HTTP API.")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000)
    address = parser.parse_args()
    try:
        with importing_for("The API"):
            from reprior_service.access import check_exposure
            from reprior_service.app import create_app

        settings = Settings()
        check_exposure(address.host, settings)
        configure_logging(settings)
        app = create_app(settings)
        app.state.installation.store.blobs.hold_temporary_files()
    except ValidationError as error:
        _refuse(f"A REPRIOR_* setting is wrong. {describe_validation(error.errors())}")
    except InvalidInputError as error:
        _refuse(error.message)
    except RepriorError as error:
        sys.exit(error.message)
    # Otherwise a full collection walks every imported module, and holds up requests for a tenth of a second.
    gc.freeze()
    uvicorn.run(
        app,
        host=address.host,
        port=address.port,
        ws="none",
        log_config=None,
        access_log=False,  # It would hold the client's own URL, and a key could be in that.
        timeout_graceful_shutdown=5,  # An open event stream must not hold up a shutdown.
    )


def _refuse(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    main()
