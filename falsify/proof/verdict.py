"""What a mutant's runs show when held against its claim. The checks are in the order of the verdicts.

A `proved` from here says only that a run went as declared. `rule.decide` asks for the rest of the evidence.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from falsify.model import Claim
from falsify.model.causes import CauseCode
from falsify.model.receipt import Survival
from falsify.model.run import Failure, Run
from falsify.proof.breakage import Edited, broken
from falsify.proof.claims import FailureMatch, allowance
from falsify.proof.judgement import Judgement, judged, last_output, messages, summary
from falsify.proof.reading import not_loaded
from falsify.proof.same_failure import is_same_failure

_NO_ROOM = re.compile(r"No space left on device|Disk quota exceeded|\bENOSPC\b", re.IGNORECASE)


def judge(claim: Claim, edited: Edited, baseline: Run, runs: Sequence[Run], exact: bool = True) -> Judgement:
    """Judge runs of the whole suite, whose baseline is no obstacle. Unless `exact`, any failure will do."""
    first, *others = runs
    found = machine_trouble(claim, first) or unviable(claim, edited, [baseline], first)
    if found := found or _cut_short(claim, baseline, first, exact) or not_loaded(edited, baseline, first):
        return found
    found = _passed_on_rerun([baseline, *runs]) or _judge_failures(claim, baseline, first, exact)
    for other in others:
        if not _agree(first, other) or judge(claim, edited, baseline, [other], exact).verdict != found.verdict:
            return disagreement(runs)
    return found


def repeats(claim: Claim, baseline: Run, first: Run, again: Run, exact: bool = True, is_whole: bool = False) -> bool:
    """Whether the falsifiers failed in `again` as they did in `first`. A run of the whole suite must agree in all."""
    if machine_trouble(claim, again) or _passed_on_rerun([again]) or (is_whole and not _agree(first, again)):
        return False
    if claim.expect == "hang":
        return _is_declared_hang(claim, baseline, again) and _same_tests(first.running, first, again.running, again)
    named = FailureMatch(claim, baseline, first.failed).named
    functions = {first.ids.function_of(test) for test in named if test not in again.results}
    renamed = [test for test in again.failed if test not in first.results and first.ids.function_of(test) in functions]
    failed = [*renamed, *set(named).intersection(again.failed)]
    if again.ending != "finished" or again.exit_failed is False or not _same_tests(named, first, failed, again):
        return False
    pairs = ((first.results[test], again.results[test]) for test in failed if test in first.results)
    return all(is_same_failure(*pair) for pair in pairs) and not (exact and _wrong_reason(claim, again, failed))


def fails_alike(first: Run, again: Run) -> bool:
    """Whether the same tests failed in two finished runs, each in the same way."""
    is_same_set = again.ending == "finished" and again.failed == first.failed
    return is_same_set and all(is_same_failure(first.results[test], again.results[test]) for test in first.failed)


def fails_beyond(allowed: frozenset[str] | None, run: Run) -> Judgement | None:
    others = [test for test in run.failed if allowed is not None and test not in allowed]
    return judged("extra-failures", "unrelated-failed", tests=others) if others else None


def after_hang(claim: Claim, baseline: Run, rest: Run) -> Judgement | None:
    """What spoils a declared hang in `rest`, a run of the tests that it kept from running."""
    match = FailureMatch(claim, baseline, [*rest.failed, *rest.running])
    if rest.ending not in ("finished", "timeout") or match.undeclared or set(match.named) & set(rest.failed):
        return judged("timeout", "red-after-hang", summary=summary(rest), running=sorted(rest.running))
    return None


def unrestored(claim: Claim, baseline: Run, first: Run, control: Run) -> Judgement | None:
    """The verdict, unless `control` shows the falsifiers passing again with the mutant removed."""
    passed = {control.ids.function_of(test) for test, result in control.results.items() if result.outcome == "passed"}

    def is_restored(test: str) -> bool:
        if test not in control.results:  # a case whose id comes from the clock, or from the mutated source
            return control.ids.function_of(test) in passed
        before = baseline.results[test].outcome if test in baseline.results else "passed"
        return control.results[test].outcome in ("passed", before)

    named = [*first.running, *FailureMatch(claim, baseline, first.failed).named]
    if control.is_green and all(map(is_restored, named)) and not _passed_on_rerun([control]):
        return None
    return judged("flaky", "not-restored", messages(control), summary=summary(control))


def survivor(kind: Survival | None, leftovers: Iterable[str] = ()) -> Judgement:
    """`leftovers` are the outside files that the mutant's run read and an earlier run wrote."""
    if paths := sorted(leftovers):
        return judged("survived", "read-leftovers", "\n".join(paths[:8]))
    return judged("survived", kind or "survived")


def unresolved(problem: str, advice: str, excerpt: str = "", exact: bool = True) -> Judgement:
    """The verdict for an edit that does not fit its file. One that was generated for any test to catch is not stale."""
    return judged("stale" if exact else "unviable", "edit-does-not-fit", excerpt, problem=problem, advice=advice)


def disagreement(runs: Sequence[Run]) -> Judgement:
    excerpt = "\n".join(f"run {number}: {summary(run)}" for number, run in enumerate(runs, 1))
    return judged("flaky", "runs-disagree", excerpt, count=len(runs))


def machine_trouble(claim: Claim, run: Run) -> Judgement | None:
    """The verdict for a run that a full disk, or a write that falsify refused, may have failed."""
    if run.is_green:
        return None
    if run.refused_write:
        return judged("crashed", "write-refused", messages(run), file=run.refused_write)
    if run.disk_full:
        return judged("crashed", "disk-full", messages(run))
    texts = [run.problem, *(failure.text for test in run.failed for failure in run.results[test].failures)]
    if any(map(_NO_ROOM.search, texts)) and not _NO_ROOM.search(claim.fails_with or ""):
        return judged("crashed", "no-space-error", messages(run))
    return None


def unviable(claim: Claim, edited: Edited, unmutated: Iterable[Run], run: Run) -> Judgement | None:
    found = broken(edited, unmutated, run, claim.fails_with)
    if found is None:
        return None
    code: CauseCode = "does-not-import" if found.kind == "import" else "missing-name"
    return judged("unviable", code, file=found.file, error=f"{found.error}: {found.message}"[:200])


def _cut_short(claim: Claim, baseline: Run, run: Run, exact: bool) -> Judgement | None:
    problem, _, output = run.trouble.partition("\n")
    if run.ending == "unbuilt":
        return judged("unviable", "does-not-build", output, problem=problem)
    if run.ending in ("crashed", "memory"):
        code: CauseCode = "out-of-memory" if run.ending == "memory" else "cut-short"
        return judged("crashed", code, output, problem=problem, running=sorted(run.running))
    if run.ending == "finished" and not run.knows_its_tests and (exact or not run.failed):
        reported = set(map(run.ids.function_of, run.results))
        if unreported := [test for test in baseline.collected if run.ids.function_of(test) not in reported]:
            return judged("crashed", "results-missing", last_output(run), tests=unreported)
    if run.ending == "timeout" and not _is_declared_hang(claim, baseline, run):
        code = "not-the-declared-hang" if claim.expect == "hang" else "overran"
        return judged("timeout", code, limit=run.limit, running=sorted(run.running), failed=run.failed)
    return None


def _is_declared_hang(claim: Claim, baseline: Run, run: Run) -> bool:
    if claim.expect != "hang" or run.ending != "timeout" or not run.running:
        return False
    stuck = FailureMatch(claim, baseline, run.running)
    if stuck.silent or stuck.allowed or stuck.undeclared:
        return False
    # A test that merely had the bad luck to be running when time ran out has not hung.
    took = {test: result.seconds for test, result in baseline.results.items()}
    if any(seconds < max(2 * took.get(test, 0), run.limit / 10) for test, seconds in run.running.items()):
        return False
    failed = FailureMatch(claim, baseline, run.failed)
    return not failed.named and not failed.undeclared


def _passed_on_rerun(runs: Iterable[Run]) -> Judgement | None:
    lucky = {test for run in runs for test, result in run.results.items() if result.reran and not result.failures}
    if not lucky:
        return None
    return judged("flaky", "passed-on-rerun", tests=sorted(lucky))


def _agree(one: Run, other: Run) -> bool:
    same_ending = one.ending == other.ending and _same_tests(one.running, one, other.running, other)
    return same_ending and one.counts == other.counts and _same_tests(one.failed, one, other.failed, other)


def _same_tests(tests: Iterable[str], run: Run, others: Iterable[str], other_run: Run) -> bool:
    """Whether two runs' tests are the same. A case that only one of the runs has is known by its function."""

    def known_to(reader: Run, ids: Iterable[str]) -> Counter[str]:
        known = reader.results.keys() | reader.running.keys()
        return Counter(test if test in known else reader.ids.function_of(test) for test in ids)

    return known_to(other_run, tests) == known_to(run, others)


def _judge_failures(claim: Claim, baseline: Run, run: Run, exact: bool) -> Judgement:
    if run.ending == "timeout":
        return judged("proved", "hung-as-declared", tests=sorted(run.running), limit=run.limit)
    if claim.expect == "green":
        found = _undeclared(claim, run, run.failed) or _failing_status(run) or _vanished(baseline, run)
        return found or judged("proved", "green-as-declared", counts=str(run.counts))
    if found := _no_failure(run):
        return found
    if claim.expect == "hang":
        return judged("wrong-test", "no-hang", messages(run), tests=run.failed)
    if not exact:
        error = "".join(failure.headline for failure in run.results[run.failed[0]].failures[:1])
        return judged("proved", "caught", test=run.failed[0], error=error)
    match = FailureMatch(claim, baseline, run.failed)
    return (
        _too_few(claim, run, match)
        or _too_many(claim, run, match)
        or _undeclared(claim, run, match.undeclared)
        or _vanished(baseline, run)
        or _wrong_reason(claim, run, match.named)
        or judged("proved", "failed-as-declared", tests=match.named, counts=str(run.counts))
    )


def _no_failure(run: Run) -> Judgement | None:
    if run.failed and run.exit_failed is False:
        return judged("survived", "failure-not-counted", messages(run), tests=run.failed)
    if run.failed:
        return None
    if run.exit_failed:
        return judged("survived", "only-status-failed", last_output(run))
    return survivor(None, run.leftovers_read)


def _failing_status(run: Run) -> Judgement | None:
    if not run.exit_failed:
        return None
    return judged("extra-failures", "green-status", last_output(run))


def _too_few(claim: Claim, run: Run, match: FailureMatch) -> Judgement | None:
    if match.silent:
        return judged("wrong-test", "other-test-failed", _as_falsifiers(run), silent=match.silent, tests=run.failed)
    if isinstance(claim.failures, int) and len(match.named) < claim.failures:
        count = len(match.named)
        return judged("wrong-test", "too-few-failed", f"failures = {count}", count=count, declared=claim.failures)
    return None


def _too_many(claim: Claim, run: Run, match: FailureMatch) -> Judgement | None:
    if claim.failures is None:
        is_over = any(len(tests) > 1 for tests in match.by_entry.values())
    else:
        is_over = claim.failures != "any" and len(match.named) > claim.failures
    if not is_over:
        return None
    lines = [f"failures = {len(match.named)}"]
    lines += [_as_allowed(claim, run, match.undeclared)] if match.undeclared else []
    declared = claim.failures or "one an entry"
    return judged("extra-failures", "too-many-failed", "\n".join(lines), count=len(match.named), declared=declared)


def _undeclared(claim: Claim, run: Run, tests: list[str]) -> Judgement | None:
    if not tests:
        return None
    if claim.expect == "green":
        return judged("extra-failures", "green-failed", _as_falsifiers(run), tests=tests)
    return judged("extra-failures", "others-failed", _as_allowed(claim, run, tests), tests=tests)


def _vanished(baseline: Run, run: Run) -> Judgement | None:
    """The verdict if a test function no longer ran. Its cases may come, go or change their names."""
    ran = {run.ids.function_of(test) for test, result in run.results.items() if result.ran}
    passed = {run.ids.function_of(test) for test, result in baseline.results.items() if result.outcome == "passed"}
    if passed <= ran:
        return None
    return judged("extra-failures", "test-vanished", tests=sorted(passed - ran))


def _wrong_reason(claim: Claim, run: Run, tests: list[str]) -> Judgement | None:
    for test in tests:
        every = run.results[test].failures or (Failure(),)
        failures = [failure for failure in every if failure.phase == "call"]
        if not failures:
            return judged("wrong-reason", "failed-in-fixture", test=test, phase=every[0].phase, error=every[0].headline)
        fitting = [failure for failure in failures if (claim.fails_with or "") in failure.text]
        if not fitting:
            error, declared = failures[0].headline, claim.fails_with or ""
            return judged("wrong-reason", "other-error", test=test, error=error, declared=declared)
        if claim.fails_at and not any(_squeeze(claim.fails_at) in _squeeze(one.statement) for one in fitting):
            statement = fitting[0].statement.partition("\n")[0]
            return judged("wrong-reason", "other-statement", test=test, statement=statement, declared=claim.fails_at)
    return None


def _squeeze(text: str) -> str:
    return " ".join(text.split())


def _as_falsifiers(run: Run) -> str:
    """Lines for a spec that name the run's failures as its falsifiers."""
    entries = allowance(run.failed, run)
    line = f"falsifier = {_strings(entries) if len(entries) > 1 else _string(entries[0])}"
    return line if len(entries) == len(run.failed) else f"{line}\nfailures = {len(run.failed)}"


def _as_allowed(claim: Claim, run: Run, tests: Sequence[str]) -> str:
    return f"also_fails = {_strings([*claim.also_fails, *allowance(tests, run)])}"


def _strings(values: Sequence[str]) -> str:
    if len(values) == 1:
        return f"[{_string(values[0])}]"
    return "[\n" + "".join(f"  {_string(value)},\n" for value in values) + "]"


def _string(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)  # a JSON string is a TOML string too
