"""The ids of Go's tests."""

from falsify.model.ids import TestId, TestIds


class GoIds(TestIds):
    """`FOLDER::TestName/subtest`, where the root is `.` and subtests are the cases of their function."""

    def split(self, test: str) -> TestId:
        folder, separator, _ = test.partition("::")
        is_subtest_name = folder.startswith(("Test", "Example", "Fuzz")) and "/" in folder
        prefix = f"{folder}::" if separator and folder and not is_subtest_name else ""
        function, slash, case = test.removeprefix(prefix).partition("/")
        return TestId(prefix + function, slash + case, folder if prefix else None)
