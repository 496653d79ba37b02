"""Records to Docs and back, and the `doc._` attributes that show them."""

from .attributes import copy_spans, install_extensions, make_doc, parse_question, set_passage
from .serialization import DOC_FORMAT, get_passage, get_spans_keys, read_passage
from .spans import ANSWERS_KEY, install_retokenizer, set_spans

__all__ = [
    "ANSWERS_KEY",
    "DOC_FORMAT",
    "copy_spans",
    "get_passage",
    "get_spans_keys",
    "install_extensions",
    "install_retokenizer",
    "make_doc",
    "parse_question",
    "read_passage",
    "set_passage",
    "set_spans",
]
