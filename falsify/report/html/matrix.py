"""What each test did under each mutant, as far as the receipt shows it."""

from collections import Counter

from falsify.model.receipt import Receipt, Row
from falsify.model.words import one_line
from falsify.report import rows


class Matrix:
    """The script knows a test by its place in `tests`, and a suite by its key in `suites`."""

    def __init__(self, receipt: Receipt) -> None:
        self._receipt = receipt
        # Most of a project's tests have nothing to do with a change, so `prove` shows only the new and the failing.
        ran = (test for suite in receipt.suites.values() for test in suite if receipt.kind != "prove")
        failed = (test for row in receipt.mutants for test in row.failed)
        self._ids = sorted({*(test.id for test in receipt.tests), *ran, *failed})
        self._numbers = {test: number for number, test in enumerate(self._ids)}
        self.suites = {key: self._numbered(suite) for key, suite in receipt.suites.items()}

    def tests(self) -> list[dict[str, object]]:
        """A test is named without its file unless another has the same name."""
        new, never = {test.id for test in self._receipt.tests}, self._never_failed()
        names = Counter(map(rows.short_name, self._ids))
        return [
            {
                "id": one_line(test),
                "name": one_line(test if names[rows.short_name(test)] > 1 else rows.short_name(test)),
                "isNew": test in new,
                "neverFails": test in never,
            }
            for test in self._ids
        ]

    def column(self, row: Row) -> dict[str, object]:
        """`suite` is given only if all of it is known to have run, since only then did the other tests pass."""
        ran_whole = self._ran_whole(row)
        others_passed = ran_whole and bool(row.counts and row.counts.passed) and self._receipt.kind != "discover"
        return {
            "failed": self._numbered(row.failed),
            "suite": row.suite_key if ran_whole else None,
            "gone": self._numbered(row.cases_gone),
            "restsOnOne": others_passed and row.verdict == "proved" and len(row.failed) == 1,
        }

    def _numbered(self, tests: list[str]) -> list[int]:
        return [self._numbers[test] for test in tests if test in self._numbers]

    def _ran_whole(self, row: Row) -> bool:
        results = row.counts.passed + row.counts.failed - len(row.cases_new) if row.counts else 0
        suite = self._receipt.suites.get(row.suite_key)
        return suite is not None and results + len(row.cases_gone) >= len(suite)

    def _never_failed(self) -> set[str]:
        """The tests that had every chance to fail, and did not.

        The runs of a generated mutant end once some test has caught it, so a test that did not get its turn may be
        sound.
        """
        receipt = self._receipt
        if receipt.kind == "prove":
            return {test.id for test in receipt.tests if test.tried and test.base != "red" and not test.red_under}
        whole = {row.suite_key for row in receipt.mutants if self._ran_whole(row)}
        never = {test for key in whole for test in receipt.suites[key]}
        caught = (row for row in receipt.mutants if row.failed and not row.spec)
        for key in {row.suite_key if self._ran_whole(row) else None for row in caught}:
            never.intersection_update([] if key is None else receipt.suites[key])
        return never.difference(test for row in receipt.mutants for test in row.failed)
