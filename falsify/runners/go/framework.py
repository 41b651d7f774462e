"""Go's ids, suites and test files. A suite is the arguments of `go test`, with packages as paths from the root."""

import posixpath
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from falsify.runners.base import Capabilities
from falsify.runners.framework import Framework
from falsify.runners.go.ids import GoIds
from falsify.runners.go.modules import MANIFEST, folder_of_package, is_package, modules_testing

if TYPE_CHECKING:
    from falsify.runners.base import Runner, WorkerContext


class Go(Framework):
    name = "go"
    ids = GoIds()
    capabilities = Capabilities(names_functions=True, may_build_first=False)
    configuration_files = ("go.mod", "go.work")
    suffixes = (".go",)
    manifests = (MANIFEST,)

    def start(self, context: "WorkerContext") -> "Runner":
        from falsify.runners.command.runner import CommandRunner  # other projects need not pay for these imports
        from falsify.runners.go.plan import GoPlan
        from falsify.runners.go.programs import Programs

        programs = Programs(context.tree)
        return CommandRunner(context, partial(GoPlan, programs), kept=programs.slot)

    def whole_suite(self, root: Path, path: str) -> tuple[str, ...]:
        """That of its module, and of the modules that use this copy of it."""
        home = self.home(root, path)
        homes = modules_testing(root, home) if home else ["."]
        return () if homes == ["."] else tuple("./..." if home == "." else f"./{home}/..." for home in homes)

    def is_test_file(self, path: str) -> bool:
        return path.endswith("_test.go")

    def is_test_code(self, path: str) -> bool:
        return self.is_test_file(path) or "testdata" in path.split("/")

    def suite_for(self, tests: Iterable[str]) -> tuple[str, ...]:
        folders = {self.ids.file_of(test) or "*" for test in tests}
        return () if any("*" in folder for folder in folders) else _packages(folders)

    def function_key(self, test: str) -> str:
        """The bare name, since `-run` holds for each package."""
        return self.ids.function_of(test).rpartition("::")[2]

    def suite_for_functions(self, tests: Collection[str]) -> tuple[str, ...]:
        return (*self.suite_for(tests), f"-run=^({'|'.join(super().suite_for_functions(tests))})$")

    def suite_for_files(self, files: Iterable[str]) -> tuple[str, ...]:
        return _packages(posixpath.dirname(file) if file.endswith(".go") else file for file in files)

    def paths_in(self, suite: Sequence[str]) -> list[str]:
        return [folder_of_package(arg) for arg in suite if is_package(arg)]

    def suites_at(self, suite: tuple[str, ...], root: Path) -> list[tuple[str, ...]]:
        """A package that is not there is left out."""
        return [tuple(arg for arg in suite if not is_package(arg) or (root / folder_of_package(arg)).is_dir())]


def _packages(folders: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({"." if folder in ("", ".") else f"./{folder}" for folder in folders}))
