"""A record, in `.falsify/`, of the code with which each mutant was last proved.

`repair` starts from it where that code was never committed.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from falsify import languages
from falsify.engine.inputs import digest
from falsify.model import Edit, Mutant
from falsify.model.errors import FalsifyError
from falsify.runners import registry
from falsify.system import git
from falsify.system.files import write_atomic


class ProvedWith(msgspec.Struct):
    """`files` has the contents of those of the mutant's sources and tests that differed from `commit`."""

    edits: tuple[Edit, ...]
    commit: str | None
    files: dict[str, bytes]


def _path(root: Path, mutant: Mutant) -> Path:
    return root / ".falsify" / "proved" / digest(mutant.id.encode())[:32]


def note(root: Path, mutants: Sequence[Mutant], sources: languages.Sources) -> None:
    """Record that these mutants are proved with `sources`, which is the working tree. A failure costs only the note."""
    if not mutants:
        return
    with suppress(FalsifyError, UnicodeError):
        commit = git.ask(root, "rev-parse", "-q", "--verify", "HEAD")
        changed = git.paths(root, "diff", "--name-only", "--relative", "-z", "HEAD", "--") if commit else []
        committed = set(git.paths(root, "ls-files", "-z") if commit else ()).difference(changed)
        for mutant in mutants:
            tests = map(registry.framework(mutant.suite.runner).ids.file_of, mutant.claim.falsifiers)
            paths = {*(edit.file or edit.args[0] for edit in mutant.edits), *filter(None, tests)} - committed
            files = {path: data for path in paths if (data := sources.read(path))}
            write_atomic(_path(root, mutant), msgspec.msgpack.encode(ProvedWith(mutant.edits, commit, files)))


def read(root: Path, mutant: Mutant) -> ProvedWith | None:
    """The mutant's record. None if there is none, or if its edits have changed since."""
    try:
        proof = msgspec.msgpack.decode(_path(root, mutant).read_bytes(), type=ProvedWith)
    except (OSError, ValueError):
        return None
    return proof if proof.edits == mutant.edits else None
