"""What is known of a runner before anything runs: how it spells ids and suites, and which files are its tests."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path, PurePosixPath

from falsify.model.ids import PathIds, TestIds
from falsify.model.inventory import Inventory
from falsify.runners.base import Capabilities, Runner, WorkerContext


def folders_of(path: str) -> list[str]:
    """`path`, in case it is a folder, and each folder above it up to `.`."""
    return [str(folder) for folder in (PurePosixPath(path), *PurePosixPath(path).parents)]


class Framework:
    """One kind of runner. The answers here are those for a runner of which nothing is known, such as a `[runner]`.

    Paths are POSIX, from the project root. A suite is the arguments in `Suite.args`, and an empty one has all the
    tests that the runner finds by itself.
    """

    name = ""
    ids = TestIds()
    capabilities = Capabilities()
    configuration_files: tuple[str, ...] = ()
    """The names of the files that change a run if they appear in a test's folder, or in one above it."""
    suffixes: tuple[str, ...] = ()
    """Those of the source files that it tests."""
    manifests: tuple[str, ...] = ()
    """The names of the files that mark the folder in which it runs, such as `go.mod`."""

    @property
    def suite_is_paths(self) -> bool:
        """Whether a suite is mainly test files and folders, which are then checked and tidied as paths."""
        return isinstance(self.ids, PathIds)

    def start(self, context: WorkerContext) -> Runner:
        """Make the object that runs this framework's suites in one worker's tree."""
        raise NotImplementedError

    def home(self, root: Path, path: str) -> str | None:
        """The folder in which it would run the tests of the file or folder at `path`. None if it is not used there."""
        marked = (folder for folder in folders_of(path) for name in self.manifests if (root / folder / name).is_file())
        return next(marked, None)

    def whole_suite(self, root: Path, path: str) -> tuple[str, ...]:
        """The suite of all the tests in the `home` of `path`. It is empty where that is the project root."""
        return ()

    def guess_inventory(self, paths: Collection[str], problem: str = "") -> Inventory:
        """An inventory from the names of the project's files, for when the toolchain cannot be asked."""
        return Inventory(
            test_files=frozenset(filter(self.is_test_file, paths)),
            test_code=frozenset(filter(self.is_test_code, paths)),
            sources=frozenset(path for path in paths if path.endswith(self.suffixes)),
            problem=problem,
        )

    def is_test_file(self, path: str) -> bool:
        """A guess, from its name, at whether a file has tests. Where a worker is at hand, ask for the `Inventory`."""
        return False

    def is_test_code(self, path: str) -> bool:
        """The same guess at whether the whole file belongs to the tests, as a helper or a fixture also does."""
        return self.is_test_file(path)

    def suite_for(self, tests: Iterable[str]) -> tuple[str, ...]:
        """The focused suite that has these tests. They are ids, or a spec's patterns."""
        return ()

    def joined(self, suites: Iterable[Sequence[str]]) -> tuple[str, ...]:
        """One suite with the tests of all these, which are from `suite_for` or `Run.suites`."""
        return tuple(dict.fromkeys(arg for suite in suites for arg in suite))

    def function_key(self, test: str) -> str:
        """What the tests have in common that `suite_for_functions` cannot tell apart."""
        return self.ids.function_of(test)

    def suite_for_functions(self, tests: Collection[str]) -> tuple[str, ...]:
        """The suite of just the functions of these tests, where a suite can name functions."""
        return tuple(dict.fromkeys(map(self.function_key, tests)))

    def suite_for_files(self, files: Iterable[str]) -> tuple[str, ...]:
        """The focused suite that has the tests in these files."""
        return ()

    def paths_in(self, suite: Sequence[str]) -> list[str]:
        """The files and folders that a suite may name."""
        return []

    def suites_at(self, suite: tuple[str, ...], root: Path) -> list[tuple[str, ...]]:
        """Suites to try in turn for another revision, at `root`, which may lack some of this suite's tests."""
        return [suite]

    def missing_file(self, falsifier: str, paths: Collection[str]) -> str | None:
        """The file that a falsifier names, if it is not among the project's `paths` and so the suite cannot start."""
        return None
