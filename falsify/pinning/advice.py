"""The falsify commands that reports tell the user to run, quoted for a POSIX shell."""

import os
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from falsify.languages.candidate import Candidate
from falsify.model import Edit
from falsify.model.words import code
from falsify.spec import rendering

REASON = "why no test needs to catch this"


def add_command(
    change: Candidate | Sequence[Edit], root: Path, start: Path, suite: Sequence[str] = (), accept: bool = False
) -> str:
    """The `falsify add` command that declares a generated mutant, as one line for a POSIX shell in the folder `start`.

    With `accept` it ends in `--accept` and a reason for the user to replace. No edit may be a `patch`.
    """
    if isinstance(change, Candidate):
        words = _at_line(change, root, start) or _as_tables([change.edit])
    else:
        words = (_as_flags(change[0], root, start) if len(change) == 1 else []) or _as_tables(change)
    for arg in suite:
        words += [f"--suite={arg}"] if arg.startswith("-") else ["--suite", arg]
    return " ".join(["falsify", "add", *map(_quoted, [*words, *(["--accept", REASON] if accept else [])])])


def accept_command(row_id: str) -> str:
    """The command that accepts a survivor of the last receipt, with a reason for the user to replace."""
    return shlex.join(["falsify", "add", "--accept", REASON, *["--"] * row_id.startswith("-"), row_id])


def _at_line(candidate: Candidate, root: Path, start: Path) -> list[str]:
    edit = candidate.edit
    words = [f"{_path(candidate.file, root, start)}:{candidate.start[0]}"]
    words += [] if candidate.is_sole_guard else [_flag(edit), *edit.args]
    words += ["--occurrence", str(candidate.rank)] if candidate.rank else []
    return words if _are_plain([words[0], *(() if candidate.is_sole_guard else edit.args)]) else []


def _as_flags(edit: Edit, root: Path, start: Path) -> list[str]:
    words = [_path(edit.file or "", root, start), _flag(edit), *edit.args]
    words += ["--in", edit.scope] if edit.scope else []
    words += ["--occurrence", str(edit.occurrence)] if edit.occurrence else []
    return words if _are_plain([words[0], *edit.args]) else []


def _as_tables(changes: Iterable[Edit]) -> list[str]:
    """TOML's escapes put any text on one line."""
    return [word for edit in changes for word in ("--edit", rendering.edit_text(edit))]


def _are_plain(values: Iterable[str]) -> bool:
    """Whether these can be a flag's values. One with a leading minus would be taken for another flag."""
    return all(value.isprintable() and not value.startswith("-") for value in values)


def _flag(edit: Edit) -> str:
    return f"--{edit.kind.replace('_', '-')}"


def _path(file: str, root: Path, start: Path) -> str:
    path = os.path.relpath(root / file, start.resolve())
    return f"./{path}" if path.startswith("-") else path


def _quoted(word: str) -> str:
    is_tame = "'" in word and not any(mark in word for mark in '"$`\\!')
    return f'"{word}"' if is_tame else shlex.quote(word)


def now_caught(mutant_id: str) -> str:
    """What to do about an accepted survivor that a test has come to catch."""
    return f"If a test is now meant to catch it, {command_for('pin --update', mutant_id)} turns it into a proof."


def command_for(command: str, mutant_id: str) -> str:
    """A falsify command for one mutant, as a code span."""
    return code(shlex.join(["falsify", *command.split(), *["--"] * mutant_id.startswith("-"), mutant_id]))
