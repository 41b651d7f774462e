"""Say, without running a test, whether a receipt still describes this tree.

A row stands while its spec and the files that its runs read are unchanged, whatever the commit is."""

import argparse
import sys
from pathlib import Path

from falsify import receipts, report, spec
from falsify.engine.verify import outdated
from falsify.errors import Exit
from falsify.report import gfm, json
from falsify.report.output import print_document
from falsify.words import code, one_line, plural

EXAMPLES = """\
examples:
  falsify verify                  is the last run's table still true?
  falsify verify receipt.json     the same, for a receipt from CI

exit status: 0 if every row stands, whatever its verdict; 1 if one does not, or the receipt is incomplete
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("receipt", metavar="RECEIPT", nargs="?", type=Path, help=f"default: {report.RECEIPT_PATH}")
    parser.add_argument("--format", choices=("text", "markdown", "json"), default="text", help="of standard output")


def run(args: argparse.Namespace) -> Exit:
    project = spec.open_project(args.folder)
    receipt = receipts.read(args.folder / args.receipt if args.receipt else project.root / report.RECEIPT_PATH)
    found = outdated(receipt, project)
    stands = receipt.complete and not found
    rows = plural(len(receipt.mutants), "row")
    if found:
        headline = f"The receipt is out of date in {len(found)} of {rows}. Run `falsify check` again."
    elif stands:
        proved = sum(row.verdict == "proved" for row in receipt.mutants)
        headline = f"The receipt still describes this tree: {rows}, {proved} proved."
    else:
        headline = "The receipt is from an interrupted run. Run `falsify check` again."
    if args.format == "json":
        outdated_rows = [{"id": name, "changes": changes} for name, changes in found.items()]
        print_document(json.dumps({"valid": stands, "complete": receipt.complete, "outdated": outdated_rows}))
    elif args.format == "markdown":
        cells = [[code(name), gfm.text("; ".join(changes))] for name, changes in found.items()]
        print_document(headline + (f"\n\n{gfm.table(['mutant', 'what changed'], cells)}\n" if cells else "\n"))
    else:
        for name, changes in found.items():
            sys.stdout.write("".join(f"{one_line(line)}\n" for line in (name, *(f"  {each}" for each in changes))))
        print(headline)
    return Exit.OK if stands else Exit.NOT_PROVED
