"""Where data lies: a path, a glob, or an address such as s3://bucket/folder/."""

import os
import re
from typing import Any, TypeAlias, TypeGuard

Location: TypeAlias = str | os.PathLike[str]

S3 = "s3://"
FILE = "file://"
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


def is_location(data: Any) -> TypeGuard[Location]:
    return isinstance(data, str | os.PathLike)


def is_uri(data: Any) -> TypeGuard[str]:
    return isinstance(data, str) and _SCHEME.match(data) is not None


def is_glob(text: str) -> bool:
    return re.search(r"[*?[]", text) is not None
