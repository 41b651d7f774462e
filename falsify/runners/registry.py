"""The table of runners."""

from falsify.errors import FalsifyError
from falsify.runners.base import Bench, Runner
from falsify.runners.pytest_runner import PytestRunner
from falsify.spec import model


def create(kind: model.Runner, bench: Bench) -> Runner:
    if kind == "pytest":
        return PytestRunner(bench)
    raise FalsifyError("Only pytest suites can be run.")
