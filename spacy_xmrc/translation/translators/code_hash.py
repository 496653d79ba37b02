"""A hash of a user's function that changes when the function is edited."""

import hashlib
import inspect
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType

_LIBRARY_DIRECTORIES = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
_CONSTANT_TYPES = (str, bytes, int, float, type(None))


def hash_code(factory: object, function: object) -> str:
    """Covers both callables, the user's code and constants that they refer to, and their files.

    Mutable objects other than tables of strings count only through the source files, because
    they hold run-time state, such as a client or a log, which does not change a translation.
    """
    describer = _CodeDescriber(getattr(factory, "__module__", None) or "")
    return hashlib.sha256(repr(list(describer.describe((factory, function)))).encode()).hexdigest()


class _CodeDescriber:
    """Installed libraries are left out, except the package that `module_name` belongs to."""

    def __init__(self, module_name: str) -> None:
        self._package_name = module_name.partition(".")[0]
        self._visited_ids: set[int] = set()

    def describe(self, value: object) -> Iterator[object]:
        if isinstance(value, _CONSTANT_TYPES):
            yield value
        elif isinstance(value, tuple):
            for element in value:
                yield from self.describe(element)
        elif isinstance(value, frozenset):
            yield sorted(repr(list(self.describe(element))) for element in value)
        elif isinstance(value, dict):
            yield [pair for pair in value.items() if all(isinstance(part, str) for part in pair)]
        elif isinstance(value, CodeType):
            yield from self.describe((value.co_code, value.co_names, value.co_consts))
        elif isinstance(value, partial):
            yield from self.describe((value.func, value.args, tuple(value.keywords.items())))
        elif isinstance(value, MethodType):
            yield from self.describe((value.__func__, value.__self__))
        elif id(value) not in self._visited_ids:
            self._visited_ids.add(id(value))
            yield from self._describe_object(value)

    def _describe_object(self, value: object) -> Iterator[object]:
        attributes = getattr(value, "__dict__", {})
        if "__wrapped__" in attributes:  # a decorator, such as functools.cache
            yield from self.describe(attributes["__wrapped__"])
        definition = value if isinstance(value, FunctionType | ModuleType | type) else type(value)
        if self._is_library_code(definition):
            return
        with suppress(OSError, TypeError):  # code typed into a console has no file
            yield Path(inspect.getfile(definition)).read_bytes()
        if isinstance(value, FunctionType):
            yield from self.describe(_list_references(value))
            return
        parents = value.__bases__ if isinstance(value, type) else (type(value),)
        members = [
            member
            for name, member in attributes.items()
            if not name.startswith("__") or name in ("__init__", "__call__")
        ]
        yield from self.describe((*parents, *members))

    def _is_library_code(self, definition: FunctionType | ModuleType | type) -> bool:
        module = inspect.getmodule(definition)
        if module is None or module.__name__.partition(".")[0] in (self._package_name, "__main__"):
            return False
        path = getattr(module, "__file__", None)
        return path is None or any(map(Path(path).is_relative_to, _LIBRARY_DIRECTORIES))


def _list_references(function: FunctionType) -> tuple[object, ...]:
    """The function's code, default arguments, closure variables and global variables."""
    references = [
        function.__code__,
        function.__defaults__,
        *(function.__kwdefaults__ or {}).values(),
    ]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that is not assigned yet
            references.append(cell.cell_contents)
    references += [function.__globals__.get(name) for name in _list_names(function.__code__)]
    return tuple(references)


def _list_names(code: CodeType) -> list[str]:
    nested = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return [*code.co_names, *(name for inner in nested for name in _list_names(inner))]
