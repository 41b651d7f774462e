"""`--write`: proving each caught guard as `check` would, and saving it as a spec."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from falsify import languages
from falsify.engine.finding import Finding
from falsify.engine.pool import Engine, Worker
from falsify.engine.progress import Progress
from falsify.engine.redaction import Redactor
from falsify.engine.trial import Trial
from falsify.languages.candidate import Candidate
from falsify.model import Edit, Mutant, Suite
from falsify.model.receipt import Saved
from falsify.pinning import anchors
from falsify.proof import Policy
from falsify.runners import registry
from falsify.spec import writing


class Caught(NamedTuple):
    candidate: Candidate
    suite: Suite
    finding: Finding


def save(engine: Engine, caught: Sequence[Caught], existing: Sequence[Mutant], progress: Progress) -> list[Saved]:
    states: dict[Candidate, Saved] = {}
    drafts: dict[Mutant, Caught] = {}
    for one in caught:
        candidate = one.candidate
        files = languages.resolve([candidate.edit], engine.sources).files
        if twin := anchors.duplicate_of(files, [*existing, *drafts], engine.sources):
            states[candidate] = Saved(candidate.file, candidate.line, "declared", twin.id, twin.spec)
            progress.advance(twin.id, "declared already")
        else:
            drafts[_draft(engine, one, [*existing, *drafts])] = one
    redact = Redactor(engine.project.root, engine.space.path)
    proofs = {}
    for draft, proof in engine.each(list(drafts), lambda worker, draft: _prove(worker, draft, drafts[draft])):
        candidate = drafts[draft].candidate
        if isinstance(proof, str):
            states[candidate] = Saved(candidate.file, candidate.line, "refused", cause=redact(proof))
        else:
            states[candidate] = Saved(candidate.file, candidate.line, "written", draft.id, draft.spec)
            proofs[draft] = proof
        progress.advance(draft.id, "not proved" if isinstance(proof, str) else "proved")
    if proofs:
        writing.append(engine.project, [proofs[draft] for draft in drafts if draft in proofs])
    return [states[one.candidate] for one in caught]


def _draft(engine: Engine, caught: Caught, others: Sequence[Mutant]) -> Mutant:
    """The mutant with no claim yet. Its suite is the one that the test which caught it implies."""
    file, found, runner = caught.candidate.file, caught.candidate.edit, caught.suite.runner
    source = engine.sources.read(file) or b""
    place = languages.matches(found, source)[int(found.occurrence or 1) - 1]
    edit = anchors.anchored(Edit(found.kind, found.args, file), source, place)
    name = anchors.readable_id(edit, {other.id for other in others}, place.scope)
    suite = Suite(registry.default_suite(engine.project, runner, caught.finding.row.failed, file), runner)
    return Mutant(name, anchors.spec_for(engine.project, file, others, suite), (edit,), suite=suite)


def _prove(worker: Worker, draft: Mutant, caught: Caught) -> Mutant | str:
    """The mutant with the claim that it bears out, or why it has none."""
    framework, args = registry.framework(draft.suite.runner), caught.suite.args
    # A spec's suite cannot be empty, so it names the files that the runner found by itself, apart from the red ones.
    red = set(map(framework.ids.file_of, caught.finding.already_red))
    green = (test for test in caught.finding.tests if framework.ids.file_of(test) not in red)
    whole = replace(caught.suite, args=args or framework.suite_for(green))
    # One file is quickest to check, but its tests may need others, or the options that came with them.
    is_plain = list(args) == framework.paths_in(args)
    for suite in dict.fromkeys([draft.suite, whole] if is_plain else [whole]):
        judgement, claim, *_ = Trial(worker, replace(draft, suite=suite), Policy()).judge()
        if judgement.verdict == "proved":
            implied = registry.default_suite(
                worker.engine.project, suite.runner, claim.falsifiers, caught.candidate.file
            )
            return replace(draft, claim=claim, suite=suite, suite_declared=suite.args != implied)
    return f"It would be `{judgement.verdict}`. {judgement.cause}"
