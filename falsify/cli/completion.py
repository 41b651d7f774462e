"""Print a script that completes falsify's commands and flags in a shell."""

import argparse

from falsify.cli import COMMANDS, build_parser
from falsify.errors import Exit

EXAMPLES = """\
examples:
  eval "$(falsify completion bash)"            in ~/.bashrc
  falsify completion zsh > ~/.zfunc/_falsify   with ~/.zfunc on fpath
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh"], help="the shell to write for")
    parser.epilog = EXAMPLES


def run(args: argparse.Namespace) -> Exit:
    import shtab  # the parser loads this module for any command line that has the word "completion"

    print(shtab.complete(build_parser(list(COMMANDS)), shell=args.shell))
    return Exit.OK
