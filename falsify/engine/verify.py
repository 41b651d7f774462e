"""Holding a receipt against the working tree, without running a test."""

from falsify import spec
from falsify.engine.inputs import Digests
from falsify.model import Project
from falsify.receipt import Receipt, Row
from falsify.scratch.listing import Listing


def outdated(receipt: Receipt, project: Project) -> dict[str, list[str]]:
    """The ids of the rows that no longer stand, each with the changes that outdate it."""
    digests = Digests(Listing(project.root, project.config), project.root)
    declared = {mutant.id: spec.declaration(mutant) for mutant in spec.load(project)}
    changes = {key: _changes(names, receipt, digests) for key, names in receipt.input_sets.items()}
    found = {row.id: [*_spec_changes(row, declared), *changes.get(row.inputs, [_NO_INPUTS])] for row in receipt.mutants}
    return {name: reasons for name, reasons in found.items() if reasons}


_NO_INPUTS = "the receipt does not say what it rests on"


def _spec_changes(row: Row, declared: dict[str, str]) -> list[str]:
    if row.id not in declared:
        return [f"{row.spec} no longer declares it"]
    return [] if declared[row.id] == row.declaration else [f"{row.spec} declares it differently"]


def _changes(names: list[str], receipt: Receipt, digests: Digests) -> list[str]:
    found = []
    for name in names:
        before, now = receipt.inputs.get(name), digests[name]
        if before == now:
            continue
        if name.endswith(("*", "**/*.py")) and name not in digests.listing.entries:
            unread = [path for path in digests.members(name) if receipt.inputs.get(path) is None]
            hint = f" (not read before: {', '.join(unread[:5])})" if unread else ""
            found.append(f"{name} matches other files{hint}")
        else:
            found.append(f"{name} {'is new' if before is None else 'is gone' if now is None else 'has changed'}")
    return found
