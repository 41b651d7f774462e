"""Running suggested tests for real. One is offered only if it passes now, and fails under its mutant."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec

from falsify.engine import runs
from falsify.engine.pool import Worker
from falsify.inputs.suggestions import with_tests
from falsify.model import Suite
from falsify.model.receipt import Difference
from falsify.model.run import Run
from falsify.proof import differences
from falsify.runners.base import Turn


class Suggested(NamedTuple):
    """A difference, and the mutated file under which it was found."""

    difference: Difference
    mutant: dict[str, bytes]


def checked(worker: Worker, suite: Suite, found: Sequence[Suggested], deadline: float) -> list[Difference | None]:
    """What stands of each difference. All share one process, but for the mutants that cannot be switched on in it."""
    baseline, files = (
        runs.baseline(worker, suite),
        with_tests((each.difference for each in found), worker.engine.sources),
    )
    testable = [each for each in found if each.difference.test and files.keys().isdisjoint(each.mutant)]
    tests = frozenset(each.difference.test for each in testable)
    # A suite that names single tests would leave the new ones out.
    args = (arg if arg.startswith("-") else arg.partition("::")[0] for arg in suite.args)
    job = worker.engine.job(msgspec.structs.replace(suite, args=tuple(args)), baseline)
    job = replace(job, keep_going=True, expected=tuple(baseline.collected))

    def run(only: frozenset[str], mutant: dict[str, bytes], turns: Sequence[Turn] = ()) -> Run:
        own = replace(job, only=only, contents=files | mutant, turns=tuple(turns))
        return (
            worker.run(replace(own, route=worker.routes(own, warm=False)[0]), why="the suggested tests")
            if only
            else Run()
        )

    can_switch = suite.runner == "pytest" and worker.engine.project.config.isolation != "fresh"
    turns = [(frozenset([each.difference.test]), each.mutant, False) for each in testable]
    shared = run(tests, {}, [(tests, {}, False), *turns, (tests, {}, False)] if can_switch else ())
    is_whole = len(shared.turns) == len(turns) + 2
    results: list[Difference | None] = []
    for each in found:
        test = each.difference.test
        now, broken = _outcome((shared.turns or [shared])[0], test), None
        if is_whole and each in testable and _outcome(shared.turns[-1], test) == "passed":
            broken = _outcome(shared.turns[1 + testable.index(each)], test)
        if now == "passed" and broken != "failed":
            has_time = each in testable and time.monotonic() + 2 * shared.seconds < deadline
            broken = _outcome(run(frozenset([test]), each.mutant), test) if has_time else None
        results.append(differences.after_its_test(each.difference, now, broken))
    return results


def _outcome(run: Run, test: str) -> str | None:
    return run.results[test].outcome if test in run.results else None
