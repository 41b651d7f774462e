"""The table of runners."""

from functools import partial

from falsify import model
from falsify.runners.base import Bench, Runner
from falsify.runners.pytest_runner import PytestRunner


def create(kind: model.Runner, bench: Bench) -> Runner:
    if kind == "pytest":
        return PytestRunner(bench)
    from falsify.runners import plans  # a pytest project need not pay for these imports
    from falsify.runners.command_runner import CommandRunner

    return CommandRunner(bench, plans.for_cargo if kind == "cargo" else partial(plans.for_command, kind))
