"""The coverage map: which test reaches which code, and which way each condition went.

Lines count from 1. Offsets count the characters of a file's decoded text, as in `languages`, and an end is exclusive.
An answer of None means unknown. An empty set means that no test did.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from itertools import compress
from operator import or_
from typing import NamedTuple

from msgspec import Struct

Slots = tuple[int, ...]
"""A slot is the number under which a probe logs its hits. Code is reached when any of its slots is hit."""
UNPROBED = -1
"""The slot of code that may run with no probe to tell, such as a constant that the compiler works out."""
Tests = frozenset[str]


class Condition(Struct, frozen=True, array_like=True):
    """A condition or a `case` label, with the slots that are hit when it is true, and when it is false."""

    start: int
    end: int
    line: int
    true: Slots
    false: Slots
    acts_when: bool = True
    """The value on which the guard does something: false for an `assert`, a filter or the guard of a `case`."""
    is_inert: bool = False
    """Evaluating it can neither raise nor have an effect."""


class Layout(Struct, frozen=True):
    """Where a file's probes are. The text from each of `starts` up to the next has the `slots` of the same index."""

    starts: list[int] = []
    slots: list[Slots] = []
    lines: dict[int, Slots] = {}
    """The slots of each line that is not blank."""
    conditions: list[Condition] = []

    def slots_at(self, start: int, end: int) -> set[int]:
        first, last = bisect_right(self.starts, start) - 1, bisect_right(self.starts, max(start, end - 1))
        return {slot for slots in self.slots[max(first, 0) : last] for slot in slots}

    def slots_on(self, lines: Iterable[int]) -> set[int]:
        return {slot for line in lines for slot in self.lines.get(line, ())}


class FileCoverage(Struct, frozen=True):
    """What was measured of one file. Each set of tests is a bit mask over `Coverage.tests`."""

    layout: Layout = Layout()
    own: dict[int, int] = {}
    """For each slot, the tests during which it was hit."""
    inherited: dict[int, int] = {}
    """For each slot, the tests that follow a hit at import, in a shared fixture, or in a process that lived on."""
    disturbed: int = 0
    """The tests whose outcome changed with the probes in. They may reach more than they were seen to."""
    untracked: int = 0
    unknown: str = ""
    """Why nothing is known of the file, if so."""
    is_read_as_text: bool = False
    """A test was seen to read the source. This can be seen only of Python code."""
    is_only_run: bool = False
    """It is certain that the tests do nothing with the file but run it, in processes that log their hits."""


class Branch(NamedTuple):
    """The tests that saw a condition true, and those that saw it false."""

    condition: Condition
    true: Tests | None
    false: Tests | None


class Coverage(Struct, frozen=True, dict=True):
    """The map of one suite. A file that was not asked for is unknown."""

    tests: tuple[str, ...] = ()
    """The baseline's tests, in order."""
    files: dict[str, FileCoverage] = {}

    @cached_property
    def untracked(self) -> Tests:
        """Tests whose start and end were not seen, as under a custom runner. Each has every hit that may be its own."""
        return self._named(reduce(or_, (file.untracked for file in self.files.values()), 0))

    def file(self, path: str) -> FileCoverage:
        return self.files.get(path) or FileCoverage(unknown="it was not measured")

    def tests_reaching(self, path: str, lines: Iterable[int]) -> Tests | None:
        """The tests that may run any code on these lines. If there are some, at least one was seen to."""
        return self._tests(path, self.file(path).layout.slots_on(lines))

    def tests_reaching_span(self, path: str, start: int, end: int) -> Tests | None:
        """As `tests_reaching`, by offsets, which tell `return 0` from the `if` on the same line."""
        return self._tests(path, self.file(path).layout.slots_at(start, end))

    def tests_running(self, path: str, lines: Iterable[int]) -> Tests:
        """The tests that were seen to run these lines themselves, and not at import or in a shared fixture."""
        file = self.file(path)
        return self._named(_union(file.own, file.layout.slots_on(lines)))

    def ran_only_in_setup(self, path: str, lines: Iterable[int]) -> bool:
        """Whether these lines ran, and only at import or in a shared fixture."""
        lines = list(lines)
        return bool(self.tests_reaching(path, lines)) and not self.tests_running(path, lines)

    def branch_at(self, path: str, start: int, end: int) -> Branch | None:
        """The smallest condition that holds this span, or else the first that starts inside it."""
        conditions = self.file(path).layout.conditions
        around = [each for each in conditions if each.start <= start and end <= each.end]
        found = around[-1:] or [each for each in conditions if start <= each.start < end]
        return self._branch(path, found[0]) if found else None

    def lines_of(self, test: str, inherited: bool = False) -> dict[str, set[int]]:
        """The lines that a test was seen to run, by file. `inherited` adds those of imports and shared fixtures."""
        found = {
            path: {line for line, slots in self.files[path].layout.lines.items() if not hit.isdisjoint(slots)}
            for path, hit in self._slots_of(test, inherited)
        }
        return {path: lines for path, lines in found.items() if lines}

    def _slots_of(self, test: str, inherited: bool) -> Iterator[tuple[str, set[int]]]:
        bit = 1 << self._places[test] if test in self._places else 0
        for path, file in self.files.items():
            masks = [*file.own.items(), *(file.inherited.items() if inherited else ())]
            if slots := {slot for slot, mask in masks if mask & bit}:
                yield path, slots

    @cached_property
    def _places(self) -> dict[str, int]:
        return {test: place for place, test in enumerate(self.tests)}

    def _branch(self, path: str, condition: Condition) -> Branch:
        return Branch(condition, self._tests(path, set(condition.true)), self._tests(path, set(condition.false)))

    def _tests(self, path: str, slots: set[int]) -> Tests | None:
        file = self.file(path)
        seen = _union(file.own, slots) | _union(file.inherited, slots)
        if file.unknown or not slots or (not seen and (file.disturbed or UNPROBED in slots)):
            return None
        return frozenset(self.tests) if UNPROBED in slots else self._named(seen | file.disturbed)

    def _named(self, mask: int) -> Tests:
        return tests_in(mask, self.tests)


def tests_in(mask: int, tests: Iterable[str]) -> Tests:
    """Those of the tests whose bits are set. The first has the lowest bit."""
    return frozenset(compress(tests, map("1".__eq__, reversed(f"{mask:b}"))))


def _union(masks: dict[int, int], slots: Iterable[int]) -> int:
    return reduce(or_, (masks.get(slot, 0) for slot in slots), 0)
