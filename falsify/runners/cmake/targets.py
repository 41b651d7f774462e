"""A build's targets, from CMake's file API."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from falsify.runners.c_sources import has_test_name
from falsify.runners.cmake.ctest import CTest
from falsify.runners.cmake.frameworks import kind_of
from falsify.runners.command.plans import ToolFailed

QUERY = ".cmake/api/v1/query/codemodel-v2"
_CTESTS_FILES = (".cmake", ".tcl", "CMakeCache.txt")


class Target(NamedTuple):
    name: str
    files: frozenset[str]
    """What it makes, by real paths."""
    sources: tuple[str, ...]
    is_program: bool
    is_installed: bool


class Targets:
    """Making one raises ToolFailed if CMake has not described the build in `folder`."""

    def __init__(self, folder: Path) -> None:
        self._folder = os.path.realpath(folder)
        reply = folder / ".cmake/api/v1/reply"
        try:
            model = _read(reply / _read(max(reply.glob("index-*.json")))["reply"]["codemodel-v2"]["jsonFile"])
            described = [_read(reply / target["jsonFile"]) for target in model["configurations"][0]["targets"]]
        except (OSError, ValueError, LookupError) as error:
            raise ToolFailed(f"CMake did not describe its targets ({error})") from error
        self.all = [
            Target(
                one["name"],
                frozenset(os.path.realpath(folder / file["path"]) for file in one.get("artifacts", ())),
                tuple(source["path"] for source in one.get("sources", ())),
                one["type"] == "EXECUTABLE",
                "install" in one,
            )
            for one in described
        ]
        self._by_file = {file: target for target in self.all for file in target.files}

    def run_by(self, test: CTest) -> list[Target]:
        """The targets that a test's command names: its program, or one that a wrapper starts."""
        paths = (os.path.realpath(os.path.join(test.folder, word)) for word in test.command if "\0" not in word)
        return [self._by_file[path] for path in paths if path in self._by_file]

    def test_programs(self, tests: Sequence[CTest]) -> set[str]:
        """The names of the targets that exist only to test. A test may also run the product, to check its output."""
        is_test: dict[Target, bool] = {}
        for test in tests:
            for target in self.run_by(test)[:1]:
                takes_input = os.path.realpath(os.path.join(test.folder, test.command[-1])) not in target.files
                is_test[target] = is_test.get(target, True) and not takes_input and not target.is_installed
        return {
            target.name
            for target, is_plain_test in is_test.items()
            if is_plain_test
            or any(map(kind_of, target.files))
            or (not target.is_installed and any(map(has_test_name, target.sources)))
        }

    def needed_by(self, tests: Sequence[CTest], opened: Iterable[Path]) -> dict[str, set[str]]:
        """The targets that each test needs, given the files that the suite opened. A test that may need any is absent.

        Those are its own program, and each helper, plugin or library that any test opened.
        """
        paths = {path for path in map(os.path.realpath, opened) if path.startswith(f"{self._folder}/")}
        if any(path not in self._by_file and not path.endswith(_CTESTS_FILES) for path in paths):
            return {}  # nothing says which target made it
        shared = {self._by_file[path].name for path in paths if path in self._by_file} - self.test_programs(tests)
        return {
            test.name: shared | {target.name for target in own}
            for test in tests
            if (own := self.run_by(test)) and "FIXTURES_REQUIRED" not in test.properties
        }


def _read(file: Path) -> Any:
    return json.loads(file.read_bytes())
