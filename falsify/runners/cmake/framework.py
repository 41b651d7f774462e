"""CMake's suites and test files. A suite has `-S FOLDER`, `-DNAME=VALUE`, `--target NAME` and ctest's own filters."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from falsify.runners.c_sources import C_SUFFIXES, CMAKE_MANIFEST, has_test_name
from falsify.runners.cmake.suites import union
from falsify.runners.command.options import option_values
from falsify.runners.framework import Framework, folders_of

if TYPE_CHECKING:
    from falsify.runners.base import Runner, WorkerContext


class CMake(Framework):
    name = "cmake"
    suffixes = C_SUFFIXES
    manifests = configuration_files = (CMAKE_MANIFEST,)

    def start(self, context: "WorkerContext") -> "Runner":
        from falsify.runners.cmake.plan import CMakePlan  # other projects need not pay for these imports
        from falsify.runners.command.kept import KeptBuilds
        from falsify.runners.command.runner import CommandRunner

        kept = KeptBuilds(context.tree, self.name)
        return CommandRunner(context, partial(CMakePlan, kept), kept=kept)

    def home(self, root: Path, path: str) -> str | None:
        """The outermost folder with a CMakeLists.txt, since the inner ones are mostly parts of it."""
        return next(
            (folder for folder in reversed(folders_of(path)) if (root / folder / CMAKE_MANIFEST).is_file()), None
        )

    def whole_suite(self, root: Path, path: str) -> tuple[str, ...]:
        home = self.home(root, path)
        return ("-S", home) if home and home != "." else ()

    def is_test_file(self, path: str) -> bool:
        return path.endswith(C_SUFFIXES) and self.is_test_code(path)

    def is_test_code(self, path: str) -> bool:
        return has_test_name(path)

    def joined(self, suites: Iterable[Sequence[str]]) -> tuple[str, ...]:
        return union(suites)

    def paths_in(self, suite: Sequence[str]) -> list[str]:
        return option_values(suite, "-S")
