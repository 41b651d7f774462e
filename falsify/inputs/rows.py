"""The search for inputs as `check` and `discover` use it: on the rows that they have just recorded."""

from collections.abc import Iterable

from falsify.engine.progress import ProgressFactory
from falsify.engine.recorder import Recorder
from falsify.engine.scheduler import Scheduler
from falsify.inputs.survivors import Explanation, explain, survivor_of
from falsify.model import Mutant


def add_differences(
    scheduler: Scheduler, recorder: Recorder, mutants: Iterable[Mutant], track: ProgressFactory
) -> None:
    """Look for an input for each of these mutants that survived. Running out of time here is no error."""
    survivors, found = [], {}
    for mutant in (each for each in mutants if recorder.rows[each.id].verdict == "survived"):
        if survivor := survivor_of(mutant.id, mutant.suite, mutant.edits, scheduler.engine.sources):
            survivors.append(survivor)
        else:
            found[mutant.id] = Explanation()
    for name, explanation in (found | explain(scheduler, survivors, track)).items():
        recorder.rows[name].difference, recorder.rows[name].searched = explanation.difference, True
        recorder.amend(name)
