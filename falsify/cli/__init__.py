"""The command line. Each command is a module with `configure(parser)` and `run(args)`."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stderr
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn, TextIO, cast

from falsify.model.errors import Exit, FalsifyError, did_you_mean
from falsify.report.progress import heartbeat
from falsify.version import __version__

COMMANDS = {
    "prove": "show whether a branch's tests pin its change, with no spec",
    "check": "judge mutants, and write the table and the receipt",
    "list": "validate specs and resolve each edit, without running a test",
    "add": "write a spec for the guard on a line, and pin it",
    "pin": "run mutants that name no falsifier, and write in the tests that failed",
    "repair": "rewrite the specs that moved or renamed code and tests have outdated",
    "discover": "generate mutants, and find those that no test catches",
    "report": "render receipts, merging shards",
    "verify": "say whether a receipt still describes this tree",
    "compare": "show, test by test, what merging HEAD does to a base",
    "schema": "print the JSON Schema of specs, configuration or receipts",
    "completion": "print a shell completion script",
}
_RUN_TESTS = ("prove", "check", "add", "pin", "repair", "discover", "compare")
_MODULES = {"list": "list_mutants"}  # a submodule called `list` would hide the builtin in this one

EXAMPLES = """\
examples:
  falsify prove                     show whether this branch's tests pin its change
  falsify add src/shop/cart.py:12   write a spec for that guard, and pin it
  falsify check                     judge every mutant in mutants/*.toml
  falsify discover src/shop         find the branches that no test pins
  falsify report --into body.md     put the table into a PR body

exit status: 0 all proved, 1 something is not, 2 bad input, 3 could not judge
"""


class Parser(argparse.ArgumentParser):
    """Adds the nearest valid spelling to argparse's errors."""

    def error(self, message: str) -> NoReturn:
        raise FalsifyError(f"{message}.{self._suggestion(message)} See `{self.prog} --help`.")

    def _suggestion(self, message: str) -> str:
        spellings = [*self._option_string_actions]
        spellings += [str(choice) for action in self._actions for choice in action.choices or ()]
        for marker in ("invalid choice: ", "unrecognized arguments: "):
            if words := message.partition(marker)[2].split():
                return did_you_mean(words[0].strip("'").partition("=")[0], spellings)
        return ""


class _RedactedStream:
    """A stream that hides the project's secrets. CI publishes standard error in its log."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        # No secret is known before that module is loaded, and quick commands never load it.
        hide_known = getattr(sys.modules.get("falsify.engine.secrets"), "hide_known", str)
        return self._stream.write(hide_known(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def build_parser(wanted: Sequence[str]) -> Parser:
    """The parser, with the flags of the commands in `wanted`. The other commands are not even imported."""
    parser = Parser(
        prog="falsify",
        description="Prove that a test catches a break: break the code in a copy, and see exactly that test go RED.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"falsify {__version__}")
    _add_folder(parser, Path())
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, job in COMMANDS.items():
        command = commands.add_parser(
            name, help=job, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
        )
        if name in wanted:
            module = import_module(f"falsify.cli.{_MODULES.get(name, name)}")
            command.description = module.__doc__
            _add_folder(command, argparse.SUPPRESS)
            module.configure(command)
            command.set_defaults(run=module.run, parser=command)
    return parser


def _add_folder(parser: argparse.ArgumentParser, default: object) -> None:
    parser.add_argument("-C", dest="folder", metavar="DIR", type=Path, default=default, help="run as if started in DIR")


def _log_to_standard_error() -> None:
    import logging

    logging.basicConfig(format="falsify %(relativeCreated)6d ms %(threadName)s: %(message)s")
    logging.getLogger("falsify").setLevel(logging.DEBUG)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and turn whatever ends it into an exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)  # so that they, too, report and clean up
    with redirect_stderr(cast(TextIO, _RedactedStream(sys.stderr))):
        return _run(words)


def _run(words: list[str]) -> int:
    try:
        args, unknown = build_parser(words).parse_known_args(words)
        if unknown:
            args.parser.error(f"unrecognized arguments: {' '.join(unknown)}")
        args.words = words
        if getattr(args, "debug", False):
            _log_to_standard_error()
        with heartbeat() if args.command in _RUN_TESTS else nullcontext():
            status = int(args.run(args))
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Exit.NOT_PROVED
    except (FalsifyError, OSError) as error:
        print(f"falsify: error: {error}", file=sys.stderr)
        return getattr(error, "status", Exit.USAGE)
    except KeyboardInterrupt:
        print("falsify: interrupted", file=sys.stderr)
        return Exit.INTERRUPTED
