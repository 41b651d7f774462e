"""The tests that ctest knows of, and a file of our own from which it runs them.

Each test keeps its own process and all its properties, so ctest stays the judge. Only the arguments change, so that
the program reports each of its cases.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from falsify.runners.cmake.frameworks import Kind, kind_of

# With one of these, ctest's verdict is not that of the cases, or rests on the text that the program prints by default.
_JUDGED_AS_A_WHOLE = ("WILL_FAIL", "PASS_REGULAR_EXPRESSION", "DISABLED")


class CTest(NamedTuple):
    name: str
    command: Sequence[str]
    """Empty if its program is missing."""
    properties: dict[str, Any]
    kind: Kind | None
    """Its program's framework. None if the test counts as one case, under its own name."""
    is_listed: bool = True
    """False for a program that ctest does not know of."""

    @property
    def folder(self) -> str:
        return str(self.properties["WORKING_DIRECTORY"])

    @property
    def is_fixture(self) -> bool:
        return "FIXTURES_SETUP" in self.properties or "FIXTURES_CLEANUP" in self.properties


class Invocation(NamedTuple):
    test: CTest
    cases: Sequence[str] = ()
    """Empty for all that the test has."""

    def command(self, results: Path) -> list[str]:
        program, *args = self.test.command or ["NOT_AVAILABLE"]
        return [program, *(self.test.kind.arguments(args, self.cases, results) if self.test.kind else args)]


def read_listing(listing: str, build: Path, *, may_search: bool, is_partial: bool) -> list[CTest]:
    """The tests in the output of `ctest --show-only=json-v1`. `is_partial` says that only some targets were built.

    If it lists none and `may_search`, they are the programs in `build` that use a known framework.
    """
    try:
        listed = json.JSONDecoder().raw_decode(listing[listing.find("{\n") :])[0]["tests"]
    except ValueError:
        return []
    if not listed and may_search:
        files = (path for path in sorted(build.rglob("*")) if not path.suffix and "CMakeFiles" not in path.parts)
        return [
            CTest(path.name, [str(path)], {"WORKING_DIRECTORY": path.parent}, kind, is_listed=False)
            for path in files
            if (kind := kind_of(str(path)))
        ]
    kinds = {program: kind_of(program) for program in {test["command"][0] for test in listed if "command" in test}}
    tests = []
    for test in (test for test in listed if "command" in test or not is_partial):
        properties = {"WORKING_DIRECTORY": build} | {one["name"]: one["value"] for one in test.get("properties", ())}
        has_cases = "command" in test and not any(map(properties.get, _JUDGED_AS_A_WHOLE))
        kind = kinds[test["command"][0]] if has_cases else None
        tests.append(CTest(test["name"], test.get("command", ()), properties, kind))
    return tests


def results_file(folder: Path, number: int) -> Path:
    """Where the invocation with this number, which counts from 1 as ctest's do, writes its report."""
    return folder / f"results-{number}.xml"


def write_test_file(folder: Path, invocations: Sequence[Invocation]) -> None:
    lines = []
    for number, invocation in enumerate(invocations, 1):
        name, command = invocation.test.name, invocation.command(results_file(folder, number))
        properties = [word for key, value in invocation.test.properties.items() for word in _property(key, value)]
        lines.append(f"add_test({' '.join(map(_quoted, [name, *command]))})")
        lines.append(f"set_tests_properties({_quoted(name)} PROPERTIES {' '.join(map(_quoted, properties))})")
    folder.mkdir()
    (folder / "CTestTestfile.cmake").write_text("\n".join(lines), "utf-8", "surrogateescape")


def _property(key: str, value: Any) -> list[str]:
    """Its name and value as CMake spells them. The few whose values have parts bear on no result, and are dropped."""
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict) for item in items):
        return []
    words = (f"{item:g}" if isinstance(item, float) else str(item) for item in items)
    return [key, ";".join(word.replace(";", "\\;") for word in words)]


def _quoted(text: str) -> str:
    return '"' + re.sub(r'[\\"$]', r"\\\g<0>", text) + '"'
