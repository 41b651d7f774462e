"""What a call does under one version, and where two outcomes differ."""

from __future__ import annotations

import dis
import inspect
import os
import random
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from types import FrameType
from typing import Any, NamedTuple

from . import freezing, sandbox
from .values import ATOMS, Node, apply, atom, build, describe, is_literal, is_projects
from .versions import Version

MOST_YIELDS = 40
CONFIRMATIONS = 9
_CLOCK_SHIFT = 400 * 86400 + 3 * 3600 + 433
_RAISE = dis.opmap["RAISE_VARARGS"]


class Outcome(NamedTuple):
    """`how` is `returns`, `raises`, `crashes` for an exception that no `raise` chose, or `unbuilt` for one that came
    while the arguments were made. Otherwise it is the reason for which the sandbox stopped the call.
    """

    how: str
    values: tuple[Node, ...] = ()
    """The result or the exception. Then the call's object and each of its arguments, as they are afterwards."""
    wrappers: tuple[str, ...] = ()
    """What was done to get the result: any of `await`, `collect` (an async generator), `list` and `islice`."""
    error: tuple[str, str] | None = None
    """The module and the name of the exception's class, or else of its nearest base that can be imported."""

    @property
    def is_stopped(self) -> bool:
        return not self.values


class Contrast(NamedTuple):
    """One thing that differs. `view` is an expression for it, in which `§` stands for the outcome's value `place`.

    An empty `view` is for one call returning and the other raising.
    """

    place: int
    view: str
    now: Node
    other: Node


class Hits(dict[int, None]):
    """The coverage probes that a call passes. At those that are `watched`, it notes the values of the variables."""

    watched: frozenset[int] = frozenset()

    def __init__(self) -> None:
        self.variables: list[object] = []

    def __missing__(self, slot: int) -> None:
        self[slot] = None
        if slot in self.watched and len(self.variables) < 300:
            self.variables += _values_in(sys._getframe(1))


hits = Hits()


def run(version: Version, call: Node, seed: int = 0) -> Outcome:
    hits.clear()
    random.seed(seed)
    try:
        with version.active():
            return sandbox.run(lambda: _attempt(call))
    except sandbox.Stopped as stopped:
        return Outcome(stopped.reason)
    except BaseException:  # from a method that describing a value calls
        return Outcome("effect")


def _attempt(call: Node) -> Outcome:
    callee, *arguments = call.parts
    owner, values, how = None, [], "unbuilt"
    wrappers: list[str] = []
    try:
        owner = build(callee.parts[0] if callee.kind == "attribute" else callee)
        values = [None if each.kind == "default" else build(each) for each in arguments]
        function = getattr(owner, callee.head) if callee.kind == "attribute" else owner
        how = "raises"
        result = _exhausted(apply(function, arguments, values), wrappers)
    except sandbox.Stopped:
        raise
    except BaseException as error:
        sandbox.check(error)
        is_chosen = _is_chosen(error)
        # The interpreter's own messages tell how the code is spelt.
        parts = (Node("contents", "str(§)", (describe(str(error)),)), *describe(error).parts) if is_chosen else ()
        name = next(filter(None, map(freezing.name_of, type(error).__mro__)))
        after = map(describe, [owner, *values] if how == "raises" else [])
        how = "crashes" if how == "raises" and not is_chosen else how
        return Outcome(how, (Node("state", type(error).__name__, parts), *after), tuple(wrappers), name)
    return Outcome("returns", (_with_text(result), describe(owner), *map(describe, values)), tuple(wrappers))


def _exhausted(result: Any, wrappers: list[str]) -> Any:
    """Run a coroutine or a generator, which has done nothing so far."""

    async def collect(items: Any) -> list[object]:
        return [item async for item in items]

    if inspect.iscoroutine(result) or inspect.isasyncgen(result):
        import asyncio

        wrappers.append("await" if inspect.iscoroutine(result) else "collect")
        result = asyncio.run(result if inspect.iscoroutine(result) else collect(result))
    if hasattr(type(result), "__next__") and type(result).__module__ in ("builtins", "itertools"):
        wrappers.append("list")
        result = list(islice(result, MOST_YIELDS))
        wrappers[-1] = "islice" if len(result) == MOST_YIELDS else "list"
    return result


def _with_text(value: object) -> Node:
    """An object's own `str` and `repr` may show what it keeps in private attributes."""
    node, kind = describe(value), type(value)
    for function in (str, repr) if node.kind == "state" else ():
        if is_projects(next(base for base in kind.__mro__ if f"__{function.__name__}__" in vars(base))):
            with suppress(Exception):
                node = node.having(
                    (*node.parts, Node("contents", f"{function.__name__}(§)", (describe(function(value)),)))
                )
    return node


def _is_chosen(error: BaseException) -> bool:
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    return trace is not None and trace.tb_frame.f_code.co_code[trace.tb_lasti] == _RAISE


def _values_in(frame: FrameType) -> list[object]:
    """The numbers, texts and lengths that a function works with: in its variables, and in the constants it names."""
    values: list[Any] = [*frame.f_locals.values(), *map(frame.f_globals.get, frame.f_code.co_names)]
    for owner in [each for each in values if is_projects(type(each))]:
        values += [inspect.getattr_static(owner, name, None) for name in frame.f_code.co_names]
    for value in list(values):
        if type(value) in (list, tuple, dict):
            values += [len(value), *islice(value, 12)]
        elif type(value) in (set, frozenset):
            values += sorted(islice(value, 12), key=repr)
        elif type(value).__name__ == "Pattern":
            values.append(getattr(value, "pattern", None))
    return [value for value in values if type(value) in ATOMS.values()]


def contrasts(now: Outcome, other: Outcome) -> list[Contrast]:
    if now == other or now.is_stopped or other.is_stopped or now.how == "unbuilt":
        return []
    if (now.how == "returns") != (other.how == "returns"):
        return [Contrast(0, "", now.values[0], other.values[0])]
    pairs = enumerate(zip(now.values, other.values, strict=False))
    found = [Contrast(place, *each) for place, pair in pairs for each in _differing("§", *pair)]
    if now.wrappers != other.wrappers and now.how == "returns":
        found.append(Contrast(0, "§", *(Node("opaque", " ".join(each.wrappers) or "value") for each in (now, other))))
    return found


def _differing(view: str, a: Node, b: Node) -> Iterator[tuple[str, Node, Node]]:
    """The whole and its parts, since a clock or a random value may be in some of them only."""
    if a == b:
        return
    is_alike = a.kind == b.kind and (a.kind != "state" or a.head == b.head)
    if is_literal(a) or a.kind == "repr":
        yield view, a, b
    if not is_alike and (names := (_class_of(a), _class_of(b)))[0] != names[1]:
        yield f"type({view}).__name__", atom(names[0]), atom(names[1])
    if not is_alike:
        yield from [] if is_literal(a) or a.kind == "repr" else [(view, a, b)]
    elif a.kind == "state":
        ours, theirs = ({part.head: part for part in each.parts} for each in (a, b))
        for head, part in (theirs | ours).items():
            inner = head.replace("§", view) if part.kind == "contents" else f"{view}.{head}"
            if head in ours and head in theirs:
                yield from _differing(inner, part.parts[0], theirs[head].parts[0])
            elif part.kind == "field":
                yield f"hasattr({view}, {head!r})", atom(head in ours), atom(head in theirs)
    elif len(a.parts) != len(b.parts):
        yield f"len({view})", atom(len(a.parts)), atom(len(b.parts))
    else:
        for place, (ours_, theirs_) in enumerate(zip(a.parts, b.parts, strict=True)):
            if a.kind in ("list", "tuple"):
                yield from _differing(f"{view}[{place}]", ours_, theirs_)
            elif ours_.kind == "pair" and ours_.parts[0] == theirs_.parts[0] and ours_.parts[0].kind in ATOMS:
                yield from _differing(f"{view}[{ours_.parts[0].head!r}]", ours_.parts[1], theirs_.parts[1])
            elif ours_ != theirs_ and not is_literal(a):
                yield view, a, b


def _class_of(node: Node) -> str:
    return str(node.head) if node.kind in ("state", "opaque") else "" if node.kind in ("name", "repr") else node.kind


def confirmed(now: Version, other: Version, call: Node, found: list[Contrast]) -> list[Contrast]:
    """The contrasts that come again every time: at other times, with other random numbers and at other addresses."""
    ballast: list[object] = []
    for turn in range(1, CONFIRMATIONS + 1):
        if not found:
            break
        ballast.append([(object(), [], {}, bytes(size), Hits()) for size in range(0, 512, 16)])
        with _clock_shifted(_CLOCK_SHIFT if turn == 1 else 0):
            order = (now, other) if turn % 3 else (other, now)
            outcomes = {version: run(version, call, turn) for version in order}
        again = set(contrasts(outcomes[now], outcomes[other]))
        found = [contrast for contrast in found if contrast in again]
    return found


@contextmanager
def _clock_shifted(seconds: int) -> Iterator[None]:
    """A clock that is read to the second, or to the day, would otherwise look like a constant."""
    if not seconds:
        yield
        return
    real, zone = (time.time, time.time_ns), os.environ.get("TZ")
    vars(time).update(time=lambda: real[0]() + seconds, time_ns=lambda: real[1]() + seconds * 10**9)
    os.environ["TZ"] = "ABC-23:37"
    time.tzset()
    try:
        yield
    finally:
        vars(time).update(time=real[0], time_ns=real[1])
        del os.environ["TZ"]
        os.environ.update({"TZ": zone} if zone else {})
        time.tzset()
