"""Results from the XML reporters of doctest and Catch2, which write each case as it runs."""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import cast
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from msgspec.structs import replace

from falsify.model.run import Failure, Outcome, Result
from falsify.runners.cmake.places import placed
from falsify.runners.results.base import MOST_LINES, Reader, Report

_FIXTURE = re.compile(r"_(?:FIXTURE|METHOD)\w*\s*\(\s*(?:\w+::)*(\w+)")


class XmlReader(Reader):
    source = "by the test program"

    def __init__(self, results: Path, statements: bool, folder: str, *, is_filtered: bool) -> None:
        """`folder` is where the program runs. doctest reports as skipped each case that a filter leaves out."""
        self._results, self._statements, self._folder, self._is_filtered = results, statements, folder, is_filtered
        self.captured = ""
        """After `report`: what the cases printed, where the reporter kept that out of the program's output."""

    def report(self) -> Report:
        report = Report(unfinished="the test program ended before its report did")
        parser: XMLPullParser[Element] = XMLPullParser(["start", "end"])
        root = None
        with suppress(OSError, ParseError):
            written = self._results.stat().st_mtime
            parser.feed(self._results.read_bytes().decode(errors="replace").lstrip())
            for event, element in cast("list[tuple[str, Element]]", parser.read_events()):
                root = element if root is None else root
                if element.tag == "TestCase" and event == "start":
                    report.running = {element.get("name", ""): time.monotonic() - (time.time() - written)}
                elif element.tag == "TestCase":
                    report.running = {}
                    if not (self._is_filtered and element.get("skipped") == "true"):
                        report.add(element.get("name", ""), self._result(element, report))
                elif element is root and event == "end":
                    report.unfinished, report.is_sealed = "", True
        streams = () if root is None else (*root.iter("StdOut"), *root.iter("StdErr"))
        self.captured = "\n".join((stream.text or "").strip() for stream in streams)
        # Catch2 counts assertions only for the whole program. Reports show the sum, so the last case carries them.
        if root is not None and report.tests and (totals := root.find("OverallResults")) is not None:
            name, result = report.tests.pop()
            report.add(name, replace(result, assertions=_counts(totals)))
        return report

    def _result(self, case: Element, report: Report) -> Result:
        doctest, catch = case.find("OverallResultsAsserts"), case.find("OverallResult")
        summary = catch if doctest is None else doctest
        marks = [mark for mark in case.iter() if _is_failure(mark)][:MOST_LINES]
        # Catch2 fails a case in which one section fails, though another skips.
        if summary is None or (summary.get("skips", "0") != "0" and not (marks and summary.get("success") == "false")):
            return Result("skipped")
        verdict = summary.get("success") or summary.get("test_case_success")  # before doctest 2.4.7 there is none
        has_passed = verdict == "true" if verdict else not marks or case.get("may_fail") == "true"
        outcome: Outcome = "failed" if not has_passed else "xfailed" if marks else "passed"
        failures = () if has_passed else tuple(self._failure(mark, case, report) for mark in marks)
        if not has_passed and not failures:
            failures = (Failure(message="The case was meant to fail and did not, or it overran its time limit."),)
        seconds = float(summary.get("duration") or summary.get("durationInSeconds") or 0)
        return Result(outcome, "", failures, seconds=seconds, assertions=None if doctest is None else _counts(doctest))

    def _failure(self, mark: Element, case: Element, report: Report) -> Failure:
        said = [
            text.strip() for child in mark.iter() if child.tag not in ("Original", "Expanded") if (text := child.text)
        ]
        if original := mark.findtext("Original", "").strip():
            expanded = mark.findtext("Expanded", "").strip()
            values = f" with {expanded}" if expanded and expanded != original else ""
            is_thrown = original.startswith("{Unknown expression")
            said.insert(0, "" if is_thrown else f"{mark.get('type')}( {original} ){values}")
        message = "\n".join(filter(None, said))
        file, line = mark.get("filename", ""), int(mark.get("line", 0))
        failure = Failure(message=message, detail=f"{file}:{line}: {message}" if file else message)
        fixtures = self._fixtures(case)
        # For an exception or a signal, the place is only that of the last assertion before it.
        is_placed = mark.tag in ("Expression", "Message", "Failure") and "{Unknown expression" not in original
        found = placed(failure, Path(self._folder, file), line, fixtures, self._statements) if is_placed else None
        report.hides_phases |= found is None and bool(fixtures)
        return found or failure

    def _fixtures(self, case: Element) -> set[str]:
        """The class that the case's first line names as its fixture."""
        with suppress(OSError):
            lines = Path(self._folder, case.get("filename", "")).read_text(errors="replace").splitlines()
            return set(_FIXTURE.findall("".join(lines[int(case.get("line", 0)) - 1 :][:1])))
        return set()


def _is_failure(element: Element) -> bool:
    """Whether an element of a case is one that fails it. An exception in an assertion is part of that."""
    if element.tag == "Expression":
        return element.get("success") == "false" and not re.match(r"WARN|CHECK_NOFAIL", element.get("type", ""))
    if element.tag == "Message":
        return "ERROR" in element.get("type", "")
    return element.tag in ("Failure", "FatalErrorCondition") or (element.tag == "Exception" and bool(element.attrib))


def _counts(element: Element) -> tuple[int, int]:
    failed = int(element.get("failures", 0))
    return int(element.get("successes", 0)) + failed, failed
