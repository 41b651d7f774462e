"""What a mutant does to another revision's code and tests: was the gap real before this change?"""

from msgspec.structs import replace

from falsify import languages
from falsify.commands import counterpart
from falsify.engine.pool import Worker
from falsify.engine.redaction import Redactor
from falsify.engine.trial import Submission, Trial
from falsify.model import Claim, Mutant
from falsify.model.receipt import OnBase
from falsify.model.words import code, some
from falsify.proof import ANY_CATCH, Decision, claims
from falsify.runners import registry


def on_base(ours: languages.Sources, worker: Worker, mutant: Mutant) -> tuple[OnBase, str]:
    """`worker` has the base, and `ours` are the files for which the mutant was written."""
    try:
        aimed = counterpart.aimed(mutant.edits, ours, worker.engine.sources)
        outcome, cause = _describe(_judge(worker, replace(mutant, edits=aimed, claim=Claim())), mutant.claim)
    except languages.Stale as stale:
        is_new = stale.missing or all(edit.kind == "revert" for edit in mutant.edits)
        outcome, cause = "new-code" if is_new else "unknown", stale.cause
    return outcome, Redactor(worker.engine.project.root, worker.engine.space.path, mutant.suite.env)(cause)


def _judge(worker: Worker, mutant: Mutant) -> Decision:
    for args in registry.framework(mutant.suite.runner).suites_at(mutant.suite.args, worker.engine.snapshot.root):
        mutant = replace(mutant, suite=replace(mutant.suite, args=args))
        decision = Trial(worker, Submission(mutant, ANY_CATCH)).judge(worker)
        if decision.baseline.results:
            break
    if decision.judgement.verdict == "timeout":  # a test that hangs has noticed too
        return Trial(worker, Submission(replace(mutant, claim=Claim("hang")), ANY_CATCH)).judge(worker)
    return decision


def _describe(decision: Decision, claim: Claim) -> tuple[OnBase, str]:
    verdict, baseline, red = decision.judgement.verdict, decision.baseline, sorted(decision.already_red)
    if verdict == "proved":
        return "caught", f"{code(decision.claim.falsifiers[0])} noticed it there."
    if verdict not in ("survived", "not-loaded"):
        return "unknown", f"There it is `{verdict}`. {decision.judgement.cause}"
    for entry in claim.falsifiers:
        file = baseline.ids.file_of(entry) or entry
        is_below = any(file.startswith(f"{folder}/") for folder in red)
        if is_below or claims.matching(entry, red, baseline) or claims.matching(file, red):
            return "unknown", f"The suite is red there with no mutant, in the falsifier {code(entry)}."
    if red:
        passed = baseline.counts.passed
        return "survived", f"No green test failed there ({passed} passed). Red with no mutant: {some(red, 3)}."
    return "survived", f"Nothing failed there ({baseline.counts})."
