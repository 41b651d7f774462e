"""unittest and Django. Their ids and suites are spelt as under pytest."""

from pathlib import Path, PurePosixPath

from falsify.runners.base import Runner, WorkerContext
from falsify.runners.pytest.framework import Pytest
from falsify.runners.unittest.projects import MANAGE, django_home


class Unittest(Pytest):
    name = "unittest"
    capabilities = Pytest.capabilities._replace(forks=False)
    manifests: tuple[str, ...] = ("pyproject.toml", "setup.py", "setup.cfg", MANAGE)

    def start(self, context: WorkerContext) -> Runner:
        from falsify.runners.unittest.plans import UnittestPlan, UnittestRunner  # pytest's users need not pay for this

        return UnittestRunner(context, UnittestPlan)

    def is_test_file(self, path: str) -> bool:
        return super().is_test_file(path) or PurePosixPath(path).match("tests_*.py")


class Django(Unittest):
    name = "django"
    manifests = (MANAGE,)

    def start(self, context: WorkerContext) -> Runner:
        from falsify.runners.unittest.plans import DjangoPlan, UnittestRunner

        return UnittestRunner(context, DjangoPlan)

    def home(self, root: Path, path: str) -> str | None:
        return django_home(root, path)
