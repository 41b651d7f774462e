"""The flags that commands have in common, and what is done with them."""

import argparse
import math
import os
from collections.abc import Iterable
from typing import Any

from falsify import report
from falsify.engine import project_syntax
from falsify.model import Project
from falsify.model.receipt import Receipt
from falsify.spec import find_root, open_project

_SETTINGS = ("python", "jobs", "timeout", "memory_limit", "repeat", "isolation")


def add_run_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("how tests run")
    group.add_argument(
        "--python", metavar="PATH", help="the project's interpreter (default: the active one, .venv, or falsify's)"
    )
    group.add_argument("-j", "--jobs", type=whole_number, metavar="N", help="runs at a time (default: one a core)")
    group.add_argument("--timeout", type=seconds, metavar="SECONDS", help="for one run (default: from the baseline)")
    group.add_argument("--memory-limit", type=whole_number, metavar="MB", help="for one run's processes together")
    group.add_argument("--isolation", choices=("auto", "fresh"), help="fresh: a new interpreter for every run")
    group.add_argument("--debug", action="store_true", help="log each run, and why it is made, to standard error")


def add_format_flag(parser: argparse.ArgumentParser, formats: Iterable[str] = ("text", "markdown", "json")) -> None:
    parser.add_argument("--format", choices=list(formats), default="text", help="what to print (default: text)")


def add_report_flags(parser: argparse.ArgumentParser) -> None:
    add_format_flag(parser, report.FORMATS)
    parser.add_argument("--no-cache", action="store_true", help="reuse no earlier result")


def add_shard_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--shard", type=_shard, metavar="K/N", help="only part K of N; `falsify report` merges them")


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise argparse.ArgumentTypeError(f"`{text}` is not K/N with K from 1 to N, such as 2/4")
    return int(index), int(count)


def settings(args: argparse.Namespace) -> dict[str, Any]:
    """The configuration keys that the flags override."""
    given = {name: getattr(args, name, None) for name in _SETTINGS}
    if args.python and os.path.exists(path := args.folder / os.path.expanduser(args.python)):
        given["python"] = os.path.abspath(path)
    return given


def project(args: argparse.Namespace) -> Project:
    """The project, with the flags laid over its configuration."""
    return project_syntax.adopt(open_project(args.folder).configured(settings(args)))


def save_and_show(receipt: Receipt, args: argparse.Namespace) -> None:
    """Write the receipt and its table to the project's reports, and print it in the format that was asked for."""
    try:
        report.save(receipt, find_root(args.folder))
    finally:
        report.show(receipt, args.format)  # the verdicts are not lost to a full disk


def whole_number(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number of 1 or more")
    return int(text)


def seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError(f"`{text}` is not a number of seconds above 0")
    return value
