"""`python -m reprior_worker`. Every setting comes from the environment."""

import logging
import os

from reprior.core.errors import RepriorError
from reprior.core.installs import importing_for
from reprior.core.logs import configure_logging
from reprior.core.settings import Settings


def main() -> int:
    settings = Settings()
    configure_logging(settings)
    try:
        with importing_for("A worker"):
            from reprior_worker.lifecycle import run_worker

        return run_worker(settings)
    except RepriorError as error:
        logging.getLogger("reprior_worker").error(error.message, extra={"code": error.code})
        return 1


if __name__ == "__main__":
    # A normal exit would wait for Celery's threads while the broker is away, and they hold nothing that matters.
    os._exit(main())
