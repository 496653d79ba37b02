"""Extractive question answering for spaCy, in any language."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError
from .records import Answer, Question

if TYPE_CHECKING:
    from .data.docs import read
    from .extensions import install_extensions
    from .pipeline.api import ask, load
    from .pipeline.render import render

__all__ = [
    "Answer",
    "InputError",
    "Question",
    "ask",
    "install_extensions",
    "load",
    "read",
    "render",
]

_MODULES = {
    "ask": ".pipeline.api",
    "install_extensions": ".extensions",
    "load": ".pipeline.api",
    "read": ".data.docs",
    "render": ".pipeline.render",
}


def __getattr__(name: str) -> Any:
    # Lazy, because spaCy imports this package through its entry points on every start.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
