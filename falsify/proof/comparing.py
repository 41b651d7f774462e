"""The rule for `compare`: an outcome counts only if it comes again in a cold process."""

from falsify.model.run import Run
from falsify.proof.evidence import Evidence, MissingRun, Request, need

WHOLE_SUITE = Request("baseline", "fresh")


def outcomes(run: Run) -> dict[str, str]:
    """Each test's outcome in pytest's words. A test file that does not load is an error."""
    found = dict.fromkeys(run.broken_modules, "error")
    for test, result in run.results.items():
        is_error = result.failures and all(failure.phase != "call" for failure in result.failures)
        found[test] = "error" if is_error else result.outcome
    return found


def find_flaky(tests: frozenset[str], can_select: bool, evidence: Evidence) -> Request | frozenset[str]:
    """The next run, or those of `tests` that end otherwise when run again: by themselves, and in the whole suite."""
    try:
        first = outcomes(need(evidence, WHOLE_SUITE))
        flaky = tests.intersection(first)
        for chosen in (flaky, None) if can_select else (None,):
            if flaky:
                again = outcomes(need(evidence, Request("confirm", "fresh", tests=chosen)))
                flaky = frozenset(test for test in flaky if again.get(test) != first[test])
    except MissingRun as missing:
        return missing.request
    return flaky
