"""Run the mutants that name no falsifier, and write the tests that failed into their specs.

A claim is written only once it has been proved. A survivor, or a mutant that is unviable or flaky, is left as it is."""

import argparse

from falsify import spec
from falsify.cli import options, pin_output
from falsify.model.errors import Exit, worst
from falsify.report.progress import Progress

EXAMPLES = """\
examples:
  falsify pin                       every mutant that names no falsifier
  falsify pin reopen-guard          one mutant, by its id
  falsify pin --update 'cart-*'     renew those claims that no longer hold
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("names", nargs="*", metavar="ID|SPEC", help="the mutants to pin (default: all)")
    parser.add_argument("--update", action="store_true", help="also replace claims that no longer hold")
    add_pinning_flags(parser)


def add_pinning_flags(parser: argparse.ArgumentParser) -> None:
    options.add_format_flag(parser, pin_output.FORMATS)
    parser.add_argument("--repeat", type=options.whole_number, metavar="N", help="runs that must agree (2 or more)")
    options.add_run_flags(parser)


def run(args: argparse.Namespace) -> Exit:
    from falsify.commands.authoring.pin import pin  # `--help` has no need of the engine

    project = options.project(args)
    mutants = spec.select(project, spec.load(project), args.names, args.folder)
    chosen = [mutant for mutant in mutants if args.update or mutant.id in args.names or not mutant.claim.is_pinned]
    outcomes = pin(project, chosen, args.update, Progress, args.names)
    pin_output.show(outcomes, args.format)
    return worst(outcome.status for outcome in outcomes)
