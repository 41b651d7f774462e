"""The inventory of a Python suite, from what pytest's collection or unittest's loader found."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from falsify.model.ids import PathIds
from falsify.model.inventory import Inventory
from falsify.model.run import Run
from falsify.runners.base import Job, WorkerContext
from falsify.runners.inventory import ProjectFiles, is_inside, test_folders

PYTHON_SUFFIXES = (".py", ".pyi", ".pyw")
_USES_FRAMEWORK = re.compile(rb"(?m)^\s*(import|from) (pytest|unittest|django\.test)\b")
_DEFINES_TEST = re.compile(rb"(?m)^\s*(async )?def test|^class Test")


def has_default_test_name(path: str) -> bool:
    """Whether pytest or unittest would look in this file with no configuration. It may still hold no test."""
    name = posixpath.basename(path)
    return name.endswith(".py") and (name.startswith("test") or name.endswith("_test.py"))


def python_inventory(context: WorkerContext, job: Job, run: Callable[[Job], Run]) -> Inventory:
    """Collect the suite's tests with `run`, without running any, and sort the project's files by what that found."""
    listing = run(replace(job, only=frozenset(), keep_going=True))
    if listing.ending != "finished":
        return Inventory(problem=listing.trouble)
    files = ProjectFiles(context, job)
    present, sources = set(files.paths), files.ending_in(PYTHON_SUFFIXES)
    collected = defaultdict(list)
    for test in listing.deselected:
        collected[PathIds().file_of(test)].append(test)
    unlisted = present.intersection([*listing.skipped_modules, *listing.broken_modules])
    tests = {path for path in present.intersection(collected) if _is_made_of(files.read(path), path, collected[path])}
    tests |= {
        path
        for path in sources - tests
        if (path in unlisted or has_default_test_name(path))
        and _looks_like_tests(files.read(path), is_imported=path in listing.loaded and path not in unlisted)
    }
    conftests = {path for path in sources if posixpath.basename(path) == "conftest.py"}
    modules = {path for path in sources - conftests if posixpath.basename(path) != "__init__.py"}
    return Inventory(
        test_files=frozenset(present.intersection(collected) | (unlisted & tests)),
        test_code=frozenset(tests | conftests),
        test_folders=(folders := test_folders(tests, modules)),
        sources=sources,
        untested=_untested({path for path in sources - tests - conftests if not is_inside(path, folders)}, listing),
        tests=tuple(listing.deselected),
    )


def _is_made_of(source: bytes, path: str, tests: list[str]) -> bool:
    """Whether a file defines these tests. Doctests, and the items that a linter's plugin adds, are in source files."""
    names = {PathIds().function_of(test).partition("::")[2].partition("::")[0] for test in tests}
    names.discard(posixpath.basename(path).removesuffix(".py"))  # the doctest of a module
    defined = {name.decode() for name in re.findall(rb"(?m)^\s*(?:async def |def |class )?(\w+)\s*[(:=]", source)}
    return not path.endswith(".py") or not names.isdisjoint(defined)


def _looks_like_tests(source: bytes, is_imported: bool) -> bool:
    """For a file in which no test was listed: it was skipped, deselected or out of the suite's reach, or has none."""
    return bool(_DEFINES_TEST.search(source)) and (not is_imported or bool(_USES_FRAMEWORK.search(source)))


def _untested(code: Collection[str], listing: Run) -> frozenset[str]:
    """The sources in top-level folders that are no package, and from which the tests import nothing."""
    imported = {path.partition("/")[0] for path in code if path in listing.loaded}
    if not imported:  # the tests start programs, or import as they run, so nothing shows what they cover
        return frozenset()
    packages = {path.partition("/")[0] for path in code if path.partition("/")[2] == "__init__.py"}
    tested = {"src", *imported, *packages}
    return frozenset(path for path in code if "/" in path and path.partition("/")[0] not in tested)
