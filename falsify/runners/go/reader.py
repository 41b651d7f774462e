"""Reading the events of `go test -json`."""

import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import msgspec

from falsify.model.run import Failure, Outcome, Result
from falsify.runners.results.base import MOST_LINES, LineReader, Report

_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FRAMING = re.compile(r"=== [A-Z]+ |\s*--- (PASS|FAIL|SKIP): |exit status \d+$|FAIL\t")
_DEATH = re.compile(r"(panic|fatal error): (.*?)( \[recovered.*\])?$")
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(build|setup) failed\]")
_PLACE = re.compile(r"^\s*[\w.-]+\.go:\d+: ?", re.MULTILINE)
_TESTIFY_TRACE = re.compile(r"Error Trace:\s+(\S+\.go:\d+\s+)+Error:")


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    elapsed: float = 0.0


@dataclass
class _Test:
    began: float = field(default_factory=time.monotonic)
    outcome: Outcome | None = None
    seconds: float = 0.0
    is_paused: bool = False
    lines: list[str] = field(default_factory=list)


@dataclass
class _Package:
    """One test program."""

    tests: dict[str, _Test] = field(default_factory=dict)
    lines: list[str] = field(default_factory=list)
    """What it printed outside any test."""
    death: list[str] = field(default_factory=list)
    """The latest panic or fatal error, with its stack."""
    failed: list[str] = field(default_factory=list)
    outcome: Outcome | None = None
    has_summary: bool = False
    """The program went through all its tests, and printed PASS or FAIL."""
    was_killed: bool = False

    @property
    def was_cut_off(self) -> bool:
        return self.outcome == "failed" and not self.has_summary

    def running(self) -> list[str]:
        begun = [name for name, test in self.tests.items() if not test.outcome]
        groups = _groups_of(begun)
        return [name for name in begun if name not in groups and not self.tests[name].is_paused]


class GoReader(LineReader):
    source = "by `go test`"

    def __init__(self, module: str, home: str, done: Collection[str], is_serial: bool, keep_going: bool) -> None:
        """`module` is the import path of the folder `home`. `done` has the tests that earlier commands reported."""
        super().__init__()
        self.tells_order = False
        self._module, self._home, self._is_serial = module, home, is_serial
        self._keep_going = keep_going
        self._done = {*done, *_groups_of(done)}
        self._packages: defaultdict[str, _Package] = defaultdict(_Package)
        self._build_output: list[str] = []
        self._unbuilt: list[str] = []
        self._has_start = False

    @property
    def has_framing(self) -> bool:
        """Whether a test program ran that takes `-test.v=test2json`. That came with the `start` event, in Go 1.20."""
        return self._has_start and any(package.tests for package in self._packages.values())

    def cut_off(self) -> list[str]:
        """The folders whose programs ended in the middle of their tests."""
        return [folder for folder, package in self._packages.items() if package.was_cut_off and package.tests]

    def read_line(self, line: str) -> None:
        try:
            event = msgspec.json.decode(line, type=_Event)
        except msgspec.DecodeError:  # before Go 1.24, what the compiler says is not JSON
            event = _Event("build-output", output=line)
        output = event.output.removesuffix("\n")
        if not event.test and (found := _NOT_BUILT.match(output)):
            self._unbuilt.append(self._folder(found[1]))
        elif event.action == "build-output":
            _keep(self._build_output, output)
        elif event.package:
            self._take(self._packages[self._folder(event.package)], event, output)

    def _take(self, package: _Package, event: _Event, output: str) -> None:
        test = package.tests.setdefault(event.test, _Test()) if event.test else None
        if event.action == "output":
            if output.startswith("=== RUN"):  # the program lives, so what looked like a panic was only printed
                package.death.clear()
            if package.death or _DEATH.match(output):
                _keep(package.death, output)
            if not _FRAMING.match(output):
                _keep(test.lines if test else package.lines, output)
            package.has_summary |= not test and output in ("PASS", "FAIL")
            if test and output.lstrip().startswith(f"--- FAIL: {event.test} (") and not test.outcome:
                test.outcome = "failed"  # the event for it waits for a later line, which may never come
                package.failed.append(event.test)
            package.was_killed |= output == "signal: killed"
        elif not test:
            package.outcome = _OUTCOMES.get(event.action)
            self._has_start |= event.action == "start"
        elif event.action in _OUTCOMES:
            test.outcome, test.seconds = _OUTCOMES[event.action], event.elapsed
            package.failed += [event.test] if event.action == "fail" and event.test not in package.failed else []
            self.tick()
        elif event.action in ("pause", "cont"):
            test.is_paused, test.began = event.action == "pause", time.monotonic()

    def report(self) -> Report:
        report = self.new_report()
        errors = "\n".join(line for line in self._build_output if line.strip() and not line.startswith("#"))
        report.broken_modules = dict.fromkeys(self._unbuilt, errors)
        for folder, package in self._packages.items():
            if package.outcome is None and self.status is not None:  # test2json leaves without a word after a failure
                package.outcome = "failed" if self.status else "passed"
            results = dict(self._results(folder, package))
            report.tests += results.items()
            report.functions |= {f"{folder}::{name.partition('/')[0]}" for name in package.tests if "/" in name}
            has_failed_test = any(result.outcome == "failed" for result in results.values())
            if package.outcome is None:
                report.running |= {f"{folder}::{name}": package.tests[name].began for name in package.running()}
            elif package.was_killed:
                report.problem = f"the tests in `{folder}` were killed"
            elif package.was_cut_off and not package.tests:
                said = "\n".join(package.death or package.lines[-12:])
                if self._keep_going or folder in self._unbuilt or re.search(r"\.init[.(]", said):
                    report.broken_modules.setdefault(folder, "\n".join(said.splitlines()[:12]))
                else:  # as when `TestMain` gives up
                    report.problem = f"the test program of `{folder}` ended before its first test\n{said}"
            elif package.outcome == "failed" and not has_failed_test:
                report.has_stray_failure = True
        report.is_cut_short = bool(self.cut_off())
        if self.status and not (self._packages or self._unbuilt):
            report.unbuilt = f"`go test` cannot start the suite\n{errors}"
        # `TestMain` may still fail after the last test.
        report.unfinished = "`go test` has not ended" if self.status is None else ""
        return report

    def _results(self, folder: str, package: _Package) -> Iterator[tuple[str, Result]]:
        """A test with subtests has a result only if it failed and none of them did."""
        culprit = self._culprit(package)
        groups = _groups_of(package.tests)
        explained = _groups_of([*package.failed, culprit or ""])
        for name, test in package.tests.items():
            test_id = f"{folder}::{name}"
            if name == culprit or (test.outcome == "failed" and name not in explained):
                failure = _failure(test.lines, package.death if name == culprit else None)
                yield test_id, Result("failed", failures=(failure,), seconds=test.seconds)
            elif test.outcome and name not in groups and test_id not in self._done:
                reason = _message(test.lines) if test.outcome == "skipped" else ""
                yield test_id, Result(test.outcome, reason, seconds=test.seconds)

    def _culprit(self, package: _Package) -> str | None:
        """The test that ended the program. None if it did not end early, or if several were running at once."""
        if not package.was_cut_off:
            return None
        if package.failed and any(line.startswith("testing.tRunner.func1") for line in package.death):
            # The testing package caught the panic, and failed the test and then each group around it.
            last = package.failed[-1]
            own = (name for name in reversed(package.failed) if f"{name}/".startswith(f"{last}/"))
            return next((name for name in own if name not in _groups_of(package.failed)), last)
        running = sorted(package.running(), key=lambda name: package.tests[name].began)
        return running[-1] if len(running) == 1 or (running and self._is_serial) else None

    def _folder(self, package: str) -> str:
        inside = package.removeprefix(self._module).strip("/")
        return "/".join(part for part in (self._home, inside) if part not in (".", "")) or "."


def _groups_of(names: Collection[str]) -> set[str]:
    """The tests of which these are subtests, at any depth."""
    return {name[: slash.start()] for name in names for slash in re.finditer("/", name)}


def _keep(lines: list[str], line: str) -> None:
    if len(lines) < MOST_LINES:
        lines.append(line)


def _message(lines: list[str]) -> str:
    text = _TESTIFY_TRACE.sub("", _PLACE.sub("", "\n".join(lines)))
    text = "\n".join(filter(None, map(str.strip, text.splitlines())))
    return re.sub(r"\n(?=(expected|actual) *:)", " ", text)  # a report shows the first line


def _failure(lines: list[str], death: list[str] | None) -> Failure:
    """`death` is given for the test that ended its program."""
    if death and (found := _DEATH.match(death[0])):
        before = lines[: lines.index(death[0])] if death[0] in lines else lines
        message = f"{found[2]}\n{_message(before)}".strip()
        return Failure(kind=found[1], message=message, detail="\n".join([*before, *death[:60]]))
    usual = "The test failed with no message." if death is None else "The test ended its process."
    return Failure(message=_message(lines) or usual, detail="\n".join(lines))
