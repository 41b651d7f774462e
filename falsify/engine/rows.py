"""Judging a mutant, and writing down what was found: its row, its log, and what it rests on."""

import os
import re
from collections.abc import Callable
from functools import partial
from typing import get_args

from msgspec.structs import replace

from falsify import languages
from falsify.coverage.edits import survival
from falsify.engine import stages
from falsify.engine.coverage import coverage_of
from falsify.engine.finding import Finding
from falsify.engine.inputs import digest, digest_of
from falsify.engine.pool import Worker
from falsify.engine.redaction import Redactor
from falsify.engine.trial import Submission, Trial
from falsify.model import Mutant
from falsify.model.explanations import explain
from falsify.model.receipt import FailureNote, MutatedFile, Obligation, Row
from falsify.model.run import Run
from falsify.proof import Decision, Policy, verdict
from falsify.proof.baseline import missing_file
from falsify.proof.claims import FailureMatch
from falsify.proof.evidence import PURPOSES
from falsify.proof.judgement import Judgement
from falsify.proof.reading import loaded_elsewhere
from falsify.runners import registry
from falsify.spec import declaration
from falsify.system.files import write_atomic

LOGS = ".falsify/logs"
NOTED_FAILURES = 10


def examine(worker: Worker, mutant: Mutant, policy: Policy | None = None, explain: bool = True) -> Finding:
    """Judge a mutant in this worker, by default as `check` does. It shares no run but the baseline."""
    trial = begin(worker, Submission(mutant, policy, explain=explain))
    return trial if isinstance(trial, Finding) else conclude(worker, trial, trial.judge(worker))


def begin(worker: Worker, submission: Submission) -> Trial | Finding:
    """The mutant's trial, or its finding if there is nothing to run."""
    mutant = submission.mutant
    if not (found := _missing_test_file(worker, mutant)):
        try:
            return Trial(worker, submission)
        except languages.Stale as stale:
            exact = not submission.policy or submission.policy.exact
            found = verdict.unresolved(stale.cause, stale.fix, stale.excerpt, exact)
    return Finding(_with_judgement(blank_row(mutant, _redactor(worker, mutant)), found, str))


def conclude(worker: Worker, trial: Trial, decision: Decision) -> Finding:
    """Describe a trial that has come to its verdict, and write its log."""
    engine, mutant = worker.engine, trial.mutant
    redact = _redactor(worker, mutant)
    row = replace(blank_row(mutant, redact), runs=trial.run_count)
    if trial.submission.explain and decision.judgement == verdict.survivor(None):
        coverage = coverage_of(worker, mutant.suite, trial.mutation.files)
        row.survival = survival(coverage, mutant.edits, engine.sources)
        decision = decision._replace(judgement=verdict.survivor(row.survival))
    finding = _describe(row, trial, decision, redact)
    row, finding.protection = finding.row, engine.guard.method
    row.seconds = round(trial.seconds, 3)
    if trial.policy.exact:  # otherwise there may be thousands, and the row says as much
        row.log = _log_path(mutant.id)
        text = redact.values(redact.paths(_log(trial, row)))
        write_atomic(engine.project.root / row.log, text.encode(errors="replace"))
    return finding


def _redactor(worker: Worker, mutant: Mutant) -> Redactor:
    return Redactor(worker.engine.project.root, worker.engine.space.path, mutant.suite.env, mutant.claim.falsifiers)


def _with_judgement(row: Row, found: Judgement, redact: Callable[[str], str]) -> Row:
    cause, fix = explain(found.reason, has_spec=bool(row.spec)) if found.reason else (found.cause, found.fix)
    code = found.reason.code if found.reason else ""
    excerpt = _last_folders(found.excerpt) if code == "read-leftovers" else redact(found.excerpt)
    return replace(row, verdict=found.verdict, cause=redact(cause), cause_code=code, fix=redact(fix), excerpt=excerpt)


def blank_row(mutant: Mutant, redact: Redactor) -> Row:
    """The row of a mutant that has not run."""
    return Row(
        id=mutant.id,
        verdict="stale",
        spec=mutant.spec,
        why=mutant.why,
        edits=mutant.edits,
        claim=mutant.claim,
        suite=tuple(map(redact.argument, mutant.suite.args)),
        runner=redact.argument(registry.framework(mutant.suite.runner).name),
        variables=[name for name, _ in mutant.suite.env],
        declaration=declaration(mutant) if mutant.spec else "",
    )


def _describe(row: Row, trial: Trial, decision: Decision, redact: Redactor) -> Finding:
    """Fill a row in from a decision."""
    baseline, run = decision.baseline, decision.run
    shown = run or baseline
    match = FailureMatch(decision.claim, baseline, shown.failed)
    tests = {*baseline.collected, *shown.failed, *decision.claim.falsifiers}
    counted = [result.assertions for result in shown.results.values() if result.assertions]
    row = replace(
        _with_judgement(row, decision.judgement, partial(redact, keep=tests)),
        claim=decision.claim,
        failed=sorted(map(redact.test, run.failed)) if run else [],
        also_failed=sorted(map(redact.test, match.allowed)) if run else [],
        failures=_notes(shown, [*match.named, *match.undeclared, *match.allowed], redact),
        sites=trial.mutation.sites,
        diff=trial.mutation.diff,
        files=tuple(_mutated_file(path, change, shown, redact) for path, change in trial.mutation.files.items()),
        counts=run.counts if run and trial.run_count else None,
        route=decision.route,
        unchecked=[name for name in get_args(Obligation) if name in decision.unchecked],
        cases_gone=list(map(redact.test, _cases_only_in(baseline, shown))),
        cases_new=list(map(redact.test, _cases_only_in(shown, baseline))),
        assertions=(sum(ran for ran, _ in counted), sum(failed for _, failed in counted)) if counted else None,
    )
    if decision.whole_baseline and trial.policy.exact:
        arguments = stages.arguments(
            trial.mutant.suite, decision.whole_baseline, baseline.results, trial.subject.takes_turns
        )
        row.suite = tuple(map(redact.argument, arguments))
    else:
        baseline = decision.whole_baseline or baseline
    ran = _tests_that_ran(baseline, trial.engine.redacted_ids, redact)
    row.baseline, row.suite_key = baseline.counts, digest_of(ran)[:16]
    footprints = [each.footprint for each in trial.evidence.values()]
    return Finding(row, footprints, baseline.versions, ran, sorted(map(redact.test, decision.already_red)))


def _tests_that_ran(baseline: Run, known: dict[tuple[str, ...], list[str]], redact: Redactor) -> list[str]:
    tests = tuple(test for test, result in baseline.results.items() if result.ran)
    if tests not in known:
        known[tests] = list(map(redact.test, tests))
    return known[tests]


def _last_folders(paths: str) -> str:
    """Outside paths, one a line, cut to the part that names no user or machine but is enough to find them."""
    return "\n".join("<outside>/" + "/".join(path.split("/")[-3:]) for path in paths.splitlines())


def _cases_only_in(run: Run, other: Run) -> list[str]:
    """The cases that ran in one run and are not among those of a finished other."""
    if other.ending != "finished":
        return []
    listed = set(other.collected)
    absent = (test for test, result in run.results.items() if result.ran and test not in listed)
    skipped = (test for test, result in other.results.items() if not result.ran and test in run.results)
    changed = [*absent, *(test for test in skipped if run.results[test].ran)]
    return [test for test in changed if run.ids.function_of(test) != test]


def _missing_test_file(worker: Worker, mutant: Mutant) -> Judgement | None:
    """The runner would refuse to start, which is no red baseline but a falsifier that is not there."""
    snapshot = worker.engine.snapshot
    for entry in mutant.claim.falsifiers:
        file = registry.framework(mutant.suite.runner).missing_file(entry, snapshot.listing.entries)
        if file and not (snapshot.root / file).exists():  # it may be behind a link
            suffix = os.path.splitext(file)[1]
            return missing_file(entry, file, (path for path in snapshot.listing.entries if path.endswith(suffix)))
    return None


def _mutated_file(path: str, change: languages.FileChange, run: Run, redact: Redactor) -> MutatedFile:
    places = [f"<scratch>/{path}"] if path in run.loaded else []
    places += [redact(other) for other in loaded_elsewhere(path, run)]
    before, after = (None if data is None else digest(data) for data in change)
    return MutatedFile(path, before, after, tuple(places))


def _notes(run: Run, tests: list[str], redact: Redactor) -> list[FailureNote]:
    notes = []
    for test in tests[:NOTED_FAILURES]:
        for failure in sorted(run.results[test].failures, key=lambda failure: failure.phase != "call")[:1]:
            # Scrubbed whole, since a value that is cut in two would no longer be recognised.
            clean = replace(failure, message=redact(failure.message), detail=redact(failure.detail))
            notes.append(FailureNote(redact.test(test), failure.phase, clean.headline, clean.detail[-3000:]))
    return notes


def _log_path(name: str) -> str:
    plain = re.sub(r"[^a-z0-9_-]", "_", name.lower())[:80]
    return f"{LOGS}/{plain}.log" if plain == name else f"{LOGS}/{plain}-{digest(name.encode())[:8]}.log"


def _log(trial: Trial, row: Row) -> str:
    parts = [f"{row.id}: {row.verdict}\n{row.cause}\n\n{row.diff}"]
    for request, run in trial.evidence.items():
        ending = f"{run.ending} in {run.seconds:.2f} s, {run.counts}"
        parts.append(f"==== {PURPOSES[request.purpose]}: {ending} ({request.route})\n{run.output}")
        parts += [f"turn {number}: {turn.counts}" for number, turn in enumerate(run.turns, 1)]
        for test in run.failed[: 5 * NOTED_FAILURES]:
            parts += [f"---- {test} ({one.phase})\n{one.detail}\n{one.output}" for one in run.results[test].failures]
    return "\n".join(parts)
