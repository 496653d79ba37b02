"""The manual's Python examples as written, with real models: `make test-examples`."""

import re

import pytest

from .hub_models import require_models
from .manual import PAGES, TUTORIAL, extract_code_blocks

pytestmark = pytest.mark.hub

HUB_MODEL_NAME = re.compile(r'"([\w-]+/[\w.-]+)"')
# The tutorial's example needs the wheel that the tutorial builds; test_hub_tutorial.py runs it.
PYTHON_EXAMPLES = {
    f"{page}:{number}": example
    for page in PAGES
    for number, example in enumerate(extract_code_blocks(page, "python"), start=1)
    if page != TUTORIAL
}


@pytest.mark.parametrize("example", PYTHON_EXAMPLES.values(), ids=PYTHON_EXAMPLES)
def test_python_example_runs_as_written(example):
    require_models(*HUB_MODEL_NAME.findall(example) or ["starter"])
    exec(example, {})
