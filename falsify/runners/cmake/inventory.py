"""The inventory of a CMake suite, from its targets, the files that the compiler read, and the preprocessor."""

import json
import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from falsify import languages
from falsify.model.inventory import Inventory, Lines, Omission
from falsify.runners.c_sources import C_SUFFIXES, COMPILED_SUFFIXES, has_test_name
from falsify.runners.cmake.ctest import CTest
from falsify.runners.cmake.targets import Targets
from falsify.runners.command.omissions import MarkedArms
from falsify.runners.command.options import option_values, without_options
from falsify.runners.command.plans import Plan, ToolFailed
from falsify.runners.inventory import ProjectFiles, dependencies_in, path_in_project, test_folders

_CASE = re.compile(rb"(?m)^[ \t]*[A-Z0-9_]*(?:TEST|SCENARIO)[A-Z0-9_]*\s*\([^;{}]*\)\s*\{")
_MAIN = re.compile(rb"(?m)^[ \t]*(?:int|auto|void)\s+main\s*\(")
_FRAMEWORK = re.compile(rb'(?m)^\s*#\s*include\s*[<"](?:.*/)?(?:gtest\.h|gmock\.h|doctest\.h|catch2/.*|catch\.hpp)[>"]')
_INCLUDED = re.compile(rb'(?m)^\s*#\s*include\s*[<"](?:.*/)?(.+?)[>"]')
_NOT_COMPILED = Omission("no target of the CMake build compiles it here")


class _Unit(NamedTuple):
    """One compilation."""

    target: str
    folder: str
    argv: list[str]
    files: frozenset[str]
    """The files that it read, or only its source if it has not been built."""


def cmake_inventory(plan: Plan, build: Path, tests: Sequence[CTest]) -> Inventory:
    files, targets = ProjectFiles(plan.context, plan.job), Targets(build)
    sources, units = files.ending_in(C_SUFFIXES), list(_units(plan, build))
    programs = targets.test_programs(tests)
    in_tests = sources & {path for unit in units if unit.target in programs for path in unit.files}
    elsewhere = sources & {path for unit in units if unit.target not in programs for path in unit.files}
    # A test program often compiles the code under test too, and includes its headers.
    own = {path for path in in_tests - elsewhere if path.endswith(COMPILED_SUFFIXES)}
    with_cases = {path for path in in_tests if _CASE.search(files.read(path))}
    mains = own.intersection(_main_of(program, units, files, with_cases) for program in programs)
    helpers = {path for path in in_tests - elsewhere - (with_cases - own) if _FRAMEWORK.search(files.read(path))}
    test_code = (own & with_cases) | mains | helpers | set(filter(has_test_name, own))
    # The build knows nothing of a file that only another version of the project has.
    absent = sources - plan.context.tree.snapshot.listing.entries.keys()
    test_code |= {path for path in absent if has_test_name(path) or _FRAMEWORK.search(files.read(path))}
    compiled = in_tests | elsewhere
    left_out: dict[str, tuple[Omission, ...]] = dict.fromkeys(_not_compiled(plan, files, compiled), (_NOT_COMPILED,))
    return Inventory(
        test_files=frozenset(with_cases | mains),
        test_code=frozenset(test_code),
        test_folders=test_folders(test_code, sources),
        test_lines={
            path: _cases_in(path, files.read(path)) for path in files.targets if path in with_cases - test_code
        },
        sources=sources,
        untested=_demos(targets, tests, units, programs) & sources,
        left_out=left_out | _skipped_by_preprocessor(plan, files, units),
    )


def _units(plan: Plan, build: Path) -> Iterator[_Unit]:
    try:
        entries = json.loads((build / "compile_commands.json").read_bytes())
    except (OSError, ValueError) as error:
        raise ToolFailed(f"CMake did not list its compilations ({error})") from error
    resolve = cache(partial(path_in_project, plan.root))
    for entry in entries:
        folder, argv = entry["directory"], shlex.split(entry["command"])
        output = "".join(option_values(argv, "-o")[-1:])
        read = (entry["file"], *dependencies_in(Path(folder, f"{output}.d")))
        paths = frozenset(resolve(posixpath.join(folder, path)) for path in read)
        yield _Unit("".join(re.findall(r"CMakeFiles/([^/]+)\.dir/", output)[:1]), folder, argv, paths)


def _main_of(program: str, units: list[_Unit], files: ProjectFiles, with_cases: set[str]) -> str | None:
    """The file with the `main` of a program that has no cases. None if several have one, as code under test may."""
    read = (path for unit in units if unit.target == program for path in unit.files)
    paths = files.ending_in(COMPILED_SUFFIXES).intersection(read)
    found = [path for path in paths if _MAIN.search(files.read(path))]
    return found[0] if len(found) == 1 and paths.isdisjoint(with_cases) else None


def _not_compiled(plan: Plan, files: ProjectFiles, compiled: Collection[str]) -> set[str]:
    """The sources that no target has, and the headers that are included only where the compiler does not look."""
    present = plan.context.tree.snapshot.listing.entries
    sources = files.ending_in(C_SUFFIXES)
    unread = {path for path in sources if path in present and path not in compiled}
    found = {path for path in unread if path.endswith(COMPILED_SUFFIXES)}
    if headers := unread.intersection(files.targets) - found:
        named = {name for path in sources - unread | found for name in _INCLUDED.findall(files.read(path))}
        found |= {path for path in headers if posixpath.basename(path).encode() in named}
    return found


def _demos(targets: Targets, tests: Sequence[CTest], units: list[_Unit], programs: set[str]) -> frozenset[str]:
    """The sources of programs that no test runs and that are not installed, in a folder that has nothing else."""
    run = programs | {target.name for test in tests for target in targets.run_by(test)}
    idle = {target.name for target in targets.all if target.is_program and not target.is_installed} - run
    used = {path.partition("/")[0] for unit in units if unit.target not in idle for path in unit.files}
    files = (path for unit in units if unit.target in idle for path in unit.files)
    return frozenset(path for path in files if "/" in path and path.partition("/")[0] not in used)


def _cases_in(path: str, source: bytes) -> tuple[Lines, ...]:
    """The lines of the test cases in a file that also has code under test."""
    text = languages.decode(path, source)
    with suppress(languages.Stale):
        cases = [statement for statement, _ in languages.walk(languages.outline(path, source)) if statement.is_test]
        return tuple((text.count("\n", 0, case.start) + 1, text.count("\n", 0, case.end) + 1) for case in cases)
    return ()


def _skipped_by_preprocessor(plan: Plan, files: ProjectFiles, units: list[_Unit]) -> dict[str, tuple[Omission, ...]]:
    """The arms of `#if` that no compilation takes. Each arm gets a marker, and the preprocessor shows which stay."""
    read = {path for unit in units for path in unit.files}
    arms = MarkedArms({path: files.read(path) for path in files.targets if path in read and path.endswith(C_SUFFIXES)})
    if arms.unseen:
        plan.context.tree.prepare({**plan.job.contents, **arms.contents})
    for unit in units:
        if reachable := [marker for marker, (path, _) in arms.unseen.items() if path in unit.files]:
            try:
                arms.see(plan.ask([*without_options(unit.argv, ["-o"]), "-E", "-P", "-w"], unit.folder))
            except ToolFailed:
                arms.see(" ".join(reachable))  # nothing shows that they are left out
    return arms.left_out()
