"""The versions of a project, from its first commit to the working tree, and those at which a spec may have fitted."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import tomli

from falsify import languages
from falsify.drift.units import File, parsed
from falsify.model import Mutant
from falsify.model.words import code, shorten
from falsify.pinning import last_proved
from falsify.scratch.listing import Listing
from falsify.system import git


@dataclass(frozen=True)
class Version:
    """A commit or the working tree, as `languages.Sources`. Later versions have higher numbers."""

    history: "History" = field(compare=False)
    number: int
    commit: str | None
    uncommitted: Mapping[str, bytes] = field(default_factory=dict, hash=False)
    """Files that were proved before they were committed, laid over the commit."""

    def read(self, path: str) -> bytes | None:
        if self is self.history.now:
            return self.history.sources.read(path)
        return self.uncommitted.get(path) or (self.history.show(self.commit, path) if self.commit else None)

    def at_revision(self, revision: str, path: str) -> bytes | None:
        return self.history.sources.at_revision(revision, path)

    def file(self, path: str) -> File | None:
        data = self.read(path)
        return None if data is None else parsed(path, data)

    @property
    def label(self) -> str:
        """Words that can follow "in"."""
        if self.commit is None:
            return "your uncommitted changes"
        subject = self.history.git("log", "-1", "--format=%s", self.commit)
        return f"commit {code(self.commit[:7])} ({code(shorten(subject, 60))})"


class History:
    """The first-parent history of the checkout that `listing` is of. It is empty where git has none to give."""

    def __init__(self, root: Path, listing: Listing, sources: languages.Sources) -> None:
        self.root, self.listing, self.sources = root, listing, sources
        self.git: Callable[..., str] = cache(self._git)
        self.show: Callable[[str, str], bytes | None] = cache(self._show)

    @cached_property
    def _commits(self) -> list[str]:
        return self.git("rev-list", "--first-parent", "--reverse", "HEAD").split()

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {commit: number for number, commit in enumerate(self._commits)}

    @cached_property
    def now(self) -> Version:
        return Version(self, len(self._commits), None)

    def _git(self, *args: str) -> str:
        with suppress(git.GitError):
            return git.ask(self.listing.folder, "--literal-pathspecs", "-c", "log.showSignature=false", *args) or ""
        return ""

    def _show(self, commit: str, path: str) -> bytes | None:
        done = git.call(self.listing.folder, "cat-file", "--filters", f"{commit}:./{path}")
        return None if done.returncode else done.stdout

    def __getitem__(self, number: int) -> Version:
        if number >= self.now.number:
            return self.now
        return Version(self, number, self._commits[number] if number >= 0 else None)

    @cached_property
    def is_shallow(self) -> bool:
        return self.git("rev-parse", "--is-shallow-repository") == "true"

    def touching(self, path: str) -> list[Version]:
        """The commits that changed a file, oldest first."""
        commits = self.git("rev-list", "--first-parent", "--reverse", "HEAD", "--", path).split()
        return [self[self._numbers[commit]] for commit in commits if commit in self._numbers]

    def after(self, version: Version, path: str, until: Version) -> Version:
        """The next version in which the file may be different."""
        later = (other for other in self.touching(path) if version.number < other.number < until.number)
        return next(later, until)

    def changed(self, old: Version, new: Version) -> list[str]:
        """The files that may differ between two versions."""
        if old.commit is None:
            return self.files(new)
        diff = ("diff", "--name-only", "--no-renames", "--relative", "-z", old.commit)
        listed = self.git(*diff, new.commit, "--") if new.commit else self.git(*diff, "--")
        untracked = "" if new.commit else self.git("ls-files", "--others", "--exclude-standard", "-z")
        return sorted({*listed.split("\0"), *untracked.split("\0"), *old.uncommitted} - {""})

    def files(self, version: Version) -> list[str]:
        if version.commit:
            return [*filter(None, self.git("ls-tree", "-r", "--name-only", "-z", version.commit).split("\0"))]
        if version is not self.now:
            return list(version.uncommitted)
        ignored = tuple(git.ignored(self.listing.folder, "--directory"))
        return [path for path in self.listing.files() if not path.startswith(ignored)]

    def origins(self, mutant: Mutant, paths: Iterable[str]) -> Iterator[tuple[Version, bool]]:
        """The versions that a mutant may have been written for, likeliest first. True marks those known to be.

        They are the commit that last changed its table, the files with which it was last proved here, and then the
        last commit before each change of `paths`.
        """
        written = self._written(mutant)
        if written:
            yield written, not (self.is_shallow and written.number == 0)
        if proof := last_proved.read(self.root, mutant):
            commit = proof.commit if proof.commit and self.git("rev-parse", "-q", "--verify", proof.commit) else None
            # With work that was not committed, or after a rebase, only the working tree is sure to come later.
            is_in_line = commit in self._numbers and (not proof.files or commit == self._commits[-1])
            number = self._numbers[commit] if commit and is_in_line else self.now.number - 1
            yield Version(self, number, commit, proof.files), True
        numbers = {version.number - 1 for path in paths for version in self.touching(path)} | {self.now.number - 1}
        newest_first = sorted(numbers - {-1}, reverse=True)
        for number in sorted(newest_first, key=lambda number: written is not None and number > written.number):
            yield self[number], False

    def _written(self, mutant: Mutant) -> Version | None:
        """The commit that last changed the mutant's `[[mutant]]` table. None if that change is not committed."""
        found, table = None, _table(self.now, mutant)
        for version in reversed(self.touching(mutant.spec)):
            if table is None or _table(version, mutant) != table:
                break
            found = version
        return found


def _table(version: Version, mutant: Mutant) -> dict[str, Any] | None:
    """The keys that apply to a mutant in one version of its spec, and its patches."""
    table = _tables(version.read(mutant.spec) or b"").get(mutant.id)
    patches = [version.read(edit.args[0]) for edit in mutant.edits if edit.kind == "patch"]
    return table and table | {"why": None, "patches": patches}


@cache
def _tables(spec: bytes) -> dict[str, dict[str, Any]]:
    try:
        defaults = tomli.loads(spec.decode("utf-8-sig"))
        return {table["id"]: defaults | table for table in defaults.pop("mutant")}
    except (ValueError, KeyError, TypeError):  # an old version need not be valid
        return {}
