"""Saving mutants as specs. Every command that writes a spec does it through `save`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from falsify import languages
from falsify.engine.finding import Finding
from falsify.engine.pool import Worker
from falsify.engine.progress import Progress
from falsify.engine.scheduler import Scheduler
from falsify.model import Claim, Mutant, Project
from falsify.model.receipt import Saved
from falsify.pinning import anchors, last_proved, reverts
from falsify.pinning.pinner import Pinned, Pinner
from falsify.spec import writing
from falsify.system.files import write_atomic


class SpecEntry(NamedTuple):
    """A mutant to write. `old` is the one that it replaces, and `files` has its patch or its copies for a `revert`."""

    new: Mutant
    old: Mutant | None = None
    files: Mapping[str, bytes] = {}


class Caught(NamedTuple):
    """A generated mutant that a test caught in its suite. `is_proof`: `finding` came from the full rule of proof."""

    mutant: Mutant
    finding: Finding
    file: str
    line: int
    is_proof: bool = True


def save(project: Project, entries: Sequence[SpecEntry], proved_with: languages.Sources | None = None) -> None:
    """Write the entries and their files. Raises FalsifyError, and leaves no new file, if a spec cannot be written.

    `proved_with` is the code with which they were proved. It is noted, so that `repair` can start from there.
    """
    files = {project.root / name: data for entry in entries for name, data in entry.files.items()}
    new_files = [path for path in files if not os.path.lexists(path)]
    try:
        for path in new_files:  # a spec that names a missing patch does not load
            write_atomic(path, files.pop(path))
        writing.append(project, [entry.new for entry in entries if entry.old is None])
        for name in dict.fromkeys(entry.old.spec for entry in entries if entry.old):
            writing.rewrite(project, name, {old: new for new, old, _ in entries if old and old.spec == name})
    except BaseException:
        for path in new_files:
            path.unlink(missing_ok=True)
        raise
    for path, data in files.items():
        write_atomic(path, data)
    if proved_with:
        last_proved.note(project.root, [entry.new for entry in entries], proved_with)


def save_caught(
    scheduler: Scheduler, caught: Sequence[Caught], existing: Sequence[Mutant], progress: Progress
) -> list[Saved]:
    """`--write`: pin each mutant and save it, unless a spec makes the same change. The result has an item for each."""
    project, sources, pinner = scheduler.engine.project, scheduler.engine.sources, Pinner(progress.say)
    duplicates = _duplicates(caught, existing, sources)

    def pin(worker: Worker, index: int) -> Pinned:
        one = caught[index]
        return pinner.pin(worker, replace(one.mutant, claim=Claim(), suite_declared=False), one.finding, one.is_proof)

    for index in duplicates:
        progress.advance(caught[index].mutant.id, "declared already")
    results = {}
    waiting = [index for index in range(len(caught)) if index not in duplicates]
    for index, result in scheduler.each(waiting, pin, lambda index: caught[index].mutant.suite):
        results[index] = result
        progress.advance(result.mutant.id, "saved" if result.is_proved else "not saved")

    saved, written = [], list[Mutant]()
    for index, (mutant, _, file, line, _) in enumerate(caught):
        if same := duplicates.get(index):
            same = next((each for each in written if each.id == same.id), same)
            saved.append(Saved(file, line, "declared", same.id, same.spec or None))
        elif (result := results[index]).is_proved:
            spec = anchors.spec_for(project, file, [*existing, *written], result.mutant.suite)
            written.append(replace(result.mutant, spec=spec))
            saved.append(Saved(file, line, "written", mutant.id, spec))
        else:
            cause = f"Under `check` it would be `{result.row.verdict}`. {result.row.cause}"
            saved.append(Saved(file, line, "refused", mutant.id, cause=cause))
    save(project, [SpecEntry(each, files=reverts.copies(project, each.edits)) for each in written], sources)
    return saved


def _duplicates(caught: Iterable[Caught], existing: Sequence[Mutant], sources: languages.Sources) -> dict[int, Mutant]:
    """For each index in `caught`, the declared or earlier mutant that makes the same change, if there is one."""
    found, known = {}, list(existing)
    for index, one in enumerate(caught):
        if same := anchors.duplicate_of(languages.resolve(one.mutant.edits, sources).files, known, sources):
            found[index] = same
        else:
            known.append(one.mutant)
    return found
