"""The former home of `drift.accepted` and `pinning.advice`."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from falsify import languages
from falsify.model import Mutant
from falsify.model.errors import FalsifyError
from falsify.pinning.advice import add_command, now_caught

__all__ = ["Accepted", "add_command", "now_caught"]


class Accepted:
    """A project's mutants with `expect = "green"`. Each is found afresh in `sources`, wherever its code now stands."""

    def __init__(self, declared: Iterable[Mutant], sources: languages.Sources) -> None:
        self._changes: list[tuple[Mutant, Mapping[str, languages.FileChange]]] = []
        for mutant in declared:
            with suppress(languages.Stale, FalsifyError):  # a stale one accepts nothing, and `check` reports it
                if mutant.claim.expect == "green":
                    self._changes.append((mutant, languages.resolve(mutant.edits, sources).files))

    def __bool__(self) -> bool:
        return bool(self._changes)

    def find(self, files: Mapping[str, languages.FileChange]) -> Mutant | None:
        """The one that makes the same change as `Mutation.files`, apart from comments and layout."""
        for mutant, own in self._changes:
            if own.keys() == files.keys() and all(_same_code(path, own[path].after, files[path].after) for path in own):
                return mutant
        return None


def _same_code(path: str, one: bytes | None, other: bytes | None) -> bool:
    if one == other or one is None or other is None:
        return one == other
    try:
        first, second = (_code(languages.outline(path, data)) for data in (one, other))
    except languages.Stale:
        return False
    return bool(first) and first == second


def _code(statements: Iterable[languages.Statement]) -> list[str]:
    return [statement.code for statement in statements if statement.kind != "inert"]
