"""Giving loaded functions their mutated code, where that cannot be told from importing the mutated file.

That holds if the only code objects that differ belong to functions that nothing has run or taken the code of, and
nothing has read the file as text. Functions that only move are swapped too, so that line numbers are right.
"""

from __future__ import annotations

import gc
import inspect
import os
import sys
import warnings
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType

from . import audit
from .channel import settings
from .fragments import Fragments, outline
from .usage import Usage, inner, walk

_SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
_COMPILE_ERRORS = (SyntaxError, ValueError, RecursionError, Warning)
Plan = list[tuple[FunctionType, CodeType]]


class Unsound(Exception):
    """A swap would not behave as a fresh import does."""


class History:
    """What happens to the code of the files that may be mutated, from now on.

    Unless `is_strict`, any function may be swapped, though what it has done and its file's text stay as they are.
    """

    def __init__(self, is_strict: bool = True) -> None:
        self._usage = Usage() if is_strict else None
        self._modules: dict[str, list[CodeType]] = {}
        self._sources: dict[int, bytes] = {}
        self._fragments: dict[int, Fragments] = {}
        """Both by the id of a module's code."""
        self._is_strict = is_strict
        self._unused: set[int] = set()
        self._taken: set[int] = set()
        self._functions: dict[int, list[FunctionType]] = {}
        self._plain_files: set[object] = set()
        audit.on_load.append(self._watch)

    def _watch(self, path: str, code: CodeType) -> None:
        if os.path.basename(path) in settings.targets:
            for each in walk(code):
                if self._usage:
                    self._usage.watch(each)
                elif each.co_flags & inspect.CO_OPTIMIZED:
                    self._unused.add(id(each))
            self._modules.setdefault(path, []).append(code)
            with suppress(OSError):  # the import system's own read does not count as reading the file
                self._sources[id(code)] = SourceFileLoader("", path).get_data(path)

    def end_collection(self) -> None:
        """Note the functions that collection has used."""
        assert self._usage
        audit.stop_listening()
        self._unused = self._usage.unused()
        self._usage.close()
        self._taken = {id(owner.__code__) for owner in audit.code_taken_from}

    def take_stock(self) -> None:
        """Find the functions that exist now, and the generators that are under way."""
        files = {code.co_filename for codes in self._modules.values() for code in codes}
        things = gc.get_objects()
        if not set(map(id, self._modules.values())) <= set(map(id, things)):
            gc.unfreeze()  # what was loaded has been frozen since, which hides it
            things = gc.get_objects()
        self._functions = {}
        for thing in things:
            kind = type(thing)
            if kind is FunctionType and thing.__globals__.get("__file__") in files:
                self._functions.setdefault(id(thing.__code__), []).append(thing)
            elif kind in _SUSPENDED and self._is_strict:
                self._unused.discard(id(getattr(thing, _SUSPENDED[kind])))
        # Another loader may have transformed the code, as type checkers and pytest's assertion rewriter do.
        spaces = [vars(module) for module in list(sys.modules.values()) if type(module) is type(sys)]
        loaders = {(space.get("__file__"), type(space.get("__loader__"))) for space in spaces}
        self._plain_files = {file for file, _ in loaders} - {f for f, kind in loaders if kind is not SourceFileLoader}

    def plan(self, contents: dict[str, bytes]) -> Plan:
        """The new code for each function. Raises Unsound."""
        plan: Plan = []
        for relative, source in contents.items():
            path = f"{settings.tree}/{relative}"
            watched = self._modules.get(path, [])
            if self._is_strict and (path in audit.read_as_data or len(watched) != audit.loads.get(path, 0)):
                raise Unsound(f"{relative} has been read")
            for old in watched:
                if old.co_filename not in self._plain_files:
                    raise Unsound(f"{relative} was not imported plainly")
                self._pair(old, self._compile(old, source), plan)
        return plan

    def _compile(self, old: CodeType, source: bytes) -> CodeType:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # the project's filters decide what a warning means, on a real import
            with suppress(KeyError, *_COMPILE_ERRORS):
                if id(old) not in self._fragments:
                    self._fragments[id(old)] = Fragments(old, self._sources[id(old)])
                if code := self._fragments[id(old)].recompiled(source):
                    return code
            try:
                return compile(source, old.co_filename, "exec", dont_inherit=True)
            except _COMPILE_ERRORS as error:
                raise Unsound("it does not compile cleanly") from error

    def _pair(self, old: CodeType, new: CodeType, plan: Plan, taken: bool = False) -> None:
        if old is new:
            return
        taken = taken or id(old) in self._taken
        if outline(old) == outline(new):
            for old_inner, new_inner in zip(inner(old), inner(new), strict=True):
                self._pair(old_inner, new_inner, plan, taken=taken)
        elif taken or id(old) not in self._unused or _interface(old) != _interface(new):
            raise Unsound(f"{old.co_name} has been used")
        plan += [(function, new) for function in self._functions.get(id(old), ())]


def apply(plan: Plan) -> Plan:
    """Returns the plan that undoes this."""
    undo = [(function, function.__code__) for function, _ in plan]
    for function, code in plan:
        function.__code__ = code
    return undo


def _interface(code: CodeType) -> tuple[object, ...]:
    """All that a decorator could have learnt of a function without calling it."""
    starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]
    docstring = [constant for constant in code.co_consts[:1] if isinstance(constant, str)]
    counts = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount)
    return code.co_name, code.co_flags, code.co_freevars, arguments, counts, docstring
