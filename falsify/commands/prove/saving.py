"""`--write`: saving the proved rows as specs that `check` proves."""

from collections.abc import Sequence

from falsify.commands.prove.judging import Judged
from falsify.engine.pool import Engine
from falsify.engine.progress import ProgressFactory
from falsify.engine.scheduler import Scheduler
from falsify.model import Mutant
from falsify.model.receipt import Saved
from falsify.pinning.saving import Caught, save_caught


def save(engine: Engine, proved: Sequence[Judged], existing: Sequence[Mutant], track: ProgressFactory) -> list[Saved]:
    if not proved:
        return []
    caught = [Caught(mutant, finding, subject.path, subject.line) for subject, mutant, finding in proved]
    with track(len(caught), "saving") as progress:
        return save_caught(Scheduler(engine), caught, existing, progress)
