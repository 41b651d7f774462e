"""What every reader of results gives, and the line handling that most of them share."""

import re
import time
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from falsify.model.run import Result

LONGEST_LINE = 1 << 16
MOST_LINES = 400
"""Of one failure's message."""
MOST_TESTS = 200_000
MOST_NEW_TESTS = 10_000
"""Beyond the baseline's. A mutant that prints results in an endless loop must not stall the reader."""
_MOST_CAPTURED = 64 << 20
_BUFFER = 1024  # every stdio buffer is a multiple of this
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|\x1b\(B")


@dataclass
class Report:
    """What one command, or all the commands of a run, said of the tests."""

    tests: list[tuple[str, Result]] = field(default_factory=list)
    """In the order of the run. Several may have one name."""
    turns: list["Report"] = field(default_factory=list)
    """Under `Job.turns`: those that came to an end."""
    short_names: set[tuple[str, str]] = field(default_factory=set)
    """Pairs of another name for a test, and its own. The ends of a name from each `::` need not be given."""
    functions: set[str] = field(default_factory=set)
    """Ids that stand for their cases and have no result of their own. They may be shortened like any other."""
    running: dict[str, float] = field(default_factory=dict)
    """The tests that are known to have begun and not ended, and the `time.monotonic()` at which each began."""
    problem: str = ""
    """Why these results cannot be trusted, however the run ended."""
    unfinished: str = ""
    """What the format still owes, which is a problem once the command has ended."""
    is_sealed: bool = False
    """The format itself says that nothing more is to come."""
    is_cut_short: bool = False
    """A test ended its process, so a restart may get further."""
    unbuilt: str = ""
    """What shows that some code did not compile."""
    broken_modules: dict[str, str] = field(default_factory=dict)
    """The test files or packages that did not load, and why."""
    has_stray_failure: bool = False
    """The runner failed for something outside every test, such as an unhandled rejection."""
    hides_phases: bool = False
    """A failure in set-up would have looked like one in the test's own body."""

    def add(self, test: str, result: Result) -> None:
        self.tests.append((test, result))

    def drop(self, tests: Collection[str]) -> None:
        """Forget the results of these tests, which a restart has run a second time."""
        known = set(tests)
        self.tests = [(test, result) for test, result in self.tests if test not in known]

    def extend(self, other: "Report") -> None:
        """Take in the report of the next command."""
        self.tests += other.tests
        self.turns += other.turns
        self.functions |= other.functions
        self.short_names |= other.short_names
        self.broken_modules |= other.broken_modules
        self.running, self.is_sealed = other.running, other.is_sealed
        self.problem = self.problem or other.problem
        self.unfinished = self.unfinished or other.unfinished
        self.unbuilt = self.unbuilt or other.unbuilt
        self.has_stray_failure |= other.has_stray_failure
        self.hides_phases |= other.hides_phases

    def results(self, expected: Collection[str] = ()) -> dict[str, Result]:
        """By id. Tests that share a name, here or among the `expected` ids, are `name #1`, `name #2` and so on."""
        uses, known = Counter(name for name, _ in self.tests), set(expected)
        seen: Counter[str] = Counter()
        results: dict[str, Result] = {}
        for name, result in self.tests:
            test = name
            if uses[name] > 1 or (f"{name} #1" in known and name not in known):
                while test == name or test in uses:
                    seen[name] += 1
                    test = f"{name} #{seen[name]}"
            results[test] = result
        return results

    def other_names(self, ids: Collection[str]) -> tuple[dict[str, str], dict[str, list[str]]]:
        """The aliases and the shared names, as a `Run` has them. `ids` are the keys of `results`."""
        given = defaultdict(list)
        for short, name in self.short_names:
            given[name].append(short)
        meanings: defaultdict[str, dict[str, None]] = defaultdict(dict)
        pairs = [(name, test) for (name, _), test in zip(self.tests, ids, strict=True)]
        for name, test in [*pairs, *((function, function) for function in sorted(self.functions))]:
            for whole in (test, name, *given[name]):
                parts = whole.split("::")
                for start in range(len(parts)):
                    meanings["::".join(parts[start:])][test] = None
        names = {name: list(tests) for name, tests in meanings.items() if name not in ids}
        aliases = {name: tests[0] for name, tests in names.items() if len(tests) == 1}
        return aliases, {name: tests for name, tests in names.items() if len(tests) > 1}


def name_of(test: str) -> str:
    """A test's name, without the number that tells it from others of that name."""
    return re.sub(r" #\d+$", "", test)


class Reader(ABC):
    """Reads the results of one command. `report` may be called at any time, also while the command runs."""

    source = ""
    """Where results were looked for, to finish the phrase "no test was reported"."""

    status: int | None = None
    """The command's exit status, once it has one."""

    def feed(self, data: bytes) -> None:  # noqa: B027
        """Take in more of the standard output and error. Empty data marks their end."""

    @abstractmethod
    def report(self) -> Report:
        """The results so far."""

    def next_in_line(self) -> dict[str, float]:
        """The test that a stalled run is in, by the baseline's order, and when it began. Empty if that is unsound."""
        return {}

    @property
    def is_prompt(self) -> bool:
        """Whether this output shows that results are printed one by one, and not held in a buffer."""
        return False


class Capture(Reader):
    """Keeps the whole output of a command that runs no test, such as one that lists them."""

    def __init__(self) -> None:
        self.output = bytearray()

    def feed(self, data: bytes) -> None:
        self.output += data[: max(0, _MOST_CAPTURED - len(self.output))]

    def report(self) -> Report:
        return Report()


class LineReader(Reader):
    """Reads results from the output, a line at a time."""

    def __init__(self, expected: Sequence[str] = ()) -> None:
        """`expected` has the baseline's tests in order, and is empty in a baseline."""
        self._order = list(expected)
        self._most = len(expected) + MOST_NEW_TESTS if expected else MOST_TESTS
        self.partial = b""
        self.count = 0
        """How many results have been printed."""
        self.tells_order = True
        """Whether a stalled run can be taken to be in the first test that has no result."""
        self._last_result = time.monotonic()
        self._bytes = 0
        self._has_flushed_result = False

    @abstractmethod
    def read_line(self, line: str) -> None: ...

    def feed(self, data: bytes) -> None:
        before = self.count
        self._bytes += len(data)
        *lines, partial = (self.partial + (data or b"\n")).split(b"\n")
        self.partial = partial[:LONGEST_LINE]
        for line in lines:
            if self.count > self._most:
                break
            self.read_line(plain(line[:LONGEST_LINE]))
        if before and self.count > before and not self.partial:
            self._has_flushed_result |= (self._bytes - len(data)) % _BUFFER != 0

    def tick(self, is_test: bool = True) -> float:
        """Count a result, and return the seconds since the one before."""
        self.count += is_test
        before, self._last_result = self._last_result, time.monotonic()
        return self._last_result - before

    def new_report(self) -> Report:
        return Report(problem=f"over {self._most:,} results were printed" if self.count > self._most else "")

    def next_in_line(self) -> dict[str, float]:
        seen, expected = list(self.report().results(self._order)), self._order
        missing = set(expected).difference(seen)
        ends_at_buffer = self._bytes > 0 and self._bytes % _BUFFER == 0
        if not self.tells_order or not missing or ends_at_buffer:
            return {}
        if len(missing) == 1 and len(seen) == len(expected) - 1:
            return {missing.pop(): self._last_result}
        return {expected[len(seen)]: self._last_result} if seen == expected[: len(seen)] else {}

    @property
    def is_prompt(self) -> bool:
        return self.tells_order and self._has_flushed_result


def plain(line: bytes) -> str:
    return _COLOUR.sub("", line.decode(errors="replace")).removesuffix("\r")
