"""Giving loaded functions their mutated code, where that cannot be told from importing the mutated file.

That holds if the only code objects that differ belong to functions that nothing has run or taken the code of, and
nothing has read the file as text. Every other function of the file is swapped too, so that line numbers are right.
"""

from __future__ import annotations

import cProfile
import gc
import inspect
import sys
import warnings
from importlib.machinery import SourceFileLoader
from types import AsyncGeneratorType, CodeType, CoroutineType, FunctionType, GeneratorType

from . import audit
from .channel import settings

_SUSPENDED = {GeneratorType: "gi_code", CoroutineType: "cr_code", AsyncGeneratorType: "ag_code"}
Plan = list[tuple[FunctionType, CodeType]]


class Unsound(Exception):
    """A swap would not behave as a fresh import does."""


class History:
    """What happens to the project's code from now until `close`."""

    def __init__(self) -> None:
        self._too_early = set(audit.modules)
        self._ran: set[int] = set()
        self._taken: set[int] = set()
        self._functions: dict[int, list[FunctionType]] = {}
        self._profile = cProfile.Profile(subcalls=False, builtins=False)

    def start(self) -> None:
        self._too_early = set(audit.modules)
        audit.recording[0] = True
        self._profile.enable()

    def close(self) -> None:
        if sys.version_info < (3, 12) and sys.getprofile() is not self._profile:  # type: ignore[comparison-overlap]
            raise Unsound("another profiler took over")
        self._profile.disable()
        audit.recording[0] = False
        self._ran = {id(entry.code) for entry in self._profile.getstats()}
        self._taken = {id(owner.__code__) for owner in audit.code_taken_from}
        files = {code.co_filename for codes in audit.modules.values() for code in codes}
        for thing in gc.get_objects():
            kind = type(thing)
            if kind is FunctionType and thing.__globals__.get("__file__") in files:
                self._functions.setdefault(id(thing.__code__), []).append(thing)
            elif kind in _SUSPENDED:
                self._ran.add(id(getattr(thing, _SUSPENDED[kind])))

    def plan(self, contents: dict[str, bytes]) -> Plan:
        """The new code for each function. Raises Unsound."""
        plan: Plan = []
        for relative, source in contents.items():
            path = f"{settings.tree}/{relative}"
            if path in audit.read_as_data or path in self._too_early:
                raise Unsound(f"{relative} has been read")
            for old in audit.modules.get(path, ()):
                _require_plain_import(old.co_filename)
                self._pair(old, _compile(source, old.co_filename), plan, is_module=True)
        return plan

    def _pair(self, old: CodeType, new: CodeType, plan: Plan, is_module: bool = False, taken: bool = False) -> None:
        taken = taken or id(old) in self._taken
        if _outline(old) == _outline(new):
            for old_inner, new_inner in zip(_inner(old), _inner(new), strict=True):
                self._pair(old_inner, new_inner, plan, taken=taken)
        elif is_module or taken or id(old) in self._ran or _interface(old) != _interface(new):
            raise Unsound(f"{old.co_name} has been used")
        plan += [(function, new) for function in self._functions.get(id(old), ())]


def apply(plan: Plan) -> None:
    for function, code in plan:
        function.__code__ = code


def _require_plain_import(filename: str) -> None:
    """Another loader may have transformed the code, as type checkers and pytest's assertion rewriter do."""
    spaces = [vars(module) for module in list(sys.modules.values()) if type(module) is type(sys)]
    loaders = [type(space.get("__loader__")) for space in spaces if space.get("__file__") == filename]
    if set(loaders) != {SourceFileLoader}:
        raise Unsound(f"{filename} was not imported plainly")


def _compile(source: bytes, filename: str) -> CodeType:
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # the project's filters decide what a warning means, on a real import
        try:
            return compile(source, filename, "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, Warning) as error:
            raise Unsound("it does not compile cleanly") from error


def _inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _outline(code: CodeType) -> CodeType:
    """The code apart from its line numbers, and from the bodies of the functions in it."""
    constants = tuple(("<code>", c.co_name) if isinstance(c, CodeType) else c for c in code.co_consts)
    return code.replace(co_consts=constants, co_firstlineno=1, co_linetable=b"")


def _interface(code: CodeType) -> tuple[object, ...]:
    """All that a decorator could have learnt of a function without calling it."""
    starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]
    docstring = [constant for constant in code.co_consts[:1] if isinstance(constant, str)]
    counts = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount)
    return code.co_name, code.co_flags, code.co_freevars, arguments, counts, docstring
