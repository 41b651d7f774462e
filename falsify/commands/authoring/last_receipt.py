"""What `add` can take from the last receipt: the edits of a row, and the evidence that it survives."""

from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from falsify import languages
from falsify.engine.inputs import digest
from falsify.engine.verification import audit
from falsify.model import Mutant, Project
from falsify.model.errors import FalsifyError
from falsify.model.receipt import Receipt
from falsify.model.row import Row
from falsify.model.stored import RECEIPT_PATH, read_receipt
from falsify.model.words import code
from falsify.pinning.pinner import Pinned, as_accepted, is_verbatim
from falsify.pinning.suite_finder import top_folders
from falsify.runners import registry
from falsify.runners.framework import Framework
from falsify.runners.inventory import is_inside
from falsify.scratch.listing import Listing
from falsify.scratch.sources import Folder


class LastReceipt:
    """The receipt in `reports/`. One that is absent or unreadable has no rows."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._sources = Folder(project.root, project.root)

    @cached_property
    def _receipt(self) -> Receipt:
        with suppress(FalsifyError):
            return read_receipt(self._project.root / RECEIPT_PATH)
        return Receipt(mutants=[])

    @property
    def ids(self) -> list[str]:
        return [row.id for row in self._receipt.mutants]

    def row(self, id: str) -> Row | None:
        """The row with this id. Raises FalsifyError if its edits might now fall on other code."""
        row = next((row for row in self._receipt.mutants if row.id == id and row.edits), None)
        if row and not (row.files and all(_digest(self._sources.read(one.path)) == one.before for one in row.files)):
            again = f"`falsify {self._receipt.kind}`"
            raise FalsifyError(f"the code of {code(id)} has changed since {RECEIPT_PATH} was made. Run {again} again.")
        return row

    def acceptance(self, mutant: Mutant, mutation: languages.Mutation, reason: str) -> Pinned | None:
        """The mutant as an accepted survivor, if a row shows that it survives and `verify` would pass that row."""
        receipt, framework = self._receipt, registry.framework(mutant.suite.runner)
        files = {(path, _digest(before), _digest(after)) for path, (before, after) in mutation.files.items()}
        same = (row for row in receipt.mutants if {(one.path, one.before, one.after) for one in row.files} == files)
        row = next((row for row in same if row.verdict == "survived" and row.runner == framework.name), None)
        # `check` leaves out no red test, so under it the same suite would be `baseline-red`.
        if row is None or receipt.already_red or row.variables or mutant.suite.env or not is_verbatim(row.suite):
            return None
        tests = receipt.suites.get(row.suite_key)
        if not tests or (mutant.suite_declared and mutant.suite.args != row.suite):
            return None
        found = audit(receipt, self._project)
        if row.id in found.outdated or found.has_new_code:
            return None
        green = as_accepted(mutant, row.suite or self._suite_of(framework, tests), reason)
        cause = f"It survived in the last `falsify {receipt.kind}`, and nothing that the run rests on has changed."
        row = replace(row, id=green.id, verdict="proved", claim=green.claim, cause=cause, fix="", cached=True)
        return Pinned(green, row, [cause])

    def _suite_of(self, framework: Framework, tests: list[str]) -> tuple[str, ...]:
        """Arguments for the tests that ran: their top folders if those hold no other test file, or else their files."""
        places = framework.suite_for(tests)
        folders, files = top_folders(places), Listing(self._project.root, self._project.config).files()
        inside = {path for path in files if framework.is_test_file(path) and is_inside(path, folders)}
        return folders if inside == set(places) else places


def _digest(data: bytes | None) -> str | None:
    return None if data is None else digest(data)
