"""The examples in the README and the docs."""

import re
from textwrap import dedent

from .conftest import ROOT

TUTORIAL = "docs/tutorial.md"
PAGES = [
    "README.md",
    "CHANGELOG.md",
    *sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob("docs/**/*.md")),
]
_CODE_BLOCK = re.compile(r'```(\w+)(?: title="([^"]+)")?\n(.*?) *```', flags=re.DOTALL)


def read_page(page):
    return (ROOT / page).read_text(encoding="utf-8")


def iter_code_blocks(page):
    """Each block's language, file name and code. A block that starts with "# Needs" is omitted."""
    for language, file_name, code in _CODE_BLOCK.findall(read_page(page)):
        if not code.lstrip().startswith("# Needs"):
            yield language, file_name, dedent(code)


def extract_code_blocks(page, language):
    return [
        code for block_language, _, code in iter_code_blocks(page) if block_language == language
    ]
