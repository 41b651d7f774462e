"""Narrowing the mutants down: to those that a change may affect, and to one machine's share."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from falsify import languages, spec
from falsify.changes.files import changed_since
from falsify.engine import cache, provenance
from falsify.engine.inputs import PROSE, Digests, Inputs, changes, digest_of, is_pattern
from falsify.model import Mutant, Project
from falsify.model.errors import FalsifyError
from falsify.model.receipt import Row, Shard
from falsify.model.run import INQUIRY
from falsify.model.stored import RECEIPT_PATH, read_receipt
from falsify.runners import registry
from falsify.scratch.listing import Listing


def since(mutants: Sequence[Mutant], folder: Path, revision: str) -> list[Mutant]:
    """Leave out each mutant for which it is known that nothing its proof rests on has changed since `revision`.

    That is known if only other specs and reports changed, or from a stored proof that still stands.
    """
    changed = changed_since(folder, revision)
    project = spec.open_project(folder)
    digests = Digests(Listing(project.root, project.config), project.root)
    others = [path for path in changed if not digests.is_own(path)]
    if not others:
        unaffected = {mutant.id for mutant in mutants}
    elif all(map(_matters_only_if_read, others)):
        unaffected = set(_proved_without(changed, mutants, project, digests))
    else:
        unaffected = set()

    def is_redeclared(mutant: Mutant) -> bool:
        return not changed.isdisjoint([mutant.spec, *(edit.file or edit.args[0] for edit in mutant.edits)])

    return [mutant for mutant in mutants if mutant.id not in unaffected or is_redeclared(mutant)]


def _matters_only_if_read(path: str) -> bool:
    """Any other file may decide what is installed, as a lock file does, or lies where no receipt looks."""
    is_source = path.endswith((*registry.SOURCE_SUFFIXES, *PROSE)) and os.path.basename(path) != "setup.py"
    return is_source and not path.startswith("../")


def _proved_without(changed: set[str], mutants: Sequence[Mutant], project: Project, digests: Digests) -> Iterator[str]:
    """The ids of the mutants with a stored proof that stands in this tree, and rests on none of `changed`."""
    declared = {mutant.id: spec.declaration(mutant) for mutant in mutants}
    stands: dict[str, bool] = {}
    for row, inputs in [*cache.last_rows(project.root, declared), *_receipt_rows(project)]:
        if row.verdict == "proved" and row.declaration == declared.get(row.id):
            if row.inputs not in stands:
                paths = {name.removesuffix(INQUIRY) for name in inputs}
                paths.update(path for name in filter(is_pattern, inputs) for path in digests.members(name))
                stands[row.inputs] = changed.isdisjoint(paths) and not changes(inputs, digests)
            if stands[row.inputs]:
                yield row.id


def _receipt_rows(project: Project) -> list[tuple[Row, Inputs]]:
    try:
        receipt = read_receipt(project.root / RECEIPT_PATH)
    except FalsifyError:
        return []
    # A receipt that names no protection is from a version that recorded fewer inputs.
    if not receipt.protection or receipt.configuration != provenance.configuration(project.config):
        return []
    sets = {key: {name: receipt.inputs.get(name) for name in names} for key, names in receipt.input_sets.items()}
    return [(row, sets[row.inputs]) for row in receipt.mutants if row.inputs in sets]


def targets(mutant: Mutant, sources: languages.Sources) -> set[str]:
    """The files that a mutant's edits change or are read from. A bad revision or patch raises FalsifyError."""
    files = {edit.file or edit.args[0] for edit in mutant.edits}
    if any(edit.kind in ("patch", "revert") for edit in mutant.edits):
        with suppress(languages.Stale):
            files |= languages.resolve(mutant.edits, sources).files.keys()
    return files


def share(mutants: Sequence[Mutant], index: int, count: int) -> tuple[list[Mutant], Shard]:
    """Part `index` of `count`. A suite's mutants stay together if they can, so that few machines run its baseline."""
    ordered = sorted(mutants, key=lambda mutant: (mutant.suite.args, mutant.id))
    chosen = {mutant.id for place, mutant in enumerate(ordered) if place * count // len(ordered) == index - 1}
    shard = Shard(index, count, digest_of(mutant.id for mutant in ordered)[:16])
    return [mutant for mutant in mutants if mutant.id in chosen], shard
