"""MkDocs hooks that add the reference to the site. Its pages are generated at each build, and are never committed."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from generator import commands, options, python_api, service, summaries
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

# Each function yields the blocks of Markdown that make up its page.
PAGES: dict[str, Callable[[], Iterator[str]]] = {
    "options": options.options_page,
    "methods": summaries.methods_page,
    "result": service.result_page,
    "routes": service.routes_page,
    "schemas": service.schemas_page,
    "python": python_api.python_page,
    "commands": commands.commands_page,
    "settings": options.settings_page,
    "codes": summaries.codes_page,
}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for name, blocks in PAGES.items():
        files.append(File.generated(config, f"reference/{name}.md", content="\n\n".join(blocks())))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Send the guide's links to the generated pages.

    In the repository those pages do not exist, so the guide links to the sections of reference.md that describe them.
    """
    return re.sub(r"\(reference\.md#(\w+)\)", r"(reference/\1.md)", markdown)
