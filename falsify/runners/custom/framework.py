"""The runner that a `[runner]` table declares."""

import os
from functools import partial

from falsify.model import Command, Results
from falsify.runners.base import Capabilities, Runner, WorkerContext
from falsify.runners.framework import Framework


class Declared(Framework):
    def __init__(self, command: Command) -> None:
        self.name = command.test[0]
        self._command = command
        # JUnit XML is written when the run ends, and `node --test` holds results back while a test spins.
        is_junit = isinstance(command.results, Results) and bool(command.results.junit)
        is_node = command.results == "tap" and os.path.basename(self.name) == "node" and "--test" in command.test
        self.capabilities = Capabilities(
            selects_tests=False, tells_statements=False, tells_running_test=not (is_junit or is_node)
        )

    def start(self, context: WorkerContext) -> Runner:
        from falsify.runners.command.runner import CommandRunner  # a pytest project need not pay for these imports
        from falsify.runners.custom.plan import DeclaredPlan

        return CommandRunner(context, partial(DeclaredPlan, self._command))
