"""Holding a receipt against the working tree, without running a test."""

from typing import NamedTuple

from falsify import spec
from falsify.engine import provenance
from falsify.engine.inputs import ALL_CODE, Digests, changes
from falsify.model import Project
from falsify.model.receipt import Receipt, Row
from falsify.scratch.listing import Listing


class Audit(NamedTuple):
    outdated: dict[str, list[str]]
    """The ids of the rows that no longer stand, each with the changes that outdate it."""
    unjudged: list[str]
    """The mutants that have been added since a run of them all."""
    doubtful_gates: list[str]
    """Nothing says which files a gate rests on, so any change puts them all in doubt."""
    has_new_code: bool
    """The receipt is from `prove`, and the change that it judged has been changed since."""


def audit(receipt: Receipt, project: Project) -> Audit:
    digests = Digests(Listing(project.root, project.config), project.root)
    declared = {mutant.id: spec.declaration(mutant) for mutant in spec.load(project)}
    changed = {
        key: changes({name: receipt.inputs.get(name) for name in names}, digests)
        for key, names in receipt.input_sets.items()
    }
    keys = {key for key, _ in receipt.configuration.items() ^ provenance.configuration(project.config).items()}
    settings = [f"{key} is configured differently" for key in sorted(keys)]
    found = {
        row.id: [*_spec_changes(row, declared), *settings, *changed.get(row.inputs, [_NO_INPUTS])]
        for row in receipt.mutants
    }
    is_whole = receipt.covers_all and (receipt.shard is None or receipt.shard.count == 1)
    has_moved = receipt.gates and provenance.describe(digests).tree != receipt.tree
    return Audit(
        {name: reasons for name, reasons in found.items() if reasons},
        [name for name in declared if is_whole and name not in found and name not in receipt.pending],
        [gate.name for gate in receipt.gates if has_moved],
        bool(changed.get(ALL_CODE)),
    )


_NO_INPUTS = "the receipt does not say what it rests on"


def _spec_changes(row: Row, declared: dict[str, str]) -> list[str]:
    if not row.spec:  # it was generated
        return []
    if row.id not in declared:
        return [f"{row.spec} no longer declares it"]
    return [] if declared[row.id] == row.declaration else [f"{row.spec} declares it differently"]
