"""pytest's ids, suites and test files."""

import os
import posixpath
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from falsify.model.ids import PathIds
from falsify.runners.base import Capabilities, Runner, WorkerContext
from falsify.runners.framework import Framework
from falsify.runners.python_inventory import PYTHON_SUFFIXES

_TEST_FOLDERS = frozenset({"test", "tests"})


class Pytest(Framework):
    name = "pytest"
    ids: PathIds = PathIds()
    capabilities = Capabilities(forks=True, takes_turns=True, may_build_first=False, runs_in_python=True)
    suffixes = PYTHON_SUFFIXES
    configuration_files = (
        *("conftest.py", "pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
        *("pyproject.toml", "tox.ini", "setup.cfg"),
    )

    def start(self, context: WorkerContext) -> Runner:
        from falsify.runners.pytest.runner import PytestRunner  # a fully cached run starts no process

        return PytestRunner(context)

    def is_test_file(self, path: str) -> bool:
        name = posixpath.basename(path)
        return name.endswith(".py") and (name.startswith("test_") or name.endswith("_test.py") or name == "tests.py")

    def is_test_code(self, path: str) -> bool:
        *folders, name = path.split("/")
        return self.is_test_file(path) or name == "conftest.py" or not _TEST_FOLDERS.isdisjoint(folders)

    def suite_for(self, tests: Iterable[str]) -> tuple[str, ...]:
        """The tests' files, or for a pattern the folder that it stays in."""
        files = map(self.ids.file_of, tests)
        places = {posixpath.dirname(file.partition("*")[0]) if "*" in file else file for file in files}
        return () if "" in places else tuple(sorted(places))

    def suite_for_files(self, files: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(set(files)))

    def paths_in(self, suite: Sequence[str]) -> list[str]:
        return [posixpath.normpath(self.ids.file_of(arg)) for arg in suite if not arg.startswith("-")]

    def suites_at(self, suite: tuple[str, ...], root: Path) -> list[tuple[str, ...]]:
        """A file that is not there gives way to its folder. Then, should a named test be missing, to its file."""
        existing = tuple(self._existing(arg, root) for arg in suite)
        return list(dict.fromkeys([existing, tuple(dict.fromkeys(map(self.ids.file_of, existing)))]))

    def missing_file(self, falsifier: str, paths: Collection[str]) -> str | None:
        file = self.ids.file_of(falsifier)
        return None if "*" in file or file in paths else file

    def _existing(self, arg: str, root: Path) -> str:
        path = self.ids.file_of(arg)
        if arg.startswith("-") or (root / path).exists() or not (path.endswith(".py") or "/" in path):
            return arg
        while path and not (root / path).exists():
            path = os.path.dirname(path)
        return path or "."
