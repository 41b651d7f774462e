"""Finding the commit in which the tests stopped catching a mutant, by bisection."""

from contextlib import suppress

from msgspec.structs import replace

from falsify.drift.following import Lost
from falsify.drift.history import History, Version
from falsify.drift.retargeting import EditDoesNotFit, retarget
from falsify.engine import selection
from falsify.engine.pool import Engine
from falsify.engine.revisions import list_revision
from falsify.engine.scheduler import Scheduler
from falsify.engine.trial import Submission
from falsify.model import Claim, Mutant, Project
from falsify.model.errors import FalsifyError
from falsify.model.words import code
from falsify.pinning.overlay import Overlay
from falsify.proof import Policy
from falsify.runners import registry
from falsify.scratch.scratch_dir import ScratchDir

_ANSWERS = {"proved": True, "survived": False, "not-loaded": False}


def when_lost(project: Project, history: History, mutant: Mutant, origin: Version, suite: tuple[str, ...]) -> str:
    """A sentence that says in which commit the tests stopped catching a mutant. Empty if that is not known.

    The mutant was written at `origin`, and survives `suite` now.
    """
    good, bad = origin, history.now
    untestable: set[int] = set()
    while numbers := [number for number in range(good.number + 1, bad.number) if number not in untestable]:
        version = history[numbers[len(numbers) // 2]]
        is_caught = _is_caught(project, mutant, version, suite)
        if is_caught is not None:
            good, bad = (version, bad) if is_caught else (good, version)
        elif len(untestable) < 2:
            untestable.add(version.number)
        else:
            break
    if good.commit is None or good.uncommitted:
        return "The tests stopped catching it after it was last proved here."
    if good is origin and not _is_caught(project, mutant, origin, suite):
        return "This clone is too shallow to tell when that began." if history.is_shallow else ""
    if bad.number - good.number > 1:
        return f"The tests stopped catching it after {code(good.commit[:7])}, and no later than in {bad.label}."
    return f"The tests stopped catching it in {bad.label}."


def _is_caught(project: Project, mutant: Mutant, version: Version, suite: tuple[str, ...]) -> bool | None:
    """Whether a test of the old or the new suite catches the mutant at a commit. None if that cannot be judged."""
    with suppress(Lost, EditDoesNotFit, FalsifyError), ScratchDir() as space:
        updated = retarget(version.history, mutant, version)
        if updated is None or version.commit is None:
            return None
        listing = list_revision(project, space, version.commit)
        framework = registry.framework(mutant.suite.runner)
        places = [path for path in framework.paths_in(suite) if path in listing.entries]
        added = [arg for arg in framework.suite_for_files(places) if arg not in mutant.suite.args]
        args = framework.suites_at((*added, *mutant.suite.args) if mutant.suite.args else (), listing.folder)[-1]
        name = f"{mutant.id}-at-{version.commit[:7]}"  # so that its log does not replace the mutant's own
        then = replace(mutant, id=name, edits=updated.edits, claim=Claim(), suite=replace(mutant.suite, args=args))
        with Engine(project, space, listing, selection.targets(then, Overlay(version, updated.files))) as engine:
            engine.sources = Overlay(version, updated.files)
            row = Scheduler(engine).judge(Submission(then, Policy(exact=False, skips_red=True))).row
        return _ANSWERS.get(row.verdict)
    return None
