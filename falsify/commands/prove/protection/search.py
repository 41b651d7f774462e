"""A bounded search for a mutant under which a test goes RED, for the tests that the change's mutants left green."""

from contextlib import suppress

from falsify import languages
from falsify.commands.prove.judging import Judge
from falsify.commands.prove.mutants import Planned, removing
from falsify.commands.prove.protection.changed_tests import ChangedTests
from falsify.commands.prove.subproject import SubProject
from falsify.commands.prove.table import Table
from falsify.engine.progress import ProgressFactory
from falsify.engine.scheduler import Scheduler

MOST_TRIED = 12
"""How many mutants one test is run under."""


def search(
    scheduler: Scheduler, sub: SubProject, tests: ChangedTests, judge: Judge, table: Table, track: ProgressFactory
) -> None:
    """Add the change's tests to the table, each with the rows that turn it RED."""
    for test in (test for test in tests.tests.values() if test.outcome == "passed"):
        for planned in [] if table.red_under(test.id) else _offers(scheduler, sub, test.id)[:MOST_TRIED]:
            test.tried += 1
            [judged] = judge.judge([planned])
            if judged.outcome == "caught" and table.redact.test(test.id) in judged.row.failed:
                table.add(judged, "search")
                break
    for test in tests.tests.values():
        test.red_under = table.red_under(test.id)
        test.finding = test.outcome == "passed" and not test.red_under and test.base != "red"
        table.tests.append(test)


def _offers(scheduler: Scheduler, sub: SubProject, test: str) -> list[Planned]:
    found = []
    for path, lines in sub.coverage.lines_of(test).items():
        with suppress(languages.Stale):
            removals = languages.removals(path, scheduler.engine.sources.read(path) or b"", lines)
            found += [removing(path, removal) for removal in removals]
    return sorted(found, key=lambda planned: planned.kind != "never-true")
