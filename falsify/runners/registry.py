"""The table of runners, and the choice of one for a file or a mutant."""

import posixpath
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from falsify import model
from falsify.runners.base import Capabilities
from falsify.runners.cargo.framework import Cargo
from falsify.runners.cmake.framework import CMake
from falsify.runners.custom.framework import Declared
from falsify.runners.framework import Framework, folders_of
from falsify.runners.go.framework import Go
from falsify.runners.javascript.framework import Jest, Mocha, Node, Vitest
from falsify.runners.pytest.framework import Pytest
from falsify.runners.unittest.framework import Django, Unittest
from falsify.runners.unittest.projects import python_test_files, wants_unittest

PYTEST, _UNITTEST, _DJANGO = Pytest(), Unittest(), Django()
_OTHER_LANGUAGES = (Vitest(), Jest(), Mocha(), Node(), Go(), Cargo(), CMake())
BUILT_IN: dict[str, Framework] = {one.name: one for one in (PYTEST, _UNITTEST, _DJANGO, *_OTHER_LANGUAGES)}
SOURCE_SUFFIXES = tuple({suffix: None for one in BUILT_IN.values() for suffix in one.suffixes})


def framework(runner: model.Runner) -> Framework:
    return Declared(runner) if isinstance(runner, model.Command) else BUILT_IN[runner]


def capabilities(suite: model.Suite) -> Capabilities:
    return framework(suite.runner).capabilities


def detect(project: model.Project, path: str) -> model.Runner | None:
    """The built-in runner whose tests would cover the file or folder at `path`, or None if none fits.

    A source file goes by its language. Any other path goes by the nearest manifest, such as `go.mod`.
    """
    found = _detect(project, path)
    return found.name if found else None


def find(project: model.Project, file: str | None, tests: Sequence[str] = ()) -> model.Runner | None:
    """The runner whose tests may read `file`, or None if the project has none that could.

    `tests` has a mutant's falsifiers, and then its suite. A test file that is named decides, so Python tests may cover
    code in any language. Otherwise `file` does. Where no built-in runner fits it, the project's Python tests are the
    answer, or else its one configured runner.
    """
    places = [posixpath.normpath(PYTEST.ids.file_of(test).replace("\\", "/")) for test in tests]
    named = (place for place in places if place.endswith(SOURCE_SUFFIXES) and _is_file_name(project, place))
    path = next(named, file or ".")
    found = _detect(project, path)
    if found and not (found in _OTHER_LANGUAGES and path not in places and _has_python_tests(project, places)):
        return found.name
    if python_test_files(project.root):
        return _python(project, path).name
    configured = list(project.config.runners.values())
    return configured[0] if len(configured) == 1 else None


def for_mutant(project: model.Project, file: str | None, tests: Sequence[str]) -> model.Runner:
    """The runner of a spec that names none. Where none is found it is pytest, which `spec.runner` then checks."""
    return find(project, file, tests) or PYTEST.name


def for_suite(project: model.Project, tests: Sequence[str]) -> model.Runner:
    """The runner for a suite that covers no one file. Python's tests come first, unless `tests` names another file."""
    return for_mutant(project, next(iter(python_test_files(project.root)), None), tests)


def default_suite(
    project: model.Project, runner: model.Runner, falsifiers: Iterable[str], file: str | None
) -> tuple[str, ...]:
    """The suite of a mutant of `file` that declares none: its falsifiers' files, or else all the tests around it."""
    chosen = framework(runner)
    return chosen.suite_for(falsifiers) or (chosen.whole_suite(project.root, file) if file else ())


def _detect(project: model.Project, path: str) -> Framework | None:
    if path.endswith(_UNITTEST.suffixes):
        return _python(project, path)
    same_language = [one for one in _OTHER_LANGUAGES if path.endswith(one.suffixes)]
    homes: dict[Framework, str | None] = {
        one: one.home(project.root, path) for one in same_language or (_UNITTEST, *_OTHER_LANGUAGES)
    }
    nearest = next((one for folder in folders_of(path) for one, home in homes.items() if home == folder), None)
    return _python(project, path) if nearest is _UNITTEST else nearest


def _python(project: model.Project, path: str) -> Framework:
    if not wants_unittest(project):
        return PYTEST
    return _DJANGO if _DJANGO.home(project.root, path) else _UNITTEST


def _is_file_name(project: model.Project, place: str) -> bool:
    """A test's title may end like a file's name, as in "loads index.js"."""
    return place.endswith(".py") or "*" in place or (project.root / place).is_file()


def _has_python_tests(project: model.Project, places: list[str]) -> bool:
    """Whether one of these is a folder of Python tests, or a pattern that may stand for their ids."""
    folders = [place for place in places if "*" not in place and (project.root / place).is_dir()]
    starts = tuple(place.partition("*")[0] for place in places if "*" in place)
    if not folders and not starts:
        return False
    return any(
        file.startswith(starts) or any(PurePosixPath(file).is_relative_to(folder) for folder in folders)
        for file in python_test_files(project.root)
    )
