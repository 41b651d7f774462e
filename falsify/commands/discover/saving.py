"""`--write`: giving each caught guard a short anchor and a readable id, and saving it as a spec."""

from collections.abc import Sequence
from typing import NamedTuple

from falsify import languages
from falsify.engine.finding import Finding
from falsify.engine.progress import Progress
from falsify.engine.scheduler import Scheduler
from falsify.languages.candidate import Candidate
from falsify.model import Edit, Mutant, Suite
from falsify.model.receipt import Saved
from falsify.pinning import anchors, saving


class Caught(NamedTuple):
    candidate: Candidate
    suite: Suite
    finding: Finding


def save(scheduler: Scheduler, caught: Sequence[Caught], existing: Sequence[Mutant], progress: Progress) -> list[Saved]:
    drafts, taken = [], {mutant.id for mutant in existing}
    for candidate, suite, finding in caught:
        file, found = candidate.file, candidate.edit
        source = scheduler.engine.sources.read(file) or b""
        place = languages.matches(found, source)[int(found.occurrence or 1) - 1]
        edit = anchors.anchored(Edit(found.kind, found.args, file), source, place)
        taken.add(name := anchors.readable_id(edit, taken, place.scope))
        drafts.append(saving.Caught(Mutant(name, "", (edit,), suite=suite), finding, file, candidate.line, False))
    return saving.save_caught(scheduler, drafts, existing, progress)
