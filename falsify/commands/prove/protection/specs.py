"""Saved proofs that a change removes. One is lost if its code is still there and no test catches its mutant now."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from falsify.changes.files import File
from falsify.commands.prove.protection.targets import Version
from falsify.commands.prove.table import Table
from falsify.engine import runs
from falsify.engine.finding import Finding
from falsify.engine.pool import Engine, Worker
from falsify.engine.progress import ProgressFactory
from falsify.engine.scheduler import Scheduler
from falsify.engine.trial import Submission
from falsify.model import Claim, Mutant
from falsify.model.errors import FalsifyError
from falsify.model.words import code, some
from falsify.proof import Policy, findings, protection
from falsify.runners import registry
from falsify.spec.document import Document
from falsify.spec.loading import mutants_in
from falsify.spec.paths import Paths
from falsify.spec.problems import Problems
from falsify.spec.project import SPECS


def judge_removed_specs(
    scheduler: Scheduler, files: Sequence[File], declared: Sequence[Mutant], table: Table, track: ProgressFactory
) -> None:
    """`declared` are the branch's specs. A removed mutant is judged by all the branch's tests."""
    engine, kept = scheduler.engine, {mutant.edits for mutant in declared}
    now = Version(engine.sources, {})
    base = Version(engine.sources, {path: data for file in files for path, data in file.as_on_base.items()})
    gone = [each for each in _specs_on_base(engine, files) if each.claim.falsifiers and each.edits not in kept]
    taken = {*(mutant.id for mutant in declared), *(row.id for row in table.rows)}
    submitted = {_submission(engine, each, taken): each for each in gone if now.mutated(each.edits)}
    if not submitted:
        return
    with track(len(submitted), "removed specs") as progress:
        for submission, finding in list(scheduler.judge_all(submitted)):
            spec, verdict = submitted[submission], finding.row.verdict
            progress.advance(spec.id, verdict)
            lost = scheduler.call(partial(_lost_with, base, spec, verdict))
            if lost:
                table.remember(submission, finding)
                _add_loss(table, spec, finding, lost)
            elif verdict == "proved" and spec.id not in taken:
                table.receipt.notes.append(f"The spec {code(spec.id)} is removed, though tests still catch its break.")


def _specs_on_base(engine: Engine, files: Sequence[File]) -> Iterator[Mutant]:
    """The mutants that the changed specs had."""
    for file in files:
        path = file.origin or file.path
        if file.before is not None and posixpath.dirname(path) == SPECS and path.lower().endswith(".toml"):
            copy = (folder := engine.space.folder()) / path
            copy.parent.mkdir()
            copy.write_bytes(file.before)
            with suppress(FalsifyError):  # a spec that did not load proved nothing
                found = mutants_in(engine.project, Document(folder, path), Paths(engine.project), Problems())
                yield from (mutant for _, mutant in found)


def _submission(engine: Engine, spec: Mutant, taken: set[str]) -> Submission:
    whole = registry.framework(spec.suite.runner).whole_suite(engine.project.root, spec.edits[0].file or ".")
    name = f"{spec.id}-removed" if spec.id in taken else spec.id
    mutant = Mutant(name, "", spec.edits, Claim(), replace(spec.suite, args=whole, timeout=None), why=spec.why)
    return Submission(mutant, Policy(engine.project.config.repeat, skips_red=True))


def _lost_with(base: Version, spec: Mutant, verdict: str, worker: Worker) -> list[str]:
    if verdict not in ("survived", "not-loaded") or (mutated := base.mutated(spec.edits)) is None:
        return []
    run = partial(runs.unconfirmed_run, worker, spec.suite, f"{spec.id} on the base", warm=False)
    control = run(base.contents)
    caught = protection.noticing(run(mutated, baseline=control), control)
    again = protection.noticing(run(mutated, baseline=control), control) if caught else set()
    return protection.lost_with(caught, again, control, verdict)


def _add_loss(table: Table, spec: Mutant, finding: Finding, lost: list[str]) -> None:
    """The spec's row takes the place of any that a search made for the same break."""
    row = finding.row
    for each in [each for each in table.judged if each.row.origin == "lost" and each.row.diff == row.diff]:
        table.remove(each)
    findings.record_miss(row, "")
    row.origin, row.base, row.lost_with = "lost", "caught", list(map(table.redact.test, lost))
    row.cause = f"The saved proof {code(spec.id)} is removed. Its code is still here, and no test notices its break."
    row.fix = f"Restore {some(row.lost_with, 2)}, and the spec in {code(spec.spec)}."
    table.declared_rows.append(row)
