"""The part of a change that one suite covers, and what has been measured of it."""

from dataclasses import dataclass, field
from functools import cached_property

from falsify.changes.comparison import Compared
from falsify.changes.files import File
from falsify.changes.hunks import undone
from falsify.changes.pieces import Pieces
from falsify.languages.model import Span
from falsify.model import Suite
from falsify.model.contents import Contents
from falsify.model.coverage import Coverage, Tests
from falsify.model.inventory import Inventory
from falsify.model.run import Run
from falsify.runners import registry
from falsify.runners.framework import Framework

MOST_MAPPED_AHEAD = 40
"""With more source files than this, the unchanged ones are mapped only once a search needs them."""


@dataclass(eq=False)
class SubProject:
    """A change in one language usually has one. `suite` is all its tests."""

    suite: Suite
    inventory: Inventory
    baseline: Run
    code: list[Compared] = field(default_factory=list)
    """The changed code under test, which may have tests among it, and the changed data that the tests read."""
    tests: list[File] = field(default_factory=list)
    """The changed files that only tests use."""
    generated: list[File] = field(default_factory=list)
    """Changed code that is not judged, and that goes back to the base with the rest."""
    unloaded: set[str] = field(default_factory=set)
    """The paths in `code` that no test loads."""
    coverage: Coverage = field(default_factory=Coverage)

    @property
    def framework(self) -> Framework:
        return registry.framework(self.suite.runner)

    @cached_property
    def pieces(self) -> Pieces:
        return Pieces(self.code)

    @cached_property
    def passing(self) -> Tests:
        return frozenset(test for test, result in self.baseline.results.items() if result.outcome == "passed")

    def tests_reaching(self, path: str, span: Span | None) -> Tests | None:
        """The passing tests that run some code. None if that is not known."""
        if path in self.unloaded:
            return frozenset()
        tests = self.coverage.tests_reaching_span(path, *span) if span else None
        return None if tests is None else tests & self.passing

    @property
    def code_on_base(self) -> Contents:
        """The files that undo this part of the change, and keep its tests."""
        contents: dict[str, bytes | None] = {}
        for file in self.generated:
            contents |= file.as_on_base
        for each in self.code:
            if each.file.before is None or each.file.origin or not any(hunk.place.is_test for hunk in each.hunks):
                contents |= each.file.as_on_base
            else:
                text = undone(each.source.text, [hunk for hunk in each.hunks if not hunk.place.is_test])
                contents[each.file.path] = text.encode(each.source.encoding, "surrogateescape")
        return contents
