"""When a Python project's tests run without pytest. Their ids and suites are spelt as under pytest."""

import os
import posixpath
import re
import subprocess
from functools import cache
from pathlib import Path

from falsify.model import Project
from falsify.model.errors import FalsifyError
from falsify.runners.framework import Framework
from falsify.runners.interpreter import find_python
from falsify.runners.pytest.framework import Pytest

_INSTALLED = ("node_modules", "site-packages")
_FIND_PYTEST = "import importlib.util; print(importlib.util.find_spec('pytest') is None)"


class Unittest(Pytest):
    name = "unittest"
    plan = "falsify.runners.unittest.plans:UnittestPlan"
    manifests: tuple[str, ...] = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py")
    start = Framework.start

    def is_test_file(self, path: str) -> bool:
        return super().is_test_file(path) or bool(re.fullmatch(r"tests_\w+\.py", posixpath.basename(path)))


class Django(Unittest):
    name = "django"
    plan = "falsify.runners.unittest.plans:DjangoPlan"
    manifests = ("manage.py",)

    def home(self, root: Path, path: str) -> str | None:
        """The nearest folder with `manage.py`. A reusable app keeps it beside its package, as in `tests/manage.py`."""
        beside = sorted(script.parent.name for script in root.glob("*/manage.py"))
        return super().home(root, path) or (beside[0] if len(beside) == 1 else None)


def wants_unittest(project: Project) -> bool:
    """Whether the project's interpreter has no pytest, and its tests can do without.

    Tests that need pytest keep it, so that the user is told to install it or to name another interpreter.
    """
    try:
        python = find_python(project.root, project.config.python)
    except FalsifyError:  # a command that runs tests will say so
        return False
    return _lacks_pytest(python, project.root) and _are_test_cases(project.root)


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


@cache
def _are_test_cases(root: Path) -> bool:
    sources = [(root / file).read_bytes() for file in python_test_files(root)]
    needs_pytest = any(re.search(rb"(?m)^(import|from) pytest\b", source) for source in sources)
    return not needs_pytest and any(re.search(rb"TestCase|unittest|django\.test", source) for source in sources)


@cache
def python_test_files(root: Path) -> list[str]:
    """The project's own, without those of installed packages."""
    found = []
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = [name for name in subfolders if name[0] != "." and name not in _INSTALLED]
        paths = (Path(folder, name) for name in files if Unittest().is_test_file(name))
        found += [path.relative_to(root).as_posix() for path in paths if path.is_file()]
    return sorted(found)
