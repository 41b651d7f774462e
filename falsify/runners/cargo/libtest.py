"""Results from what `cargo test` prints, when tests run one at a time.

What a test's own children print lands between its name and its outcome, and a failed test's output is replayed later.
So a line counts only where libtest could have printed it, and each target must agree with its closing summary.
A target with `harness = false` that prints no such lines is one test, which is named after its file.
"""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from falsify.model.run import Failure, Outcome, Result
from falsify.model.words import code
from falsify.runners.cargo.ids import DOC_TEST
from falsify.runners.results.base import MOST_LINES, LineReader, Report, plain

_TARGET = re.compile(r" {5}Running (?:unittests )?(.+) \((?:.*/)?([^/]+)-[0-9a-f]{16}\)$| {3}Doc-tests (\S+)$")
_COUNT = re.compile(r"running (\d+) tests?")
_START = re.compile(r"test (.+?)(?: - should panic| - compile fail| - compile)? +\.\.\. (.*)")
_OUTCOME = re.compile(r"^ignored(?:, (.*))?$|(ok|FAILED)$")
_HEADING = re.compile(r"---- (.+) stdout ----")
_SUMMARY = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; .*")
_GAVE_UP = re.compile(r"error: (?:doc)?test failed, to rerun pass")
_PANIC = re.compile(r"^thread '.*' (?:\(\d+\) )?panicked at (?:.*:\d+:\d+:\n)?|^(?=Error: )", re.MULTILINE)
_AFTER_PANIC = re.compile(r"^(?:stack backtrace:|note: run with `RUST_BACKTRACE)", re.MULTILINE)


@dataclass
class _Test:
    name: str
    target: tuple[str, str, int]
    """Its source file, its program, and how many earlier targets had both the same."""
    began: float
    outcome: Outcome | None = None
    reason: str = ""
    seconds: float = 0.0
    is_only_compiled: bool = False
    """It is a doc-test marked `no_run`."""
    output: list[str] = field(default_factory=list)

    @property
    def ids(self) -> list[str]:
        """From the plainest to the one that is sure to be unique."""
        file, program, twins = self.target
        return [
            prefix + self.name for prefix in ("", f"{file}::", f"{program}:{file}::", f"{program}:{file}#{twins + 1}::")
        ]


class LibtestReader(LineReader):
    source = "by `cargo test`"

    def __init__(self, expected: Sequence[str] = ()) -> None:
        super().__init__(expected)
        self.tells_order = False
        self._expected = set(expected)
        self._tests: list[_Test] = []
        self._targets: Counter[tuple[str, str]] = Counter()
        self._target = ("", "", 0)
        self._target_failed = False
        self._batch: dict[str, _Test] = {}
        self._size: int | None = None
        """How many tests the open batch announced. None between batches."""
        self._open: _Test | None = None
        self._replayed: _Test | None = None
        self._listed: set[str] = set()
        self._last_end = time.monotonic()
        self._problem = ""
        self._unbuilt = ""
        self._has_aborted = False
        """A test ended its program, so the tests after it there have not run."""
        self._program: _Test | None = None
        """The running target as a single test, until it shows that it has libtest's harness."""
        self._has_failed_program = False
        self.targets: dict[str, tuple[str, str]] = {}
        """After `report`: each test's target, as its source file and its crate."""

    def read_line(self, line: str) -> None:
        is_replay = self._size is not None and self._open is None and len(self._batch) >= self._size
        if is_replay:
            self._read_replay(line)
        elif (target := _TARGET.search(line)) or _GAVE_UP.search(line):
            if not target and self._size is not None and not self._open and (start := _START.fullmatch(line)):
                self._begin(start[1])
                line = start[2]
            self._leave_target(line, target)
        elif self._size is None:
            if count := _COUNT.fullmatch(line):
                self._size, self._batch, self._listed, self._last_end = int(count[1]), {}, set(), time.monotonic()
                self._program = None
            elif line.startswith("error: could not compile") and not self._tests:
                self._unbuilt = "the build failed"
            elif self._program:
                self._program.output.append(line)
                del self._program.output[:-MOST_LINES]
            elif (
                self._has_aborted or self._has_failed_program
            ) and "(signal: 9, SIGKILL" in line:  # as by the kernel, when memory runs out
                self._problem = f"the test program for {code(self._target[0])} was killed"
        elif self._open:
            self._read_outcome(self._open, line)
        elif start := _START.fullmatch(line):
            test = self._begin(start[1])
            test.is_only_compiled = line.startswith(" - compile ...", start.end(1))
            self._read_outcome(test, start[2])

    def _begin(self, name: str) -> _Test:
        self._open = self._batch[name] = _Test(name, self._target, self._last_end)
        self._tests.append(self._open)
        return self._open

    def _leave_target(self, line: str, following: re.Match[str] | None) -> None:
        if self._program and (following or self._may_be_own_harness(self._program)):
            self._end_program(self._program, "passed" if following else "failed")
        elif self._open and not following:  # cargo says that the program failed, while a test was running
            self._abort(self._open, _GAVE_UP.split(line)[0])
        elif self._size is not None or not (following or self._target_failed):
            test = self._open or _started(line, self._target, 0)
            where = f" in {code(test.name)}" if test else ""
            self._problem = self._problem or f"the test program for {code(self._target[0])} ended early{where}"
        self._size = self._open = self._program = None
        if following:
            key = (following[1] or "doc", following[2] or following[3])
            self._target, self._target_failed = (*key, self._targets[key]), False
            self._targets[key] += 1
            self._program = _Test(following[1], self._target, time.monotonic()) if following[1] else None

    def _may_be_own_harness(self, program: _Test) -> bool:
        """Where the baseline shows that the target has libtest's harness, it has died before its first test."""
        return not self._expected or not self._expected.isdisjoint(program.ids)

    def _end_program(self, program: _Test, outcome: Outcome) -> None:
        program.outcome, program.seconds = outcome, time.monotonic() - program.began
        self._tests.append(program)
        self._has_failed_program |= outcome == "failed"
        self._program = None

    def _abort(self, test: _Test, last_words: str) -> None:
        if self._expected:  # the messages of the earlier failures were lost with the program, so those run again
            self._tests = [one for one in self._tests if one.target != test.target or one.outcome != "failed"]
        said = "\n".join([*test.output, last_words]).strip().splitlines()
        test.outcome, self._has_aborted = "failed", True
        test.output = [*said, f"The test ended its process. {''.join(said[-1:])}".strip()]

    def _read_outcome(self, test: _Test, text: str) -> None:
        if (found := _OUTCOME.search(text)) and not _START.search(text):
            test.outcome = "skipped" if not found[2] else "passed" if found[2] == "ok" else "failed"
            test.reason, test.seconds = found[1] or "", time.monotonic() - test.began
            self._open, self._last_end = None, time.monotonic()
            test.output.clear()
            self.tick()
        elif len(test.output) < MOST_LINES:
            test.output.append(text)

    def _read_replay(self, line: str) -> None:
        if (heading := _HEADING.fullmatch(line)) and heading[1] in self._batch:
            self._replayed = self._batch[heading[1]]
        elif line == "failures:":
            self._listed, self._replayed = set(), None
        elif (summary := _SUMMARY.fullmatch(line)) and self._agrees(*map(int, summary.groups())):
            for name, test in self._batch.items():
                if test.outcome != "skipped":
                    test.outcome = "failed" if name in self._listed else "passed"
            self._target_failed |= bool(self._listed)
            self._size = self._replayed = None
        elif self._replayed:
            self._replayed.output.append(line)
            del self._replayed.output[:-MOST_LINES]
        elif line.startswith("    ") and line[4:] in self._batch:
            self._listed.add(line[4:])
        elif (target := _TARGET.search(line)) or _GAVE_UP.search(line):
            self._leave_target(line, target)

    def _agrees(self, passed: int, failed: int, ignored: int) -> bool:
        skipped = sum(test.outcome == "skipped" for test in self._batch.values())
        counts = (passed + failed + ignored, failed, ignored)
        return self._replayed is None and counts == (self._size, len(self._listed), skipped)

    def report(self) -> Report:
        if self._program and (self.status or 0) >= 0 and self.status is not None:
            self._end_program(self._program, "passed")  # cargo would have said that it failed
        report = self.new_report()
        report.problem = report.problem or self._problem
        report.unbuilt, report.is_cut_short = self._unbuilt, self._has_aborted
        tests, current = list(self._tests), self._open
        if self._program and self._may_be_own_harness(self._program):
            tests.append(current := self._program)
        elif self._size is not None:
            report.unfinished = f"the results for {code(self._target[0])} stop short, or disagree with their summary"
            if current is None and (current := _started(plain(self.partial), self._target, self._last_end)):
                tests.append(current)
        names = []
        for test, name in zip(tests, self._names(tests), strict=True):
            if test is current:
                report.running[name] = test.began
            elif test.outcome == "passed" and test.is_only_compiled:
                report.add(name, Result("skipped", "It is only compiled."))
            elif test.outcome:
                failures = (_failure(test.output),) if test.outcome == "failed" else ()
                report.add(name, Result(test.outcome, test.reason, failures, seconds=test.seconds))
                if failures and failures[0].detail.endswith("Couldn't compile the test."):
                    report.unbuilt = f"the doc-test {code(name)} does not compile\n{failures[0].detail}"
            self.targets[name] = test.target[:2]
            names += [(test.ids[1], name)]
            names += [(doc[1], name)] if (doc := DOC_TEST.fullmatch(test.name)) else []
        report.short_names = set(names)
        return report

    def _names(self, tests: list[_Test]) -> list[str]:
        """The baseline's id for each test, or else its plainest id that is unique."""
        uses = Counter(name for test in tests for name in test.ids)
        names = []
        for test in tests:
            known = [name for name in reversed(test.ids) if name in self._expected]
            names.append(next(name for name in [*known, *test.ids] if uses[name] == 1 or name == test.ids[-1]))
        # A doc-test is named after its line, which moves when a mutant adds or removes lines above it.
        before, after = _by_item(self._expected), _by_item(set(names))
        moved: dict[str, str] = {}
        for item, examples in after.items():
            if len(examples) == len(before[item]):
                moved.update(zip(examples, before[item], strict=True))
        return [moved.get(name, name) for name in names]


def _started(line: str, target: tuple[str, str, int], began: float) -> _Test | None:
    start = _START.fullmatch(line)
    return _Test(start[1], target, began) if start else None


def _by_item(names: set[str]) -> defaultdict[str, list[str]]:
    """The doc-tests of each item, in the order of their lines."""
    items = defaultdict(list)
    for doc in sorted(filter(None, map(DOC_TEST.fullmatch, names)), key=lambda doc: int(doc[2])):
        items[doc[1]].append(doc[0])
    return items


def _failure(output: list[str]) -> Failure:
    """The message is that of the last panic or returned error, without what the test printed before it."""
    detail = "\n".join(output).strip()
    panics = list(_PANIC.finditer(detail))
    message = _AFTER_PANIC.split(detail[panics[-1].end() :])[0] if panics else detail.rpartition("\n")[2]
    # Reports show a message's first line, and that of `assert_eq!` says nothing alone.
    message = re.sub(r"\n  left: (.*)\n right: (.*)", r" (left: \1, right: \2)", message)
    return Failure(message=message.strip(), detail=detail)
