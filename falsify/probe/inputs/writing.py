"""Spelling a difference as code, with the names and the quotes that a test file uses."""

from __future__ import annotations

import builtins
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from types import ModuleType
from typing import Any, NamedTuple

from ..channel import settings
from . import freezing
from .outcomes import MOST_YIELDS, Contrast, Outcome
from .values import ATOMS, Node, atom, build, is_literal

_SYNTAX = {
    "__getattribute__": "{0}.{1}",
    "__setattr__": "{0}.{1} = {2}",
    "__getitem__": "{0}[{1}]",
    "__setitem__": "{0}[{1}] = {2}",
    "__delitem__": "del {0}[{1}]",
    "__contains__": "({1} in {0})",
    **{f"__{name}__": f"{name}({{0}})" for name in ("str", "repr", "len", "bool", "iter", "next", "int", "float")},
}
"""The special methods that are not usually called by name."""
_STATEMENTS = ("__setattr__", "__setitem__", "__delitem__")
_BRACKETS = {"list": "[§]", "tuple": "(§)", "dict": "{§}", "set": "{§}", "frozenset": "frozenset({§})"}


class Suggestion(NamedTuple):
    """A difference as text. `body` is empty if the values cannot be written as code."""

    call: str
    now: str
    mutant: str
    body: list[str]
    imports: list[str]


class Style(NamedTuple):
    """Of the test that the call came from. `names` are its module's globals."""

    names: dict[str, Any]
    quote: str = '"'
    is_unittest: bool = False


class Writer:
    """Writes one difference."""

    def __init__(self, style: Style) -> None:
        self._style = style
        self._setup: list[str] = []
        self._imports: dict[str, str] = {}
        self._variables = {"caught", "self"}
        self._is_code = True

    def suggestion(self, call: Node, now: Outcome, other: Outcome, contrast: Contrast) -> Suggestion:
        place, view, ours, theirs = contrast
        view = self._quoted(view)
        action, subject = self._action(call, now, place)
        steps, has_raised = self._setup.copy(), now.how != "returns"
        has_value = not (has_raised or place or call.parts[0].head in _STATEMENTS)
        shown = [view.replace("§", action) or action] if has_value else [action]
        shown += [view.replace("§", subject)] if place else []
        texts = [_shown(each, self._style) for each in (ours, theirs)]
        if not place and (has_raised or not view):
            texts = [_shown(each.values[0], self._style, each.how != "returns") for each in (now, other)]
        if has_raised:
            subject = subject if place else "caught.exception" if self._style.is_unittest else "caught.value"
            lines = self._raising(action, now, is_kept=bool(view) and not place)
        else:
            subject, lines = (action, []) if has_value else (subject, [action])
        if view or has_value:
            lines.append(self._check(view.replace("§", subject) or subject, ours, theirs))
        is_code = self._is_code and settings.home not in "".join([*steps, *lines])
        body = [*steps, *lines] if is_code else []
        return Suggestion("; ".join([*steps, *shown]), texts[0], texts[1], body, sorted(self._imports.values()))

    def _action(self, call: Node, outcome: Outcome, place: int) -> tuple[str, str]:
        """The call as code, and the variable that holds the outcome's value `place`."""
        callee, *arguments = call.parts
        owner = self.code(callee.parts[0] if callee.kind == "attribute" else callee)
        values = ["" if each.kind == "default" else self.code(each.parts[0]) for each in arguments]
        subject = ""
        if place == 1:
            owner = subject = self._variable(_class_name(callee.parts[0]) if callee.parts else "function", owner)
        elif place:
            values[place - 2] = subject = self._variable(arguments[place - 2].head, values[place - 2])
        action = _invocation(owner, callee.head if callee.kind == "attribute" else "__call__", arguments, values)
        for wrapper in outcome.wrappers:
            if wrapper == "collect":
                self._setup += ["async def collect(items):", "    return [item async for item in items]"]
                action = f"collect({action})"
            if wrapper == "islice":
                action = f"{self._name('itertools', 'islice')}({action}, {MOST_YIELDS})"
            action = (
                f"{self._name('asyncio', '')}.run({action})" if wrapper in ("await", "collect") else f"list({action})"
            )
        return action, subject

    def _raising(self, action: str, outcome: Outcome, is_kept: bool) -> list[str]:
        check = "self.assertRaises" if self._style.is_unittest else f"{self._name('pytest', '')}.raises"
        error = self._name(*outcome.error or ("builtins", "Exception"))
        return [f"with {check}({error}){' as caught' * is_kept}:", f"    {action}"]

    def _check(self, subject: str, ours: Node, theirs: Node) -> str:
        if ours.kind == "repr":
            subject, ours = f"repr({subject})", atom(ours.head)
        elif not is_literal(ours):
            subject, ours = (
                f"type({subject}).__name__",
                atom(ours.head if ours.kind in ("state", "opaque") else ours.kind),
            )
        elif ours.kind not in ("bool", "NoneType") and is_literal(theirs) and _are_equal(ours, theirs):
            subject, ours = f"repr({subject})", atom(repr(build(ours)))  # as 1 and 1.0 are
        is_identity, expected = ours.kind in ("bool", "NoneType"), self.code(ours)
        if self._style.is_unittest:
            return f"self.{'assertIs' if is_identity else 'assertEqual'}({subject}, {expected})"
        return f"assert {subject} {'is' if is_identity else '=='} {expected}"

    def code(self, node: Node) -> str:
        kind, head, parts = node
        if kind in ATOMS:
            return self._literal(head)
        if kind == "name":
            return self._name(*head)
        if kind == "pair":
            return ": ".join(map(self.code, parts))
        if kind in _BRACKETS:
            items = ", ".join(map(self.code, parts)) + "," * (kind == "tuple" and len(parts) == 1)
            return _BRACKETS[kind].replace("§", items) if parts or "set" not in kind else f"{kind}()"
        if kind == "call":
            return self._invoked(self.code(parts[0]), "__call__", parts[1:])
        if kind == "steps":
            owner = self._variable(_class_name(node), self.code(parts[0])) if parts[1:] else self.code(parts[0])
            for step in parts[1:]:
                self._setup.append(self._invoked(owner, step.head, step.parts))
            return owner
        if kind in ("word", "repr"):
            self._is_code &= kind == "word"
            return str(head)
        self._is_code = False
        return f"<{head[0] if kind == 'frozen' else head}>"

    def _invoked(self, owner: str, method: str, arguments: Sequence[Node]) -> str:
        values = ["" if each.kind == "default" else self.code(each.parts[0]) for each in arguments]
        return _invocation(owner, method, arguments, values)

    def _literal(self, value: object) -> str:
        text = repr(value)
        if text in ("inf", "-inf"):
            return f"float({self._literal(text)})"
        return self._quoted(text)

    def _quoted(self, text: str) -> str:
        return text.replace("'", '"') if self._style.quote == '"' and '"' not in text else text

    def _variable(self, wish: str, value: str) -> str:
        if value in self._variables:
            return value
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", wish).strip("*_").lower()
        name = name if name.isidentifier() else "value"
        while name in self._variables or name in self._style.names or name in self._imports or hasattr(builtins, name):
            name += "_"
        self._variables.add(name)
        self._setup.append(f"{name} = {value}")
        return name

    def _name(self, module: str, name: str) -> str:
        """As the test file has it already, or else with an import."""
        top, dot, rest = name.partition(".")
        if module == "builtins":
            self._is_code &= hasattr(builtins, top)
            return name
        value, names = freezing.look_up(module, top), self._style.names
        known = {key: each for key, each in names.items() if key.isidentifier() and not key.startswith("__")}
        spellings = [key for key, each in known.items() if each is value]
        spellings += [f"{key}.{top}" for key, each in known.items() if _has(each, top, value)]
        if spellings:
            return spellings[0] + dot + rest
        packages = [module.rsplit(".", depth)[0] for depth in range(module.count("."), 0, -1)]
        home = next((each for each in packages if _has(sys.modules.get(each), top, value)), module)
        if top and top not in names and self._imports.setdefault(top, f"from {home} import {top}").split()[1] == home:
            return name
        self._is_code &= names.get(home.partition(".")[0]) in (None, sys.modules[home.partition(".")[0]])
        self._imports[home] = f"import {home}"
        return f"{home}.{name}".rstrip(".")


def _invocation(owner: str, method: str, arguments: Sequence[Node], values: list[str]) -> str:
    pairs = list(zip(arguments, values, strict=True))
    passed = [value for argument, value in pairs if argument.kind == "positional"]
    for name, value in ((argument.head, value) for argument, value in pairs if argument.kind == "keyword"):
        passed.append(f"{name}={value}" if name.isidentifier() else f"**{{{name!r}: {value}}}")
    if method in _SYNTAX and _SYNTAX[method].count("{") == 1 + len(passed):
        return _SYNTAX[method].format(owner, *passed)
    return f"{owner}{'' if method == '__call__' else '.' + method}({', '.join(passed)})"


def _shown(value: Node, style: Style, is_raised: bool = False) -> str:
    if not is_raised:
        return Writer(style).code(value)
    return f"{value.head}({Writer(style).code(value.parts[0].parts[0])})" if value.parts else str(value.head)


def _class_name(node: Node) -> str:
    if node.kind == "frozen":
        return str(node.head[0])
    return _class_name(node.parts[0]) if node.kind == "steps" else str(node.head or "value").rpartition(".")[2]


def _has(module: object, name: str, value: object) -> bool:
    return type(module) is ModuleType and name in vars(module) and vars(module)[name] is value


def _are_equal(one: Node, other: Node) -> bool:
    with suppress(Exception):
        return bool(build(one) == build(other))
    return False
