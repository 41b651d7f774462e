"""The plan for a runner in which falsify puts a reporter of its own, which reads options and writes a journal."""

import json
from collections.abc import Iterator, Mapping, Sequence

from falsify.runners.command.plans import Plan, Step
from falsify.runners.results.journal import JournalReader


class JournalPlan(Plan):
    runner = ""
    """The runner's name, for messages."""

    def run_to_the_end(
        self, argv: Sequence[str], folder: str, env: Mapping[str, str], **orders: object
    ) -> Iterator[Step]:
        """Run a command, and run it again for the remaining tests each time that a test ends its process."""
        # These are kept out of the temp folder, which a test may empty.
        orders_file, journal = self.context.tree.home / "orders.json", self.context.tree.home / "journal"
        only = None if self.only is None else sorted(self.only)
        orders |= {"journal": str(journal), "root": str(self.root), "only": only, "seed": self.job.seed}

        def command(done: list[str]) -> Iterator[Step]:
            journal.write_bytes(b"")
            orders_file.write_text(json.dumps(orders | {"done": done}), encoding="ascii")
            reader = JournalReader(journal, self.runner)
            yield Step(argv, reader, folder, {**env, "FALSIFY_ORDERS": str(orders_file)}, resumable=True)

        return self.restarting(command)
