"""Write a file so that it is never seen half written."""

import os
from pathlib import Path


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """A crash leaves the earlier file as it was."""
    draft = Path(f"{path}.partial")
    draft.write_bytes(content)
    draft.replace(path)
