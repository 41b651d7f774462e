"""Write a spec for the guard on a line, or for any other edit, and pin it to the tests that catch it.

Where no suite is given, falsify finds the test files that reach the code."""

import argparse
import shlex
import sys
from typing import TYPE_CHECKING, Literal

from falsify.cli import options, pin_output
from falsify.cli.pin import add_pinning_flags
from falsify.commands.authoring.outcome import PinResult
from falsify.model.errors import Exit, FalsifyError
from falsify.model.forms import FORMS
from falsify.model.words import code, one_line
from falsify.report.progress import Progress

if TYPE_CHECKING:
    from falsify.commands.authoring.add import Added

EXAMPLES = """\
examples:
  falsify add src/shop/cart.py:12                            delete the guard on that line
  falsify add src/shop/cart.py:12 --replace 'a < b' 'a <= b' another edit, on that line
  falsify add src/shop/cart.py --stub None --in Cart.total   or anywhere in the file
  falsify add src/shop/cart.py:12 --accept 'Only a shortcut' a survivor that needs no test
  falsify add --accept 'Only a shortcut' total-qty-gt-99     the same, for a row of the last `prove`
  git diff src/shop/cart.py | falsify add --diff -           an edit made by hand
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.usage = (
        "%(prog)s FILE[:LINE] | ROW_ID [flags]\n       %(prog)s --diff FILE [flags]"  # `--suite` takes all that follows
    )
    parser.add_argument(
        "target", nargs="?", metavar="FILE[:LINE] | ROW_ID", help="where to edit, or a row of the last receipt"
    )
    edit = parser.add_argument_group("the edit (default: delete the guard on the line)")
    kinds = edit.add_mutually_exclusive_group()
    for kind, form in FORMS.items():
        if form.values:
            kinds.add_argument(
                f"--{kind.replace('_', '-')}", nargs=len(form.values), metavar=form.values, help=form.job
            )
    kinds.add_argument("--diff", metavar="FILE", help="a unified diff, or - for standard input")
    kinds.add_argument(
        "--edit", dest="tables", action="append", default=[], metavar="TABLE", help="an edit as inline TOML; repeatable"
    )
    edit.add_argument("--in", dest="scope", metavar="NAME", help="the def or class to look in")
    edit.add_argument("--occurrence", type=_occurrence, metavar="N|all", help="which match, of those on the line")
    written = parser.add_argument_group("what is written")
    written.add_argument("--id", help="the mutant's id (default: from the code)")
    notes = written.add_mutually_exclusive_group()
    notes.add_argument("--why", metavar="TEXT", help="a note for readers of the report")
    notes.add_argument("--accept", metavar="REASON", help='write a survivor as `expect = "green"`, with this reason')
    written.add_argument("--suite", nargs="+", action="extend", default=[], metavar="ARG", help="the tests to run")
    written.add_argument("--runner", metavar="NAME", help="a built-in or configured one (default: found)")
    written.add_argument("--spec", metavar="FILE", help="the spec to add to (default: the one for that source file)")
    written.add_argument("--no-pin", action="store_true", help="write the mutant, and run no test")
    add_pinning_flags(parser)


def run(args: argparse.Namespace) -> Exit:
    from falsify.commands.authoring import add, pin  # `--help` has no need of the engine

    if args.accept is not None and not args.accept.strip():
        args.parser.error("`--accept` needs the reason why no test has to catch this mutant")
    if args.accept and not (args.target or args.tables or args.diff):
        args.parser.error("`--accept` takes a reason, and then the survivor: `--accept 'Only a shortcut' ROW_ID`")
    if args.accept and args.no_pin:
        args.parser.error("`--accept` has to see the mutant survive, so it cannot go with `--no-pin`")
    project = options.project(args)
    edit = next(((kind, tuple(values)) for kind in FORMS if (values := getattr(args, kind, None))), None)
    keys = ("scope", "occurrence", "id", "why", "suite", "spec", "runner", "tables", "accept")
    request = add.AddRequest(args.folder, args.target, edit, _diff(args), **{key: getattr(args, key) for key in keys})
    try:
        if args.accept:
            return _shown(add.accept(project, request, Progress), args.format)
        added = add.add(project, request)
    except add.Unviable as error:
        print(f"falsify: {error}", file=sys.stderr)
        return Exit.NOT_PROVED
    mutant = added.mutant
    done = "added {} to {}" if added.is_new else "{} in {} is the same mutant, so nothing is added"
    print(f"falsify: {done.format(code(mutant.id), one_line(mutant.spec))}", file=sys.stderr)
    if args.no_pin or added.in_place:
        outcome = _not_run(added, args.no_pin)
    else:
        [outcome] = pin.pin(project, [mutant], False, Progress)
    return _shown(outcome, args.format)


def _shown(outcome: PinResult, format: str) -> Exit:
    pin_output.show([outcome], format)
    return outcome.status


def _not_run(added: "Added", as_asked: bool) -> PinResult:
    outcome = PinResult(added.mutant, "kept" if added.mutant.claim.is_pinned else "unpinned")
    if added.in_place:
        undo = code(shlex.join(["git", "restore", "--", *added.in_place]))
        outcome.least_status = Exit.OK if as_asked else Exit.CANNOT_JUDGE
        outcome.notes.append(
            "The edit is still in your working tree, where it would break the baseline, and falsify never changes your "
            f"files. Undo it first. If it is their only unstaged change, run {undo} at the project root."
        )
    return outcome


def _diff(args: argparse.Namespace) -> bytes | None:
    source = "-" if args.target == "-" and args.diff is None else args.diff
    if args.tables and (args.target or args.scope or args.occurrence):
        args.parser.error("`--edit` has its own `file`, `in` and `occurrence`, so it takes no FILE or such flags")
    if source is None:
        if args.target is None and not args.tables:
            args.parser.error("give FILE:LINE before the flags, or `--diff FILE`")
        return None
    if args.target not in (None, "-") or args.scope or args.occurrence:
        args.parser.error("a diff says where it applies, so it takes no FILE, `--in` or `--occurrence`")
    if source == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise FalsifyError("there is no diff on standard input. Try `git diff FILE | falsify add --diff -`.")
    try:
        return sys.stdin.buffer.read() if source == "-" else bytes((args.folder / source).read_bytes())
    except OSError as error:
        raise FalsifyError(f"cannot read {code(source)}: {error.strerror}.") from error


def _occurrence(text: str) -> int | Literal["all"]:
    return "all" if text == "all" else options.whole_number(text)
