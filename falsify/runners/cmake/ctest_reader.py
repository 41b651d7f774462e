"""Results from what `ctest --verbose` prints: each test's output after its number, and then ctest's verdict on it."""

import re
import time
from collections import deque
from collections.abc import MutableMapping, Sequence
from contextlib import suppress
from pathlib import Path

from falsify.model.run import Failure, Result
from falsify.model.words import code
from falsify.runners.cmake.ctest import CTest, Invocation, results_file
from falsify.runners.cmake.xml_reports import XmlReader
from falsify.runners.command.ending import blame_running_test
from falsify.runners.command.messages import last_lines
from falsify.runners.results.base import MOST_LINES, MOST_TESTS, LineReader, Report
from falsify.runners.results.phases import phase_of

_START = re.compile(r" +Start +(\d+): ")
_OUTPUT = re.compile(r"\d+: ?(.*)")
_VERDICT = re.compile(r" *\d+/\d+ Test +#(\d+): (.*?)(?: +[\d.]+ sec)?$")
_LAST_HEADING = "Test timeout computed to be: "
_COMPLAINT = re.compile(r"ERROR|FAIL|Failure|Assertion|\[fail\]")


class _Process:
    """One of ctest's tests as it runs."""

    def __init__(self, invocation: Invocation, results: Path, statements: bool) -> None:
        self.test = test = invocation.test
        self._began, self._has_begun = time.monotonic(), False
        self._lines: deque[str] = deque(maxlen=MOST_LINES)
        self._complaint = ""
        is_filtered = bool(invocation.cases or test.command[1:])
        self._cases = test.kind and test.kind.reader(results, statements, test.folder, is_filtered=is_filtered)

    def read_line(self, line: str) -> None:
        if not self._has_begun:
            self._has_begun = line.startswith(_LAST_HEADING)
            return
        self._lines.append(line)
        self._complaint = self._complaint or (line if _COMPLAINT.search(line) else "")
        if isinstance(self._cases, LineReader) and self._cases.count <= MOST_TESTS:
            self._cases.read_line(line)

    def so_far(self) -> Report:
        if self._cases:
            return self._cases.report()
        return Report(running={self.test.name: self._began}, unfinished="ctest ended early")

    def conclude(self, verdict: str) -> Report:
        """`verdict` is in ctest's words, such as `Passed`, `Failed` or `Exception: SegFault`."""
        name = code(self.test.name)
        if not self.test.command and "Disabled" not in verdict:
            return Report(problem=f"the program of the test {name} is missing")
        if verdict.startswith("Subprocess killed"):  # as by the kernel, when memory runs out
            return Report(problem=f"the program of the test {name} was killed")
        if self._cases and not verdict.startswith("Not Run"):
            return self._with_cases(self._cases.report(), self._with_captured_output(verdict))
        if verdict == "Passed" or verdict.startswith("Skipped") or "Disabled" in verdict:
            result = Result("passed" if verdict == "Passed" else "skipped", seconds=time.monotonic() - self._began)
            return Report([(self.test.name, result)])
        return Report([(self.test.name, self._failed(verdict))])

    def _with_captured_output(self, verdict: str) -> str:
        """Catch2's XML reporter keeps from ctest the output that it would have searched."""
        captured = self._cases.captured if isinstance(self._cases, XmlReader) and verdict == "Passed" else ""
        for pattern in self.test.properties.get("FAIL_REGULAR_EXPRESSION", ()) if captured else ():
            with suppress(re.error):
                if re.search(pattern, captured):
                    return f"Failed  Error regular expression found in output. Regex=[{pattern}]"
        return verdict

    def _with_cases(self, report: Report, verdict: str) -> Report:
        if verdict.startswith("Skipped"):
            names = [*(name for name, _ in report.tests), *report.running] or [self.test.name]
            passed = {name: result for name, result in report.tests if result.outcome != "failed"}
            return Report([(name, passed.get(name, Result("skipped"))) for name in names])
        has_died = verdict != "Passed" and (bool(report.unfinished) or not verdict.startswith("Failed"))
        if has_died:
            blame_running_test(report, verdict, self._output)
        if any(result.outcome == "failed" for _, result in report.tests) and verdict != "Passed":
            report.is_cut_short, report.unfinished = has_died, ""
        elif has_died or report.unfinished:
            report.problem = f"{report.unfinished or 'the test program died'} ({verdict})\n{last_lines(self._output)}"
        elif verdict != "Passed" and len(report.tests) == 1:
            report.tests = [(report.tests[0][0], self._failed(verdict))]
        elif verdict != "Passed":
            report.has_stray_failure = True
        return report

    def _failed(self, verdict: str) -> Result:
        """Reports show a message's first line, so that is the first complaint in the output, or else the verdict."""
        headline = self._complaint if self._complaint and verdict.startswith("Failed") else verdict
        message = f"{headline}\n{self._output}".strip()
        phase = "setup" if verdict.startswith("Not Run") else phase_of(self._output) or "call"  # its fixture failed
        failure = Failure(phase, message=message, detail=f"{self._output}\nctest: {verdict}".strip())
        return Result("failed", failures=(failure,), seconds=time.monotonic() - self._began)

    @property
    def _output(self) -> str:
        return "\n".join(self._lines)


class CTestReader(LineReader):
    source = "by ctest"

    def __init__(
        self, invocations: Sequence[Invocation], folder: Path, statements: bool, reported: MutableMapping[str, set[str]]
    ) -> None:
        """`reported` has the cases for which each test has given a result. They are not given again, and it grows."""
        super().__init__()
        self.tells_order = False
        self._invocations, self._folder, self._statements = invocations, folder, statements
        self._reported, self._earlier = reported, {test: set(cases) for test, cases in reported.items()}
        self._ended = Report()
        self._left = len(invocations)
        self._running: _Process | None = None
        self.cut_short: list[CTest] = []
        """The tests in which a case ended the program."""

    def read_line(self, line: str) -> None:
        if self._running and (output := _OUTPUT.match(line)):
            self._running.read_line(output[1])
        elif (start := _START.match(line)) and not self._running:
            number = int(start[1])
            self._running = _Process(
                self._invocations[number - 1], results_file(self._folder, number), self._statements
            )
        elif self._running and (end := _VERDICT.match(line)):
            verdict = end[2].removeprefix(self._running.test.name).lstrip(" .").replace("***", " ").strip()
            self._take(self._running.test, self._running.conclude(verdict))
            self._running = None

    def _take(self, test: CTest, report: Report) -> None:
        report.drop(self._earlier.get(test.name, ()))
        self._reported[test.name].update(name for name, _ in report.tests)
        self._ended.extend(report)
        self._left -= 1
        if report.is_cut_short and test not in self.cut_short:
            self.cut_short.append(test)

    def report(self) -> Report:
        report = self.new_report()
        report.extend(self._ended)
        if self._running:
            report.extend(self._running.so_far())
        has_stopped = bool(self.status) and not self._running  # at the first failure, as it was asked to
        if self._left > bool(self._running) and not (has_stopped and (report.tests or report.problem)):
            report.unfinished = report.unfinished or "ctest ended early"
        report.is_sealed, report.is_cut_short = not report.unfinished, bool(self.cut_short)
        return report
