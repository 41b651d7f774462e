"""From the command line to the files and lines that are to be mutated, and the tests that are to run."""

import os
from collections.abc import Sequence
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

from falsify import languages
from falsify.changes.files import changed_files
from falsify.languages.diff import new_lines, split_lines
from falsify.model import Project, Runner, Suite
from falsify.model.errors import FalsifyError, did_you_mean
from falsify.model.words import code, plural
from falsify.runners import registry
from falsify.scratch.listing import Listing
from falsify.spec.paths import Paths
from falsify.spec.project import refuse_other_project
from falsify.spec.selection import suite_arguments
from falsify.system import git

_TOOLING = frozenset({"build", "dist", "doc", "docs", "mutants", "noxfile.py", "setup.py"})


class Chosen(NamedTuple):
    suites: dict[str, Suite]
    """Each file to mutate, with the tests that are to judge it."""
    named: frozenset[str]
    """The files that were named themselves, and not by a folder."""
    typed_suite: Sequence[str]
    arguments: tuple[str, ...]
    """`typed_suite` with its paths from the project root."""
    notes: Sequence[str]


def choose(
    project: Project, listing: Listing, start: Path, typed: Sequence[str], groups: Sequence[Sequence[str]]
) -> Chosen:
    """`groups` has the words after each `--suite`. The last may end in the code to mutate, if none came before."""
    finder, suite = _Finder(project, listing, start), [word for group in groups for word in group]
    if groups and not typed:
        spare = list(takewhile(lambda pair: finder.is_product(*pair), reversed(list(pairwise(groups[-1])))))
        suite, typed = suite[: len(suite) - len(spare)], [word for _, word in reversed(spare)]
    runners = {path: runner for word in typed or [str(project.root)] for path, runner in finder.find(word).items()}
    if suite and len(set(runners.values())) > 1:
        raise FalsifyError("`--suite` is for one runner, and those files have several. Name one language's files.")
    suites = {}
    arguments: tuple[str, ...] = ()
    for path, runner in sorted(runners.items()):
        framework = registry.framework(runner)
        arguments = arguments or suite_arguments(project, start, suite, runner)
        suites[path] = Suite(arguments or framework.whole_suite(project.root, path), runner)
    return Chosen(suites, frozenset(finder.named), suite, arguments, finder.notes)


class _Finder:
    """Finds the source files that a path stands for."""

    def __init__(self, project: Project, listing: Listing, start: Path) -> None:
        self._project, self._listing, self._start = project, listing, start
        self._ignored = git.ignored(project.root, "--directory")
        self._sources = sorted(path for path in listing.files() if path.endswith(registry.SOURCE_SUFFIXES))
        self.named: set[str] = set()
        self.notes: list[str] = []

    def find(self, word: str) -> dict[str, Runner]:
        """The files that a word of the command line stands for, each with its runner."""
        project = self._project
        path = Paths(project).copied(os.path.abspath(self._start / word))
        refuse_other_project(project, path)
        if path == "." or (project.root / path).is_dir():
            found = self._below(path)
            if not found:
                place = code(word) if path != "." else "The project"
                raise FalsifyError(f"{place} has no source files apart from tests. Name the files to mutate.")
            python = {file: runner for file, runner in found.items() if file.endswith(".py")}
            if python and len(python) < len(found):
                others = plural(len(found) - len(python), "file")
                self.notes.append(f"Left out: {others} in other languages. Name their folder to mutate them.")
            return python or found
        if path not in self._listing.entries:
            raise FalsifyError(f"There is no file or folder {code(word)} to mutate.{did_you_mean(path, self._sources)}")
        if not languages.language_of(path, (project.root / path).read_bytes()):
            raise FalsifyError(
                f"{code(word)} is in no language that falsify can mutate. Declare a `text` mutant with `falsify add`."
            )
        self.named.add(path)
        return {path: registry.for_mutant(project, path, ())}

    def is_product(self, previous: str, word: str) -> bool:
        """Whether a word names code under test. After an option it is that option's value."""
        path = os.path.relpath(self._start.resolve() / word, self._project.root)
        if previous.startswith("-") or not (path in self._listing.entries or path == "."):
            return False
        runner = registry.detect(self._project, path)
        is_folder = (self._project.root / path).is_dir()
        if runner and registry.framework(runner).is_test_code(f"{path}/" if is_folder else path):
            return False
        return bool(self._below(path)) if is_folder else path in self._sources

    def _below(self, folder: str) -> dict[str, Runner]:
        prefix = "" if folder == "." else f"{folder}/"
        hidden = tuple(each for each in self._ignored if not prefix.startswith(each))
        found = {}
        for path in self._sources:
            inner = path.removeprefix(prefix)
            is_aside = any(name.startswith(".") or name == "node_modules" for name in inner.split("/")[:-1])
            is_tooling = not prefix and path.partition("/")[0] in _TOOLING
            if path.startswith(prefix) and not (path.startswith(hidden) or is_aside or is_tooling):
                runner = registry.detect(self._project, path)
                if runner and not registry.framework(runner).is_test_code(inner):
                    found[path] = runner
        return found


def changed_lines(
    listing: Listing, sources: languages.Sources, files: Sequence[str], revision: str
) -> dict[str, frozenset[int] | None]:
    """The lines that are new since this branch left `revision`, uncommitted and untracked ones included."""
    wanted, found = set(files), dict[str, frozenset[int] | None]()
    for file in changed_files(listing, sources, git.merge_base(listing.folder, revision)):
        if file.path in wanted:
            old, new = (split_lines(languages.decode(file.path, data or b"")) for data in (file.before, file.after))
            if lines := frozenset(new_lines(old, new)):
                found[file.path] = lines
    return found
