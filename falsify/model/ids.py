"""A test's id and its parts. Each runner spells ids in its own way, and supplies the one function that splits them."""

from typing import NamedTuple


class TestId(NamedTuple):
    """The parts of an id. The id itself is `function + case`."""

    function: str
    """The id of the test function."""
    case: str = ""
    """What tells one case of that function from the others, such as `[empty]` or `/empty`."""
    file: str | None = None
    """The file or folder that holds the test, from the project root, if the id names one."""


class TestIds:
    """Reads the ids of a runner of which nothing is known. `name[case]` is a case, and `a title [7]` is not."""

    __test__ = False

    def split(self, test: str) -> TestId:
        function = test.partition("[")[0]
        has_case = test.endswith("]") and function and not function.endswith(" ")
        return TestId(function, test.removeprefix(function)) if has_case else TestId(test)

    def function_of(self, test: str) -> str:
        return self.split(test).function

    def file_of(self, test: str) -> str | None:
        return self.split(test).file

    def name_of(self, test: str) -> str:
        return self.function_of(test).rpartition("::")[2]

    def pattern_for_file(self, test: str) -> str:
        """A pattern for all the tests in the file of `test`, or the id itself where it names no file."""
        file = self.file_of(test)
        return f"{file}::*" if file and "::" in test else test


class PathIds(TestIds):
    """Reads ids of the form `PATH::name[case]`, as pytest spells them."""

    def split(self, test: str) -> TestId:
        path, separator, name = test.partition("::")
        function, case, _ = super().split(name)
        return TestId(path + separator + function, case, path)

    def file_of(self, test: str) -> str:
        return test.partition("::")[0]
