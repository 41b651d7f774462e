"""Cargo's suites and test files. A suite is the arguments of `cargo test`."""

import posixpath
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from falsify.runners.cargo.ids import CargoIds
from falsify.runners.cargo.target import MANIFEST, is_workspace
from falsify.runners.command.options import option_values
from falsify.runners.framework import Framework, folders_of

if TYPE_CHECKING:
    from falsify.runners.base import Runner, WorkerContext


class Cargo(Framework):
    name = "cargo"
    ids = CargoIds()
    suffixes = (".rs",)
    manifests = (MANIFEST,)
    configuration_files = (MANIFEST, "rust-toolchain", "rust-toolchain.toml")

    def start(self, context: "WorkerContext") -> "Runner":
        from falsify.runners.cargo.plan import CargoPlan  # other projects need not pay for these imports
        from falsify.runners.command.kept import KeptBuilds
        from falsify.runners.command.runner import CommandRunner

        kept = KeptBuilds(context.tree, self.name)
        return CommandRunner(context, partial(CargoPlan, kept), kept=kept)

    def whole_suite(self, root: Path, path: str) -> tuple[str, ...]:
        """That of the workspace around `path`, or else of its crate."""
        if (root / MANIFEST).is_file():
            return ()
        workspaces = (folder for folder in folders_of(path) if is_workspace(root / folder / MANIFEST))
        folder = next(workspaces, None) or self.home(root, path)
        return ("--manifest-path", posixpath.join(folder, MANIFEST)) if folder else ()

    def is_test_file(self, path: str) -> bool:
        return path.endswith(".rs")

    def is_test_code(self, path: str) -> bool:
        return not {"tests", "benches", "tests.rs"}.isdisjoint(path.split("/"))

    def paths_in(self, suite: Sequence[str]) -> list[str]:
        return option_values(suite, "--manifest-path")
