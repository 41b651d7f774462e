"""Telling, before anything runs, whether a Python project's tests are run by unittest or Django, and from where."""

import os
import re
import subprocess
from collections.abc import Callable
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from falsify.model import Project
from falsify.model.errors import FalsifyError
from falsify.runners.framework import folders_of
from falsify.runners.interpreter import find_python
from falsify.runners.python_inventory import has_default_test_name

MANAGE = "manage.py"
SETTINGS = "DJANGO_SETTINGS_MODULE"
_INSTALLED = ("node_modules", "site-packages")
_FIND_PYTEST = "import importlib.util; print(importlib.util.find_spec('pytest') is None)"
_COMMAND_FILES = ("tox.ini", "setup.cfg", "pyproject.toml", "noxfile.py", "Makefile")
_NAMES_SETTINGS = re.compile(rf"""(?:--settings|{SETTINGS})["']?\s*[=:, ]\s*["']?(\w+(?:\.\w+)*)""".encode())
_NAMES_PATTERN = re.compile(rb"""\bunittest\b.*[\s"'](?:-p|--pattern)[\s="',\\]+([\w*?]+\.py)""")


def wants_unittest(project: Project) -> bool:
    """Whether the project's interpreter has no pytest, and its tests can do without.

    Tests that need pytest keep it, so that the user is told to install it or to name another interpreter.
    """
    try:
        python = find_python(project.root, project.config.python)
    except FalsifyError:  # a command that runs tests will say so
        return False
    if not _lacks_pytest(python, project.root) or _tests_have(project.root, rb"(?m)^(import|from) pytest\b"):
        return False
    return _tests_have(project.root, rb"TestCase|unittest|django\.test")


def django_home(root: Path, path: str) -> str | None:
    """The folder from which Django runs the tests at `path`, or None if this is no Django project.

    That is the nearest with a `manage.py`. A reusable app has none above it. It has one beside it that holds its tests,
    as `tests/manage.py`, or else it names its settings and is tested from the root. Its demo site's script is no use.
    """
    if above := next((folder for folder in folders_of(path) if (root / folder / MANAGE).is_file()), None):
        return above
    beside = [script.parent.name for script in root.glob(f"*/{MANAGE}")]
    site = beside[0] if len(beside) == 1 else None
    has_other_tests = any(not file.startswith(f"{site}/") for file in python_test_files(root))
    return "." if has_other_tests and django_settings(root) and _tests_have(root, rb"\bdjango\b") else site


def django_settings(root: Path) -> str | None:
    """The settings module that the environment names, or else that the project's test commands do."""
    return os.environ.get(SETTINGS) or _in_commands(root, _NAMES_SETTINGS)


def own_pattern(root: Path) -> str | None:
    """The pattern that the project's commands give unittest, if its test files have none of the default names."""
    return None if any(map(has_default_test_name, python_test_files(root))) else _in_commands(root, _NAMES_PATTERN)


def _in_commands(root: Path, wanted: re.Pattern[bytes]) -> str | None:
    texts = ((root / name).read_bytes() for name in _COMMAND_FILES if (root / name).is_file())
    return next((found.decode() for text in texts for found in wanted.findall(text)), None)


@cache
def python_test_files(root: Path) -> list[str]:
    """The project's own files in which a Python runner would look for tests. They show which runner to ask."""
    found = _files_named(root, has_default_test_name)
    pattern = None if found else _in_commands(root, _NAMES_PATTERN)
    return _files_named(root, lambda name: fnmatch(name, pattern)) if pattern else found


def _files_named(root: Path, fits: Callable[[str], bool]) -> list[str]:
    found = []
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = [name for name in subfolders if name[0] != "." and name not in _INSTALLED]
        paths = (Path(folder, name) for name in files if fits(name))
        found += [path.relative_to(root).as_posix() for path in paths if path.is_file()]
    return sorted(found)


@cache
def _tests_have(root: Path, pattern: bytes) -> bool:
    return any(re.search(pattern, (root / file).read_bytes()) for file in python_test_files(root))


@cache
def _lacks_pytest(python: str, root: Path) -> bool:
    prefix = Path(python).parent.parent
    if (prefix / "pyvenv.cfg").is_file() and any(prefix.glob("lib/python*/site-packages/pytest/__init__.py")):
        return False  # the usual case, which needs no process
    try:
        argv = [python, "-B", "-c", _FIND_PYTEST]
        done = subprocess.run(argv, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return done.stdout.split()[-1:] == [b"True"]
