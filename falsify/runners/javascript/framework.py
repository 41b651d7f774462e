"""The ids, suites and test files of vitest, jest, mocha and `node --test`."""

import pkgutil
import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from falsify.model.ids import TestId, TestIds
from falsify.runners.base import Runner, WorkerContext
from falsify.runners.framework import Framework, folders_of
from falsify.runners.javascript.packages import is_workspace, packages_around

SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_TEST_FILE = re.compile(r"(^|/)(test|__tests__)/|(^|[/._-])(test|spec)\.\w+$|(^|/)test-[^/]+$")
_TEST_FOLDERS = frozenset({"test", "tests", "__tests__", "__mocks__", "__snapshots__", "__fixtures__"})


class JavaScriptIds(TestIds):
    """`FILE::describe::title`. A title is free text, so brackets in it do not make it a case."""

    def split(self, test: str) -> TestId:
        file, separator, _ = test.partition("::")
        # The first part of an abbreviated id may be a title, such as `describe("index.js")`.
        is_file = "/" in file or "*" in file or re.search(r"(\b|_)(tests?|spec)(\b|_)", file)
        return TestId(test, file=file if separator and is_file and file.endswith(SUFFIXES) else None)


class JavaScript(Framework):
    """A suite has test files and folders, as paths from the project root, and the runner's own options."""

    ids = JavaScriptIds()
    configuration_files = ("package.json", "tsconfig.json")
    suffixes = SUFFIXES

    @property
    def suite_is_paths(self) -> bool:
        return True

    def start(self, context: WorkerContext) -> Runner:
        runner: Runner = pkgutil.resolve_name("falsify.runners.javascript.runner:JavaScriptRunner")(context)
        return runner

    def home(self, root: Path, path: str) -> str | None:
        return next((one.folder for one in packages_around(root, path)[:1] if one.runner == self.name), None)

    def whole_suite(self, root: Path, path: str) -> tuple[str, ...]:
        """The nearest package. In a workspace it is also the root, since one member's tests may load another's code."""
        around = packages_around(root, path)
        workspace = [package for package in around[1:] if is_workspace(root / package.folder)][-1:]
        # The root's own test script may leave a member out.
        is_covered = workspace and not (workspace[0].scripts and around[0].scripts)
        folders = tuple(package.folder for package in workspace + ([] if is_covered else around[:1]))
        return () if folders == (".",) else folders

    def is_test_file(self, path: str) -> bool:
        return path.endswith(SUFFIXES) and not path.endswith(".d.ts") and bool(_TEST_FILE.search(path))

    def is_test_code(self, path: str) -> bool:
        *folders, name = path.split("/")
        is_setup = re.match(r"(vitest|jest)\.|setupTests\.|.*\.(test|spec)-d\.ts$", name)
        return self.is_test_file(path) or bool(is_setup) or not _TEST_FOLDERS.isdisjoint(folders)

    def suite_for(self, tests: Iterable[str]) -> tuple[str, ...]:
        """The tests' files, or for a pattern the folder that it stays in."""
        files = (self.ids.file_of(test) or "" for test in tests)
        places = {posixpath.dirname(file.partition("*")[0]) if "*" in file else file for file in files}
        return () if "" in places else tuple(sorted(places))

    def suite_for_files(self, files: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(set(files)))

    def paths_in(self, suite: Sequence[str]) -> list[str]:
        """The words before the first option. Those after it may be values of options."""
        end = next((place for place, arg in enumerate(suite) if arg.startswith("-")), len(suite))
        return [posixpath.normpath(arg) for arg in suite[:end]]

    def suites_at(self, suite: tuple[str, ...], root: Path) -> list[tuple[str, ...]]:
        """A file that is not there gives way to the nearest folder that is."""
        paths = self.paths_in(suite)
        existing = (next(place for place in folders_of(path) if (root / place).exists()) for path in paths)
        return [(*dict.fromkeys(existing), *suite[len(paths) :])]

    def missing_file(self, falsifier: str, paths: Collection[str]) -> str | None:
        file = self.ids.file_of(falsifier)
        return None if not file or "*" in file or file in paths else file


class Vitest(JavaScript):
    name = "vitest"


class Jest(JavaScript):
    name = "jest"


class Mocha(JavaScript):
    name = "mocha"


class Node(JavaScript):
    name = "node"
