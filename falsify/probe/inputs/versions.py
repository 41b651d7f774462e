"""Running calls under another version of a file, in the process in which the tests ran.

If only the body of one function differs, the loaded function gets the other code. Otherwise the project is imported
anew for each of the two versions, and they take turns in `sys.modules`.
"""

from __future__ import annotations
import __future__

import ast
import gc
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from importlib import import_module
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..channel import settings
from ..usage import inner, walk
from . import sandbox
from .source import Function, Source, lines_of

IMPORT_SECONDS = 4.0
_SMALL = 50


class Version:
    """The code as it is loaded. `swaps` has functions, each with the code that it has in this version."""

    def __init__(self, module: ModuleType, swaps: list[tuple[FunctionType, CodeType]] | None = None) -> None:
        self._swaps = [(function, function.__code__, code) for function, code in swaps or ()]
        self._state = _state_of(module)

    @contextmanager
    def active(self) -> Iterator[None]:
        self._state.restore()
        try:
            for function, _, code in self._swaps:
                function.__code__ = code
            yield
        finally:
            for function, code, _ in self._swaps:
                function.__code__ = code


class _Imported(Version):
    """The project imported anew, with `data` in the file of `module`. Other modules come as they are needed."""

    def __init__(self, module: ModuleType, data: bytes) -> None:
        self._sources = {module.__file__: data}
        self._loaded, self._own = _project_modules(), dict[str, ModuleType]()
        with self._installed():
            super().__init__(sandbox.run(lambda: import_module(module.__name__), IMPORT_SECONDS))

    @contextmanager
    def active(self) -> Iterator[None]:
        with self._installed(), super().active():
            yield

    @contextmanager
    def _installed(self) -> Iterator[None]:
        _exchange(self._loaded, self._own)
        count = len(sys.modules)
        _overrides.update(self._sources)
        try:
            yield
        finally:
            _overrides.clear()
            self._own = self._own if len(sys.modules) == count else _project_modules()
            _exchange(self._own, self._loaded)


class Versions:
    """The versions of one file. `now` is the one that is loaded, which has coverage probes."""

    def __init__(self, source: Source, functions: list[FunctionType]) -> None:
        self._source = source
        self.module = next(each for each in _project_modules().values() if each.__file__ == source.path)
        self.now = Version(self.module)
        self._functions: defaultdict[int, list[FunctionType]] = defaultdict(list)
        for function in functions:
            self._functions[id(function.__code__)].append(function)
        self._codes = {(each.__code__.co_firstlineno, each.__code__.co_name): each.__code__ for each in functions}

    def pair(self, data: bytes) -> tuple[Version, Version]:
        """The present version and this other one, loaded in the same way. It raises if that does not load."""
        lines = lines_of(data)
        with suppress(SyntaxError, LookupError, ValueError):
            if function := self._source.function_around(lines):
                old = self._codes[function.first, function.node.name]
                return self.now, Version(self.module, list(self._swaps(old, self._compile(function, lines))))
        if self.fresh is None:
            raise ImportError("the present version cannot be imported in the sandbox")
        return self.fresh, _Imported(self.module, data)

    @cached_property
    def fresh(self) -> Version | None:
        """The present version as it is before any test has run."""
        with suppress(BaseException):
            return _Imported(self.module, _read(self._source.path))
        return None

    def _compile(self, function: Function, lines: list[str]) -> CodeType:
        """The other version of a function. It raises ValueError if more than the body differs."""
        text = "\n".join(lines[function.first - 1 : function.last + len(lines) - len(self._source.lines)])
        if function.node.col_offset:  # the class matters to `super()` and to private names
            text = (f"class {function.classes[-1]}:\n" if function.classes else "if True:\n") + text
        tree: Any = ast.parse(text)
        [node] = tree.body
        [node] = node.body if function.node.col_offset else [node]
        if _header(node) != _header(function.node):
            raise ValueError("the header differs")
        flags = self._codes[function.first, node.name].co_flags & __future__.annotations.compiler_flag
        module = compile(tree, self._source.path, "exec", flags, dont_inherit=True)
        return next(code for code in walk(module)[1 + bool(function.classes) :] if code.co_name == node.name)

    def _swaps(self, old: CodeType, new: CodeType) -> Iterator[tuple[FunctionType, CodeType]]:
        """With those of the closures that exist already."""
        functions = self._functions[id(old)]
        if functions and old.co_freevars != new.co_freevars:
            raise ValueError("it closes over other names")
        yield from ((function, new) for function in functions)
        for name in dict.fromkeys(code.co_name for code in inner(old)):
            olds, news = ([code for code in inner(each) if code.co_name == name] for each in (old, new))
            for pair in zip(olds, news, strict=True) if len(olds) == len(news) else ():
                yield from self._swaps(*pair)


def live_functions(path: str) -> list[FunctionType]:
    """Call this before `gc.freeze`."""
    gc.unfreeze()
    return [
        each for each in gc.get_objects() if type(each) is FunctionType and each.__globals__.get("__file__") == path
    ]


def _header(node: Any) -> list[str]:
    parts = [node.args, *node.decorator_list, *filter(None, [node.returns])] if hasattr(node, "args") else []
    return [type(node).__name__, getattr(node, "name", ""), *map(ast.dump, parts)]


class _State:
    """What a module and its classes hold, so that no call sees what an earlier one left or cached."""

    def __init__(self, module: ModuleType) -> None:
        self._names, self._values = vars(module), vars(module).copy()
        classes = [each for each in self._values.values() if isinstance(each, type)]
        spaces = [self._values, *(vars(each) for each in classes if each.__module__ == module.__name__)]
        values = [value for space in spaces for name, value in space.items() if not name.startswith("__")]
        self._collections = [(each, each.copy()) for each in values if type(each) in (dict, defaultdict, list, set)]
        self._caches = [each for each in values if hasattr(type(each), "cache_clear")]

    def restore(self) -> None:
        self._names.update(self._values)
        for each in self._caches:
            each.cache_clear()
        for collection, saved in self._collections:
            if len(saved) < _SMALL or len(collection) != len(saved):
                collection.clear()
                (collection.extend if type(collection) is list else collection.update)(saved)


_state_of = cache(_State)
_overrides: dict[str | None, bytes] = {}
_get_code = SourceFileLoader.get_code


def install() -> None:
    """Have imports take a version's own source, and write no cache of it."""

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if loader.path in _overrides or os.path.basename(loader.path) in settings.targets:
            return _compiled(loader.path, _overrides.get(loader.path) or _read(loader.path))
        return _get_code(loader, name)

    setattr(SourceFileLoader, "get_code", get_code)  # noqa: B010


@cache
def _compiled(path: str, data: bytes) -> CodeType:
    return compile(data, path, "exec", dont_inherit=True)


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _project_modules() -> dict[str, ModuleType]:
    modules = ((name, each) for name, each in list(sys.modules.items()) if issubclass(type(each), ModuleType))
    return {
        name: each
        for name, each in modules
        if _is_source(str(object.__getattribute__(each, "__dict__").get("__file__")))
    }


def _is_source(path: str) -> bool:
    return path.startswith(settings.tree) and path.endswith(".py")


def _exchange(leaving: dict[str, ModuleType], coming: dict[str, ModuleType]) -> None:
    for name in leaving:
        sys.modules.pop(name, None)
    sys.modules.update(coming)
