"""The ids of cargo's tests."""

import re

from falsify.model.ids import TestId, TestIds

DOC_TEST = re.compile(r"(.*?)(?: -)? \(line (\d+)\)")


class CargoIds(TestIds):
    """A doc-test, `src/lib.rs - item (line 12)`, is a case of its item, since its line moves with the code above it."""

    def split(self, test: str) -> TestId:
        doc = DOC_TEST.fullmatch(test)
        return TestId(doc[1], test.removeprefix(doc[1])) if doc else TestId(test)


def printed_name(test: str) -> str:
    """The name that libtest has for the test with this id."""
    return re.sub(r"^(?:.*\.rs|(?:\w+:)?doc(?=\S+ - ))(#\d+)?::", "", test)
