"""The search for inputs as `check` and `discover` use it: on the rows that they have just recorded."""

from collections.abc import Iterable

from falsify import languages
from falsify.engine.progress import ProgressFactory
from falsify.engine.recorder import Recorder
from falsify.engine.scheduler import Scheduler
from falsify.inputs.survivors import Explanation, Survivor, explain
from falsify.model import Mutant


def add_differences(
    scheduler: Scheduler, recorder: Recorder, mutants: Iterable[Mutant], track: ProgressFactory
) -> None:
    """Look for an input for each of these mutants that survived. Running out of time here is no error."""
    survivors, found = [], {}
    for mutant in (each for each in mutants if recorder.rows[each.id].verdict == "survived"):
        (path, (before, after)), *others = languages.resolve(mutant.edits, scheduler.engine.sources).files.items()
        if before and after is not None and not others:
            survivors.append(Survivor(mutant.id, mutant.suite, path, after))
        else:
            found[mutant.id] = Explanation()
    for name, explanation in (found | explain(scheduler, survivors, track)).items():
        recorder.rows[name].difference, recorder.rows[name].searched = explanation.difference, True
        recorder.amend(name)
