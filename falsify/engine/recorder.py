"""Building a receipt: its rows, the files that each rests on, and the cache of those rows."""

import sys
import time
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from falsify import languages
from falsify.engine import provenance
from falsify.engine.cache import Cache
from falsify.engine.finding import Finding
from falsify.engine.inputs import ALL_CODE, Digests, Inputs, inputs_of, key_of
from falsify.engine.redaction import portable
from falsify.engine.secrets import secrets_of
from falsify.model import Config, Mutant, Project
from falsify.model.ids import TestIds
from falsify.model.receipt import Receipt, Row
from falsify.model.stored import inputs_digest
from falsify.runners import registry
from falsify.runners.interpreter import find_python
from falsify.scratch.guard import PYTHON_ONLY
from falsify.scratch.listing import Listing
from falsify.scratch.sources import Folder
from falsify.system.files import claim_state_folder
from falsify.version import __version__

_UNGUARDED = (
    "The kernel did not guard the files outside the project here. Under a mutant, Python's own writes were held to "
    "those of the baseline, and other programs' were not."
)


class Recorder:
    """`stored` is the configuration before any flag was laid over it.

    `carried` is given where the listing is of a revision: it has the ignored files that came from the working tree.
    """

    def __init__(self, project: Project, stored: Config, listing: Listing, carried: set[str] | None = None) -> None:
        self._started = time.monotonic()
        self._project, self._listing, self._carried = project, listing, carried or set()
        python = find_python(project.root, project.config.python)
        claim_state_folder(project.root)
        self.receipt = Receipt(mutants=[], created=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()))
        self.receipt.configuration = provenance.configuration(stored)
        self.rows: dict[str, Row] = {}
        self.findings: dict[str, Finding] = {}
        self._added: dict[str, tuple[Mutant, Finding, str, Collection[str]]] = {}
        self._input_sets: dict[str, Inputs] = {}
        self._hidden_tests: dict[tuple[str, str], list[str]] = {}
        self._ids: dict[str, TestIds] = {}
        """How the id of each test is read."""
        self._secrets = secrets_of(project.root)
        self._secrets.add_environment()
        self.sources: languages.Sources = Folder(listing.folder, listing.folder)
        self._digests = Digests(listing, listing.folder)
        self._provenance = provenance.describe(self._digests, is_commit=carried is not None)
        self._cache = Cache(project, python, self._digests) if carried is None else None

    def read_from(self, snapshot: Path) -> None:
        """Take files from the copy that the runs use, since the user may edit the working tree meanwhile."""
        self.sources = Folder(snapshot, self._listing.folder)
        self._digests = Digests(self._listing, snapshot)

    def reuse(self, mutant: Mutant, variant: str = "") -> Row | None:
        """Record the mutant's cached row, if it has one that still stands. `variant` is as for `add`."""
        finding = self._cache.find(mutant, variant) if self._cache else None
        # `prove` searches for inputs every time, and `discover` only for as many survivors as it has time for.
        is_unsearched = finding and finding.row.verdict == "survived" and not finding.row.searched
        if finding is None or (is_unsearched and self.receipt.kind == "check"):
            return None
        return self._record(mutant, finding)

    def add(self, mutant: Mutant, finding: Finding, variant: str = "", keep: Collection[str] = ()) -> Row:
        """Record a row that has just been judged, and cache it if all that it rests on is known.

        A row that was not judged as `check` would is cached only under a `variant`: a text that stands for the policy,
        and for all else that decided the row and is not in `mutant`. `keep` has further verdicts to cache.
        """
        row = finding.row
        self._added[row.id] = mutant, finding, variant, keep
        finding.inputs = inputs_of(mutant, (file.path for file in row.files), finding.footprints, self._digests)
        row.inputs = key_of(finding.inputs)
        finding.inputs = self._input_sets.setdefault(row.inputs, finding.inputs)
        if any(footprint.opened is None for footprint in finding.footprints):
            self.receipt.carried = list(self._carried)  # it may have read any of them
        if self._cache and (variant or (mutant.spec and not finding.already_red)):
            # A later command may not know these secrets.
            self._secrets.add_files(finding.inputs)
            shown, red = self._secrets.hide_in((row, finding.already_red))
            if (key := (row.suite_key, row.inputs)) not in self._hidden_tests:
                self._hidden_tests[key] = self._secrets.hide_in(finding.tests)
            tests = self._hidden_tests[key]
            self._cache.add(mutant, replace(finding, row=shown, tests=tests, already_red=red), variant, keep)
        return self._record(mutant, finding)

    def amend(self, name: str) -> None:
        """Cache a row again, which has been changed since `add`."""
        self.add(*self._added[name])

    def _record(self, mutant: Mutant, finding: Finding) -> Row:
        receipt, row = self.receipt, finding.row
        self._input_sets.setdefault(row.inputs, finding.inputs)
        receipt.versions |= finding.versions
        receipt.protection = finding.protection or receipt.protection
        tests = row.failed if row.suite_key in receipt.suites else [*finding.tests, *row.failed]
        self._ids |= dict.fromkeys(tests, registry.framework(mutant.suite.runner).ids)
        if row.suite_key:
            receipt.suites[row.suite_key] = finding.tests
        self.rows[row.id], self.findings[row.id] = row, finding
        return row

    def finish(self, ids: Sequence[str], command: Sequence[str]) -> Receipt:
        """Save the cache, and return the receipt with the rows of `ids` in that order. Those with none are pending.

        It is a copy in which the secrets are hidden, so nothing that a run printed may be added to it afterwards.
        """
        if self._cache:
            self._cache.save()
        receipt = self.receipt
        receipt.commit, is_dirty, receipt.prefix, receipt.tree, outputs = self._provenance
        receipt.mutants = [self.rows[name] for name in ids if name in self.rows]
        sets = {row.inputs: self._input_sets[row.inputs] for row in receipt.mutants if row.inputs}
        if receipt.kind == "prove":  # any further change of the code has not been judged
            sets[ALL_CODE] = {ALL_CODE: self._digests[ALL_CODE]}
        receipt.input_sets = {key: list(inputs) for key, inputs in sets.items()}
        receipt.inputs = dict(sorted({name: value for each in sets.values() for name, value in each.items()}.items()))
        receipt.dirty = is_dirty or not outputs.isdisjoint(receipt.inputs)
        receipt.carried = sorted(self._carried.intersection(receipt.inputs).union(receipt.carried))
        self._secrets.add_files(receipt.inputs)  # for the rows from the cache, and the mutated files
        for path in sorted({file.path for row in receipt.mutants for file in row.files}):
            text = languages.decode(path, self.sources.read(path) or b"")
            receipt.sources[path] = text if self._secrets.is_tracked(path) else self._secrets.hide(text)
        named = {*(test for row in receipt.mutants for test in row.failed), *(test.id for test in receipt.tests)}
        functions = {test: self._ids[test].function_of(test) for test in sorted(named & self._ids.keys())}
        receipt.cases = {test: function for test, function in functions.items() if function != test}
        if PYTHON_ONLY in receipt.protection and _UNGUARDED not in receipt.notes:
            receipt.notes.append(_UNGUARDED)
        receipt.pending = [name for name in ids if name not in self.rows]
        receipt.inputs_digest = inputs_digest(receipt.inputs)
        receipt.versions = {"falsify": __version__, **receipt.versions, "platform": sys.platform}
        receipt.command = portable(command, self._project.root)
        receipt.seconds = round(time.monotonic() - self._started, 3)
        return self._secrets.hide_in(receipt)
