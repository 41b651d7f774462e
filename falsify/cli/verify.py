"""Say, without running a test, whether a receipt still describes this tree.

A row stands while its spec, the configuration and the files that its runs read are unchanged, at any commit."""

import argparse
import sys
from pathlib import Path

from falsify import spec
from falsify.cli import options
from falsify.commands.verify import audit
from falsify.model.errors import Exit
from falsify.model.stored import RECEIPT_PATH, read_receipt
from falsify.model.words import code, one_line, plural, some
from falsify.report import gfm, json
from falsify.report.output import print_document
from falsify.report.summary import MOST_NAMED

EXAMPLES = """\
examples:
  falsify verify                  is the last run's table still true?
  falsify verify receipt.json     the same, for a receipt from CI

exit status: 0 if every row stands, whatever its verdict; 1 if one does not, if the receipt is incomplete,
if it is of all the mutants and there are new ones, or if it is from `prove` and any code has changed
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("receipt", metavar="RECEIPT", nargs="?", type=Path, help=f"default: {RECEIPT_PATH}")
    options.add_format_flag(parser)


def run(args: argparse.Namespace) -> Exit:
    project = spec.open_project(args.folder)
    receipt = read_receipt(args.folder / args.receipt if args.receipt else project.root / RECEIPT_PATH)
    found, unjudged, gates, has_new_code = audit(receipt, project)
    stands = receipt.complete and not (found or unjudged or has_new_code)
    notes = [f"New, and not judged: {some(unjudged, MOST_NAMED)}."] if unjudged else []
    if gates:
        notes.append(
            f"The tree has changed, so these gates may be out of date: {some(gates, MOST_NAMED)}. "
            "`falsify check --gates` runs them again."
        )
    rows = plural(len(receipt.mutants), "row")
    again = f"Run `falsify {receipt.kind}` again."
    if found:
        headline = f"The receipt is out of date in {len(found)} of {rows}. {again}"
    elif stands:
        proved = sum(row.shown_verdict == "proved" for row in receipt.mutants)
        headline = f"The receipt still describes this tree: {rows}, {proved} proved."
    elif has_new_code:
        headline = f"The code has changed since the receipt was made, and that change has not been judged. {again}"
    elif receipt.complete:
        headline = f"The receipt lacks {plural(len(unjudged), 'new mutant')}. {again}"
    else:
        headline = f"The receipt is from an interrupted run. {again}"
    if args.format == "json":
        outdated_rows = [{"id": name, "changes": changes} for name, changes in found.items()]
        document = {"valid": stands, "complete": receipt.complete, "outdated": outdated_rows}
        print_document(json.dumps(document | {"unjudged": unjudged, "doubtful_gates": gates, "new_code": has_new_code}))
    elif args.format == "markdown":
        cells = [[code(name), gfm.text("; ".join(changes))] for name, changes in found.items()]
        table = [gfm.table(["mutant", "what changed"], cells)] if cells else []
        print_document("\n\n".join([headline, *table, *map(gfm.sentence, notes)]) + "\n")
    else:
        for name, changes in found.items():
            sys.stdout.write("".join(f"{one_line(line)}\n" for line in (name, *(f"  {each}" for each in changes))))
        print(*map(one_line, notes), headline, sep="\n")
    return Exit.OK if stands else Exit.NOT_PROVED
