"""Show whether a branch's tests pin its change, with no spec.

Each changed statement is undone, and each new condition, operand, statement and function is taken away. Some test must
notice each time, and each new test must be able to fail. Writes the table to reports/falsify.md and the receipt to
reports/falsify.json."""

import argparse

from falsify.cli import options
from falsify.model.errors import Exit
from falsify.report.progress import Progress

EXAMPLES = """\
examples:
  falsify prove                      the working tree against the default branch
  falsify prove HEAD~1               the last commit, and what is not committed yet
  falsify prove --write              also save the proved rows as specs
  falsify prove --format markdown    the table for a PR body

exit status: 0 no finding, 1 a finding, 2 bad input, 3 could not judge
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument(
        "base",
        nargs="?",
        metavar="BASE",
        help="the revision to compare with (default: the pull request's base, the remote's default branch, or main)",
    )
    parser.add_argument("--write", action="store_true", help="save the proved rows as specs")
    parser.add_argument("--advisory", action="store_true", help="report findings, and exit 0 all the same")
    parser.add_argument("--gates", action="store_true", help="also run the commands in [tool.falsify.gates]")
    parser.add_argument("--repeat", type=options.whole_number, metavar="N", help="whole runs of each mutant")
    parser.add_argument(
        "--suite", nargs="+", action="extend", default=[], metavar="ARG", help="the tests to run (default: all)"
    )
    parser.add_argument(
        "--budget", type=options.seconds, metavar="SECONDS", help="stop then, and report what is judged"
    )
    options.add_report_flags(parser)
    options.add_run_flags(parser)


def run(args: argparse.Namespace) -> Exit:
    # Imported late, because shell completion loads every command's module.
    from falsify.commands.prove.steps import Request, prove

    request = Request(
        start=args.folder,
        base=args.base,
        settings=options.settings(args),
        write=args.write,
        advisory=args.advisory,
        gates=args.gates,
        use_cache=not args.no_cache,
        suite=tuple(args.suite),
        budget=args.budget,
        command=["falsify", *args.words],
    )
    receipt = prove(request, Progress)
    options.save_and_show(receipt, args)
    return receipt.exit_status
