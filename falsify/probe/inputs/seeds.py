"""Turning a recorded call into a tree. An object becomes the calls that made it, if they make an equal one again."""

from __future__ import annotations

import ast
import inspect
import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any

from . import freezing
from .recording import Call, History, Invocation
from .values import COLLECTIONS, Node, atom, build, describe, is_atom

_DEEPEST = 8
_MOST_ITEMS = 200


def tree_of(call: Call) -> Node:
    """It runs the project's code, and raises if the call cannot be made from outside."""
    function = freezing.look_up(call.module, call.name)
    name = Node("name", (call.module, call.name))
    if isinstance(function, type):
        return Node("call", call.name, (name, *_arguments(call.invocation, function.__init__)))  # type: ignore[misc]
    holder, _, method = call.name.rpartition(".")
    member = inspect.getattr_static(freezing.look_up(call.module, holder), method)
    arguments = list(_arguments(call.invocation, getattr(function, "__func__", function)))
    if not holder or isinstance(member, staticmethod):
        return Node("call", call.name, (name, *arguments))
    owner, others = arguments[0].parts[0], arguments[1:]
    if callable(function):
        return Node("call", method, (Node("attribute", method, (owner,)), *others))
    if others:  # the setter of a property
        return Node("call", method, (Node("attribute", "__setattr__", (owner,)), _word(method), *others))
    return Node("call", method, (Node("attribute", "__getattribute__", (owner,)), _word(method)))


def _word(text: str) -> Node:
    return Node("positional", "", (Node("word", text),))


@cache
def _defaults(function: Any) -> dict[str, Node]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return {}
    return {each.name: describe(each.default) for each in parameters if each.default is not each.empty}


def _arguments(invocation: Invocation, function: Any, depth: int = 0) -> Iterator[Node]:
    code, defaults = invocation.code, _defaults(function)
    values, histories = freezing.thaw(invocation.values)
    encode = partial(_encode, histories=histories, depth=depth + 1)
    names, starred, keywords = inspect.getargs(code)
    rest = values.get(starred, ())
    for place, name in enumerate(names):
        if name in values:
            is_positional = place < code.co_posonlyargcount or (name not in defaults or bool(rest))
            if is_positional and place < code.co_argcount:
                yield Node("positional", name, (encode(values[name]),))
            elif defaults.get(name) == describe(values[name]):
                yield Node("default", name, (encode(values[name]),))
            else:
                yield Node("keyword", name, (encode(values[name]),))
    yield from (Node("positional", f"*{starred}", (encode(value),)) for value in rest)
    yield from (Node("keyword", name, (encode(value),)) for name, value in values.get(keywords, {}).items())


def _encode(value: Any, histories: dict[int, History], depth: int) -> Node:
    kind: Any = type(value)
    if is_atom(value):
        return atom(value)
    if depth < _DEEPEST and kind in COLLECTIONS.values() and len(value) <= _MOST_ITEMS:
        encode = partial(_encode, histories=histories, depth=depth + 1)
        if kind is dict:
            return Node("dict", None, tuple(Node("pair", None, tuple(map(encode, item))) for item in value.items()))
        parts = list(map(encode, value))
        return Node(kind.__name__, None, tuple(parts if kind in (list, tuple) else sorted(parts, key=repr)))
    if name := freezing.name_of(value):
        return Node("name", name)
    if depth < _DEEPEST:
        described = describe(value)
        history = histories.get(id(value), ())
        for way in (lambda _: _from_history(history, depth, kind), _from_class, _from_stream, _from_repr):
            with suppress(Exception, SystemExit):
                if (node := way(value)) and describe(build(node)) == described:
                    return node
    return Node("frozen", (kind.__name__, freezing.freeze(value)))


@cache
def _from_history(history: History, depth: int, kind: Any) -> Node | None:
    """The constructor's call and then each method's. One object's histories begin alike, so they are cached."""
    if not history or not (name := freezing.name_of(kind)):
        return None
    if not (earlier := _from_history(history[:-1], depth, kind)):
        made = Node("call", name[1], (Node("name", name), *_arguments(history[0], kind.__init__, depth)))
        return Node("steps", None, (made,))
    method = history[-1].code.co_name
    arguments = tuple(_arguments(history[-1], function := getattr(kind, method), depth))
    if not (callable(function) or arguments):  # a property was read
        return earlier
    step = Node("step", *((method, arguments) if callable(function) else ("__setattr__", (_word(method), *arguments))))
    steps = Node("steps", None, (*earlier.parts, step))
    return steps if _succeeds(steps) else earlier  # the test may have expected that call to raise


def _from_class(value: object) -> Node | None:
    """An object with no constructor leaves no history. One with no methods either may be a sentinel, and is kept."""
    kind: Any = type(value)
    name, has_methods = freezing.name_of(kind), any(not member.startswith("_") for member in dir(kind))
    is_plain = kind.__init__ is object.__init__ and kind.__new__ is object.__new__
    return Node("call", name[1], (Node("name", name),)) if name and has_methods and is_plain else None


def _succeeds(node: Node) -> bool:
    with suppress(Exception, SystemExit):
        build(node)
        return True
    return False


def _from_stream(value: object) -> Node | None:
    if not isinstance(value, io.StringIO | io.BytesIO) or value.tell():
        return None
    name = type(value).__name__
    return Node("call", name, (Node("name", ("io", name)), Node("positional", "text", (atom(value.getvalue()),))))


def _from_repr(value: object) -> Node:
    """Many a `repr` is the code that makes the value, as `datetime.date(2020, 1, 31)` and `Decimal('1.5')` are."""
    home = type(value).__module__

    def convert(node: Any) -> Node:
        if isinstance(node, ast.Call):
            arguments = [Node("positional", str(place), (convert(each),)) for place, each in enumerate(node.args)]
            arguments += [Node("keyword", each.arg, (convert(each.value),)) for each in node.keywords]
            return Node("call", ast.unparse(node.func), (convert(node.func), *arguments))
        if isinstance(node, ast.Name | ast.Attribute):
            name = ast.unparse(node)
            top, _, rest = name.partition(".")
            homes = [each for each in (home, "builtins") if hasattr(sys.modules[each], top)]
            return Node("name", (top, rest) if rest and top in sys.modules else (homes[0], name))
        if isinstance(node, ast.List | ast.Tuple):
            return Node(type(node).__name__.lower(), None, tuple(map(convert, node.elts)))
        return _encode(ast.literal_eval(node), {}, 0)

    return convert(ast.parse(repr(value), mode="eval").body)
