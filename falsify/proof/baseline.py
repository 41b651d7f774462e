"""The verdicts that are settled before a mutant runs: by its baseline, or by a plain defect of the edit."""

import re
from collections.abc import Iterable
from functools import partial

from falsify.model import Claim
from falsify.model.causes import Cause
from falsify.model.errors import nearest
from falsify.model.explanations import explain
from falsify.model.run import Run
from falsify.proof.breakage import Edited
from falsify.proof.claims import matching
from falsify.proof.judgement import Judgement, judged, last_output, messages

_LACKING = re.compile(r"ModuleNotFoundError: No module named '(\w+)'|error: unrecognized arguments: (-[\w-]+)")


def obstacle(claim: Claim, edited: Edited, baseline: Run) -> Judgement | None:
    """The verdict, if there is no point in running the mutant."""
    found = _missing_falsifier(claim, baseline) or _red_baseline(baseline) or _falsifier_not_run(claim, baseline)
    if not found and edited.defect:
        return judged("unviable", "invalid-edit", problem=edited.defect)
    return found


def missing_file(entry: str, file: str, files: Iterable[str]) -> Judgement:
    """The verdict for a falsifier whose file is not among `files`."""
    close = nearest(file, files)
    return judged("stale", "no-test-file", test=entry, nearest=close + entry.removeprefix(file) if close else "")


def missing_dependency(baseline: Run) -> str | None:
    """The fix for a red baseline that looks like the wrong environment."""
    lacking = _lacking(baseline)
    return explain(Cause("baseline-failed", {"tests": (), **lacking})).fix if lacking else None


def _lacking(baseline: Run) -> dict[str, str]:
    """The facts about a module or a plugin that the tests' interpreter does not have."""
    failures = (failure.text for test in baseline.failed for failure in baseline.results[test].failures)
    found = _LACKING.search("\n".join([baseline.problem, *failures]))
    if not (found and baseline.interpreter):
        return {}
    return {"interpreter": baseline.interpreter, "lacks_module": found[1] or "", "lacks_option": found[2] or ""}


def _missing_falsifier(claim: Claim, baseline: Run) -> Judgement | None:
    if baseline.ending != "finished":
        return None
    for entry in claim.falsifiers:
        if tests := baseline.shared_names.get(entry):
            return judged("stale", "ambiguous-test", "\n".join(tests[:8]), test=entry, count=len(tests))
        if not matching(entry, baseline.collected, baseline) and not _skipped_module(entry, baseline):
            close = nearest(entry, baseline.collected, cutoff=0.5)
            return judged("stale", "no-such-test", test=entry, nearest=close or "")
    return None


def _skipped_module(entry: str, baseline: Run) -> str | None:
    file = baseline.ids.file_of(entry) or entry
    skipped = (path for path in baseline.skipped_modules if matching(file, [path]) or file.startswith(f"{path}/"))
    return next(skipped, None)


def _red_baseline(baseline: Run) -> Judgement | None:
    if baseline.is_green:
        return None
    running = sorted(baseline.running)
    if baseline.ending == "timeout":
        return judged("baseline-red", "baseline-overran", limit=baseline.limit, running=running)
    red = partial(judged, "baseline-red", disk_full=baseline.disk_full, **_lacking(baseline))
    if baseline.ending != "finished":
        problem, _, output = baseline.trouble.partition("\n")
        return red("baseline-cut-short", output, problem=problem, running=running)
    if baseline.failed:
        return red("baseline-failed", messages(baseline), tests=baseline.failed)
    return red("baseline-status", last_output(baseline), counts=str(baseline.counts))


def _falsifier_not_run(claim: Claim, baseline: Run) -> Judgement | None:
    """The verdict if a falsifier is skipped or expected to fail, or if no test passes at all."""
    for entry in claim.falsifiers:
        results = [baseline.results[test] for test in matching(entry, baseline.results, baseline)]
        if not results:
            reason = baseline.skipped_modules.get(_skipped_module(entry, baseline) or "", "")
            return judged("baseline-red", "module-skipped", reason, test=entry)
        if all(result.outcome != "passed" for result in results):
            state = "skipped" if results[0].outcome == "skipped" else "marked xfail"
            return judged("baseline-red", "test-not-run", results[0].reason, test=entry, state=state)
    if not baseline.counts.passed:
        return judged("baseline-red", "baseline-empty", counts=str(baseline.counts))
    return None
