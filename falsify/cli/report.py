"""Render receipts, merging shards. No test runs, and no file changes but the one given to --into."""

import argparse
import sys
from pathlib import Path

from falsify import report
from falsify.model.errors import Exit, FalsifyError
from falsify.model.receipt import Receipt
from falsify.model.stored import RECEIPT_PATH, read_receipt
from falsify.model.words import one_line
from falsify.report import merging, summary

EXAMPLES = """\
examples:
  falsify report                                        show the last run again
  falsify report --format html > reports/falsify.html   the same, as a page to browse
  falsify report --format junit > reports/junit.xml     the same, for a CI system
  falsify report reports/shard-*.json                   merge the shards of one run
  falsify report --into reports/body.md                 put the table into a PR body

exit status: that of the run itself; with --into or --comment, 0 once that is done
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument(
        "receipts", metavar="RECEIPT", nargs="*", type=Path, help=f"by default, the project's {RECEIPT_PATH}"
    )
    parser.add_argument(
        "--format", choices=report.FORMATS, help="what to print (default: text, or nothing with --into or --comment)"
    )
    parser.add_argument("--into", metavar="FILE", type=Path, help="replace or add falsify's section of this Markdown")
    parser.add_argument(
        "--comment", metavar="NAME", help="in GitHub Actions: keep the table in the pull request's comment of this name"
    )


def run(args: argparse.Namespace) -> int:
    if not args.folder.is_dir():
        raise FalsifyError(f"-C names {args.folder}, which is not a folder.")
    if args.receipts:
        paths = [args.folder / path for path in args.receipts]
        # Even one receipt is merged, so that a pattern that matches one shard of several is not taken for the run.
        receipt = merging.merge([read_receipt(path) for path in paths], [str(path) for path in paths])
    else:
        from falsify.spec import find_root  # named receipts need no project

        paths = [find_root(args.folder) / RECEIPT_PATH]
        receipt = read_receipt(paths[0])
    if args.into is None and args.comment is None:
        report.show(receipt, args.format or "text")
        return receipt.exit_status
    if args.into is not None:
        _write_into(args.folder / args.into, receipt, paths)
    if args.comment is not None:
        from falsify.report import comment  # only this pays for an HTTP client

        print(comment.update(receipt, args.comment), file=sys.stderr)
    if args.format:
        report.show(receipt, args.format)
    return Exit.OK


def _write_into(target: Path, receipt: Receipt, receipt_paths: list[Path]) -> None:
    from falsify.report import body  # only this pays for a Markdown parser

    if target.exists() and any(target.samefile(path) for path in receipt_paths):
        raise FalsifyError(f"{target} is a receipt. Give `--into` the file that holds the PR body.")
    done = "Updated" if body.update(target, receipt) else "No change to"
    print(one_line(f"{done} {target} ({summary.headline(receipt)[0]})"), file=sys.stderr)
