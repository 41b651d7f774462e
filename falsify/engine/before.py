"""What a mutant does to another revision's code and tests: was the gap real before this change?"""

import os
from pathlib import Path

from msgspec.structs import replace

from falsify import edits, verdict
from falsify.engine.pool import Worker
from falsify.engine.scrub import Scrubber
from falsify.engine.trial import Trial
from falsify.model import Claim, Mutant
from falsify.receipt import OnBase
from falsify.words import code


def for_base(mutant: Mutant, root: Path) -> Mutant:
    """The mutant with a suite that the revision at `root` has, and no claim."""
    args = existing_arguments(mutant.suite.args, root) if mutant.suite.runner == "pytest" else mutant.suite.args
    return replace(mutant, claim=Claim(), suite=replace(mutant.suite, args=args))


def existing_arguments(args: tuple[str, ...], root: Path) -> tuple[str, ...]:
    """pytest arguments for another revision, in which a test file that is not there gives way to its folder."""
    return tuple(_existing(arg, root) for arg in args)


def _existing(arg: str, root: Path) -> str:
    path = arg.partition("::")[0]
    if arg.startswith("-") or (root / path).exists() or not (path.endswith(".py") or "/" in path):
        return arg
    while path and not (root / path).exists():
        path = os.path.dirname(path)
    return path or "."


def on_base(worker: Worker, mutant: Mutant) -> tuple[OnBase, str]:
    outcome, cause = _on_base(worker, mutant)
    return outcome, Scrubber(worker.engine.project.root, worker.engine.space.path, mutant.suite.env)(cause)


def _on_base(worker: Worker, mutant: Mutant) -> tuple[OnBase, str]:
    try:
        trial = Trial(worker, mutant)
        if trial.baseline.ending == "unbuilt" and any("::" in arg for arg in mutant.suite.args):
            files = tuple(dict.fromkeys(arg.partition("::")[0] for arg in mutant.suite.args))  # a named test is new
            trial = Trial(worker, replace(mutant, suite=replace(mutant.suite, args=files)))
    except edits.Stale as stale:
        is_new = stale.missing or all(edit.kind == "revert" for edit in mutant.edits)
        return "new-code" if is_new else "unknown", stale.cause
    baseline = trial.baseline
    if baseline.ending != "finished" or trial.edited.defect:
        return "unknown", trial.edited.defect or "The suite does not run to its end there, with no mutant."
    run = trial.run("the mutant")
    if run.ending not in ("finished", "timeout") or verdict.broken(trial.edited, baseline, run):
        return "unknown", "The mutant breaks the code outright there."
    # A test that is red there anyway has caught nothing.
    noticed = sorted({*run.failed, *run.running} - set(baseline.failed))
    if run.ending == "finished" and not noticed:
        if baseline.failed:
            return "unknown", f"The suite is red there with no mutant, in {code(baseline.failed[0])}."
        return "survived", f"Nothing failed there ({run.counts})."
    if not trial.run("the mutant again", alone=True).agrees_with(run):
        return "unknown", "Runs of the mutant disagree there."
    return "caught", f"{code(noticed[0])} noticed it there." if noticed else "The suite overran there."
