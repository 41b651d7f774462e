"""Where probes go in Python. `probe/hits.py` is their runtime."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from typing import Any

from falsify.coverage.probes import Probes
from falsify.languages import Stale
from falsify.model.coverage import UNPROBED, Slots

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
# A probe in these would not parse, or would change the text that the program sees.
_CLOSED_FIELDS = frozenset({"annotation", "returns", "type_params"})
_CLOSED_NODES = frozenset({"JoinedStr", "TemplateStr", "TypeAlias"})
_INERT = (ast.Name, ast.Constant, ast.Is, ast.IsNot, ast.Load)


def add_probes(probes: Probes) -> int:
    """Probe a whole file. Return the slot that stands for its being loaded."""
    source, loaded = probes.source, probes.slot()
    probes.cover((0, len(source.text)), loaded)
    walker = _Walker(probes)
    walker.block(source.tree.body, (loaded,), has_docstring=True)
    # A file that starts with a def has no room for a probe there.
    probes.insert(len(source.text), f"\n\n{walker.hit(loaded)}\n")
    if not source.with_text(probes.text()).parses:
        raise Stale("it does not parse with probes in it")
    return loaded


class _Walker:
    def __init__(self, probes: Probes) -> None:
        self._probes, self._source = probes, probes.source
        self._slots: defaultdict[ast.stmt, int] = defaultdict(probes.slot)
        """The slot of each statement that has room for a probe on its first line: all but `try` and bare defs."""

    def hit(self, slot: int) -> str:
        return f"__falsify_hit__[{self._probes.numbers[slot]}]"

    def block(self, body: Sequence[Any], slots: Slots, has_docstring: bool = False) -> None:
        """Probe some statements, which cannot run unless one of `slots` is hit."""
        for place, node in enumerate(body):
            is_docstring = has_docstring and place == 0 and _is_string(node)
            if is_docstring or (isinstance(node, ast.ImportFrom) and node.module == "__future__"):
                continue
            slots = self._entry(islice(body, place, None)) or slots
            # A statement also stands for the comments after it.
            self._probes.cover((self._source.start(node), self._source.end(body[-1])), *slots)
            self._statement(node, slots)

    def _entry(self, body: Iterable[Any]) -> Slots:
        """The slot of the first probe in these statements, if none of their code can run before it."""
        for node in body:
            if hasattr(node, "handlers"):
                return self._entry(node.body)
            if not isinstance(node, _DEFINITIONS) or node.decorator_list:
                return (self._slots[node],)
            if not _is_plain_function(node):
                break
        return ()

    def _statement(self, node: Any, slots: Slots) -> None:
        own = slots[0]
        if isinstance(node, _DEFINITIONS):
            self._definition(node, slots)
        elif isinstance(node, ast.If | ast.While):
            true, false = self._condition(node.test, own)
            self.block(node.body, true)
            self.block(node.orelse, false)
        elif isinstance(node, ast.For | ast.AsyncFor):
            self._expression(node.iter, own)
            self.block(node.body, slots)
            self.block(node.orelse, slots)
        elif isinstance(node, ast.With | ast.AsyncWith):
            for place, item in enumerate(node.items):
                self._expression(item.context_expr, None if place else own)
            self.block(node.body, slots)
        elif isinstance(node, ast.Match):
            self._expression(node.subject, own)
            self._cases(node.cases, slots)
        elif hasattr(node, "handlers"):
            for body in (node.body, *(handler.body for handler in node.handlers), node.orelse, node.finalbody):
                self.block(body, slots)
        else:
            self._probes.insert(self._source.start(node), f"{self.hit(own)}; ")
            if isinstance(node, ast.Assert):
                self._condition(node.test, acts_when=False)
            else:
                self._inside(node)

    def _definition(self, node: Any, slots: Slots) -> None:
        """The header runs when the def does. A function's also matters to each test that calls it."""
        code = node.body[_is_string(node.body[0]) :]
        entered: Slots = ()
        if isinstance(node, _FUNCTIONS):
            entered = self._entry(code or node.body) or (UNPROBED,)
        self._probes.cover(self._source.span(node), *slots, *entered)
        if node.decorator_list:
            self._expression(node.decorator_list[0], slots[0])
        if entered and not code:
            self._probes.insert(self._source.end(node), f"; {self.hit(entered[0])}")
        self.block(node.body, entered or slots, has_docstring=True)

    def _cases(self, cases: Sequence[ast.match_case], slots: Slots) -> None:
        matched: list[Slots] = []
        for case in cases:
            matched.append((self._probes.slot(),) if case.guard else self._entry(case.body) or (UNPROBED,))
            taken = self._condition(case.guard, matched[-1][0], acts_when=False)[0] if case.guard else slots
            self.block(case.body, taken)
        last = cases[-1]
        is_exhaustive = isinstance(last.pattern, ast.MatchAs) and not last.pattern.pattern and not last.guard
        for place, case in enumerate(cases):
            later = [slot for each in matched[place + 1 :] for slot in each] + [UNPROBED] * (not is_exhaustive)
            self._probes.condition(self._source.span(case.pattern), matched[place], tuple(later))

    def _condition(self, node: ast.expr, before: int | None = None, acts_when: bool = True) -> tuple[Slots, Slots]:
        """Return the slots of its being true, and false. Its truth is asked for once, as without the probes."""
        span, true, false = self._source.span(node), self._probes.slot(), self._probes.slot()
        is_inert = isinstance(node, ast.Compare) and all(isinstance(each, _INERT) for each in [*ast.walk(node)][1:])
        self._probes.condition(span, (true,), (false,), acts_when, is_inert)
        template = f"(not {self.hit(true)} if (§) else {self.hit(false)})"
        with self._preceded(node, before), self._probes.around(span, template):
            self._expression(node)
        return (true,), (false,)

    def _preceded(self, node: ast.expr, slot: int | None) -> AbstractContextManager[None]:
        if slot is None:
            return nullcontext()
        return self._probes.around(self._source.span(node), f"({self.hit(slot)} or (§))")

    def _expression(self, node: Any, before: int | None = None) -> None:
        with self._preceded(node, before):
            if isinstance(node, ast.IfExp):
                true, false = self._condition(node.test)
                for arm, slots in ((node.body, true), (node.orelse, false)):
                    self._probes.cover(self._source.span(arm), *slots)
                    self._expression(arm)
            elif isinstance(node, ast.BoolOp):
                self._expression(node.values[0])
                for operand in node.values[1:]:
                    self._deferred(operand)
            elif isinstance(node, ast.Lambda):
                self._deferred(node.body)
            elif isinstance(node, ast.comprehension):
                self._expression(node.iter)
                for condition in node.ifs:
                    self._condition(condition, acts_when=False)
            else:
                self._inside(node)

    def _deferred(self, node: ast.expr) -> None:
        """Probe an expression that need not run when the code around it does."""
        slot = self._probes.slot()
        self._probes.cover(self._source.span(node), slot)
        self._expression(node, slot)

    def _inside(self, node: ast.AST) -> None:
        if type(node).__name__ in _CLOSED_NODES:
            return
        for name, value in ast.iter_fields(node):
            for child in () if name in _CLOSED_FIELDS else value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST) and child._fields:
                    self._expression(child)


def _is_plain_function(node: Any) -> bool:
    """Whether this is a def that does nothing but bind its name."""
    if not isinstance(node, _FUNCTIONS):
        return False
    header = [node.args, *filter(None, [node.returns])]
    return not any(isinstance(each, ast.Call | ast.NamedExpr) for part in header for each in ast.walk(part))


def _is_string(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
