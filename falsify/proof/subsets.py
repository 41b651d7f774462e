"""A run, as if some of its tests were not in the suite."""

from msgspec.structs import replace

from falsify.model.run import Result, Run


def without(run: Run, red: frozenset[str]) -> Run:
    """Leave out the tests and files in `red`. Any other broken file leaves the run unbuilt."""
    broken = {path: why for path, why in run.broken_modules.items() if path not in red}
    if broken and run.ending == "finished":
        path, why = next(iter(broken.items()))
        run = replace(run, ending="unbuilt", problem="\n".join([f"{path} does not load", *why.splitlines()[-12:]]))
    if not red:
        return run
    return replace(
        run,
        collected=[test for test in run.collected if test not in red],
        results={test: result for test, result in run.results.items() if test not in red},
        broken_modules=broken,
        exit_failed=None if run.exit_failed else run.exit_failed,  # the red tests would explain a failing status
    )


def only(baseline: Run, tests: frozenset[str]) -> Run:
    """Keep these tests of a green baseline."""
    results = {
        test: baseline.results[test] for test in baseline.collected if test in tests and test in baseline.results
    }
    return replace(baseline, collected=list(results), results=results)


def deselecting_others(baseline: Run, tests: frozenset[str]) -> Run:
    """As `only`, with the other tests in `deselected`."""
    return replace(only(baseline, tests), deselected=[test for test in baseline.results if test not in tests])


def excusing(run: Run, expected_failures: frozenset[str]) -> Run:
    """Take the failures of these tests for expected ones. A strict xfail that passes says nothing of a mutant."""
    if not (excused := expected_failures.intersection(run.failed)):
        return run
    return replace(run, results=run.results | dict.fromkeys(excused, Result("xfailed")), exit_failed=None)
