"""The search in one file: vary the recorded calls towards the code that differs, and compare the two versions."""

from __future__ import annotations

import ast
import math
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import zip_longest
from random import Random
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from . import outcomes, sandbox, seeds
from .outcomes import Contrast, Outcome, contrasts, hits
from .recording import Call
from .source import Source, lines_of, literals
from .values import Node, is_literal, size
from .varying import Examples, Varier, simpler
from .versions import Version, Versions

T = TypeVar("T")
MOST_SEEDS = 600
"""In one file."""
EFFORT = 1200
"""For one question, in calls of a small function. Counting these, and not seconds, gives the same answer every time."""
MOST_SHARES = 8
"""Making the recorded calls of a file again may take that effort for each question, up to this many."""
MOST_ALIKE = 4
"""Beyond the first share, a function's calls are left out once so many in a row have gone no new way."""
MORE_EFFORT = 250
"""To find a better difference than the first, and again to shrink the best."""
SECONDS = 3.0
"""Of processor time for each of those stages, in case calls are slow."""
MOST_OVERRUNS = 3


class Input(NamedTuple):
    """A call, the recorded one that it comes from, and what it does in the present version."""

    call: Node
    origin: Node
    recorded: Call
    outcome: Outcome
    slots: frozenset[int]


class Found(NamedTuple):
    input: Input
    other: Outcome
    contrast: Contrast

    @property
    def flaws(self) -> tuple[bool, ...]:
        """What makes it a poor test, the worst first."""
        _, view, now, _ = self.contrast
        return (
            self.input.recorded.is_inner,
            _has_frozen(self.input.call),
            self.input.outcome.how == "crashes",
            bool(re.search(r"[.']_(?!_name__)", view)) or _is_private(self.input.call),
            self.input.outcome.how == "returns" and (not is_literal(now) or len(repr(now)) > 1500),
        )


class _Budget:
    def __init__(self, effort: float, deadline: float = math.inf) -> None:
        self._deadline = deadline
        self.effort, self._until, self._overruns = effort, time.process_time() + SECONDS, 0

    def spend(self, outcome: Outcome) -> None:
        self.effort -= 0.5 + (sum(map(size, outcome.values)) + len(hits)) / 100 + 5 * outcome.is_stopped
        self._overruns += outcome.how == "limit"

    def __bool__(self) -> bool:
        has_time = time.process_time() < self._until and time.monotonic() < self._deadline
        return self.effort > 0 and self._overruns < MOST_OVERRUNS and has_time


class Corpus:
    """The calls that the tests make into a file, as far as they can be made again, and are worth it for `questions`."""

    def __init__(
        self, source: Source, calls: Iterable[Call], functions: list[FunctionType], questions: list[dict[str, Any]]
    ) -> None:
        self.source, self.versions = source, Versions(source, functions)
        self.literals = literals(source.tree)
        self.inputs: list[Input] = []
        self.unreached: set[frozenset[int]] = set()
        """The slots that a search has failed to reach. Another mutant of the same code would fare no better."""
        known: set[Node] = set()
        is_decisive = any(question["is_decisive"] for question in questions)
        budget = _Budget(EFFORT * (MOST_SHARES if is_decisive else min(MOST_SHARES, len(questions))))
        changed = {each.node.name for one in questions if (each := source.function_around(lines_of(one["other"])))}
        by_relevance = defaultdict[bool, list[Call]](list)
        for recorded in _in_turns(calls):
            by_relevance[recorded.invocation.code.co_name in changed].append(recorded)
        after_first_share, ways, alike = budget.effort - EFFORT, set[frozenset[int]](), Counter[str]()
        for recorded in _interleaved([by_relevance[True], by_relevance[False]])[:MOST_SEEDS]:
            if budget.effort < after_first_share and alike[recorded.name] >= MOST_ALIKE:
                continue
            budget.effort -= len(recorded.invocation.values) / 100  # a large object is slow to turn into code
            with suppress(BaseException):
                if budget and (call := sandbox.run(lambda: seeds.tree_of(recorded))) not in known:  # noqa: B023
                    known.add(call)
                    budget.spend(outcome := outcomes.run(self.versions.now, call))
                    way = frozenset(hits)
                    alike[recorded.name] = alike[recorded.name] + 1 if way in ways else 0
                    ways.add(way)
                    if outcome.how not in ("unbuilt", "limit"):
                        self.inputs.append(Input(call, call, recorded, outcome, way))


class Search:
    """Compares the present version with one other. `question` is a `falsify.inputs.asking.Question`, as a dict."""

    def __init__(self, corpus: Corpus, question: dict[str, Any], deadline: float) -> None:
        self._corpus, self._data = corpus, question["other"]
        self._now, self._other = corpus.versions.pair(self._data)
        self._random, self._is_decisive = Random(0), question["is_decisive"]
        inputs = [each for each in corpus.inputs if not (self._is_decisive and each.recorded.is_inner)]
        self._examples = Examples(each.call for each in inputs)
        self._slots, self._nearby = frozenset(question["slots"]), frozenset(question["nearby"])
        self._seeds = [each for each in inputs if each.slots & self._nearby] or inputs
        self._budget = _Budget(EFFORT, math.inf if self._is_decisive else deadline)
        self.best: Found | None = None
        self.agreed: list[Input] = []
        """The inputs that reach the code that differs, and on which the versions agree."""
        self.is_doubtful = False
        """On some input the sandbox stopped one version, and not the other."""

    def run(self) -> None:
        if self._slots in self._corpus.unreached and not self._is_decisive:
            return
        for each in self._inputs():
            self._compare(each)
            if self.best and not any(self.best.flaws):
                break
        if self.best:
            self._shrink()
        elif self._now is self._corpus.versions.now and not any(each.slots & self._slots for each in self.agreed):
            self._corpus.unreached.add(self._slots)

    def catches(self, data: bytes) -> bool:
        """Whether one of the agreed inputs tells this third version from the present one."""
        now, broken = self._corpus.versions.pair(data)
        self._budget = _Budget(EFFORT / 2)
        ways = defaultdict[frozenset[int], list[Input]](list)
        for each in self.agreed:
            ways[each.slots & self._nearby].append(each)
        for each in _interleaved(ways.values()):
            if not self._budget:
                break
            ours = each.outcome if now is self._now else self._run(now, each.call)
            theirs = self._run(broken, each.call)
            if theirs.how == "limit" or outcomes.confirmed(now, broken, each.call, contrasts(ours, theirs)):
                return True
        return False

    def _inputs(self) -> Iterator[Input]:
        """The recorded calls, then variations. One that goes a new way near the difference is varied in its turn."""
        pool = sorted(self._seeds, key=self._promise)
        ways = defaultdict[frozenset[int], list[Input]](list)
        hits.watched, hits.variables = self._nearby, []
        for each in pool:
            ways[each.slots & hits.watched].append(each)
            if self._budget.effort > EFFORT / 2 and self._budget and self._reaches(each):
                yield self._tried(each, each.call)
        varier = Varier(self._random, self._examples, self._hints(pool))
        hits.watched, nearby = frozenset(), self._nearby
        tried, seen = {each.call for each in pool}, {slot for each in pool for slot in each.slots}
        while ways and self._budget:
            reaching = [way for way in ways if way & self._slots]
            group = ways[self._random.choice(reaching if reaching and self._random.random() < 0.8 else list(ways))]
            parent = group[int(len(group) * self._random.random() ** 2)]
            if (call := varier.vary(parent.call)) in tried:
                self._budget.effort -= 0.5
                continue
            tried.add(call)
            made = self._tried(parent, call)
            is_new = made.slots & nearby not in ways or not made.slots <= seen
            if is_new and made.slots & nearby and made.outcome.how in ("returns", "raises"):
                ways[made.slots & nearby].append(made)
                seen |= made.slots
            if self._reaches(made):
                yield made

    def _promise(self, each: Input) -> tuple[int, ...]:
        return each.slots.isdisjoint(self._slots), each.recorded.is_inner, _has_frozen(each.call), size(each.call)

    def _reaches(self, each: Input) -> bool:
        return bool(each.slots & self._nearby) or self._now is not self._corpus.versions.now

    def _hints(self, pool: list[Input]) -> list[list[Any]]:
        source, lines = self._corpus.source, lines_of(self._data)
        head, tail = source.changed(lines)
        function = source.function_around(lines)
        own = literals(source.tree, range(head - 1, len(source.lines) - tail + 2))
        for line in lines[head : len(lines) - tail]:  # alone, such a line may not parse
            for word in re.findall(r"""b?"[^"]*"|b?'[^']*'|\b\d[\d_]*\.?\d*""", line):
                with suppress(ValueError, SyntaxError):
                    own.append(ast.literal_eval(word))
        passed = [node.head for each in pool[:20] for node in _leaves(each.call)]
        return [own, [*(literals(function.node) if function else ()), *hits.variables], passed, self._corpus.literals]

    def _run(self, version: Version, call: Node) -> Outcome:
        self._budget.spend(outcome := outcomes.run(version, call))
        return outcome

    def _tried(self, parent: Input, call: Node) -> Input:
        outcome = self._run(self._now, call)
        return Input(call, parent.origin, parent.recorded, outcome, frozenset(hits))

    def _compare(self, each: Input) -> None:
        if each.outcome.how == "unbuilt":
            return
        other = self._run(self._other, each.call)
        if each.outcome.is_stopped or other.is_stopped:
            self.is_doubtful |= each.outcome != other
            return
        if other.how == "unbuilt" and other.error == ("builtins", "AttributeError"):  # it has no such function
            return
        candidates = self._better(each, other)
        if found := self._confirmed(candidates):
            self._budget.effort = min(self._budget.effort, MORE_EFFORT)
            self.best = found
        elif not self.best:
            self.agreed.append(each)

    def _better(self, each: Input, other: Outcome, or_equal: bool = False) -> list[Found]:
        found = sorted((Found(each, other, one) for one in contrasts(each.outcome, other)), key=lambda one: one.flaws)
        best = self.best
        return [one for one in found if not best or one.flaws < best.flaws or (or_equal and one.flaws == best.flaws)]

    def _confirmed(self, candidates: list[Found]) -> Found | None:
        if not candidates:
            return None
        self._budget.effort -= 2
        call, found = candidates[0].input.call, [each.contrast for each in candidates]
        steady = outcomes.confirmed(self._now, self._other, call, found)
        return next((each for each in candidates if each.contrast in steady), None)

    def _shrink(self) -> None:
        self._budget, tried = _Budget(2 * MORE_EFFORT), set[Node]()
        while self.best and self._budget:
            start = self.best.input
            tried.add(start.call)
            for call in simpler(start.call, start.origin):
                if call not in tried and self._budget:
                    tried.add(call)
                    each = self._tried(start, call)
                    if found := self._confirmed(self._better(each, self._run(self._other, call), or_equal=True)):
                        self.best = found
                        break
            else:
                return


def _in_turns(calls: Iterable[Call]) -> list[Call]:
    """The first call of each function in each test, then the second, and so on."""
    groups = defaultdict[str, defaultdict[str, list[Call]]](lambda: defaultdict(list))
    for call in calls:
        groups[call.name][call.test].append(call)
    return _interleaved(_interleaved(by_test.values()) for by_test in groups.values())


def _interleaved(groups: Iterable[list[T]]) -> list[T]:
    return [item for turn in zip_longest(*groups) for item in turn if item]


def _leaves(node: Node) -> Iterator[Node]:
    yield from (leaf for part in node.parts for leaf in _leaves(part)) if node.parts else [node]


def _has_frozen(node: Node) -> bool:
    return node.kind == "frozen" or (node.kind != "default" and any(map(_has_frozen, node.parts)))


def _is_private(call: Node) -> bool:
    return any(part.startswith("_") and not part.endswith("__") for part in call.head.split("."))
