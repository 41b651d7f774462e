"""What a row rests on in the project, for the cache, `verify` and `--since` alike.

Each input has a name, and a digest that is None if nothing is there.

data/a.csv       a file's content
data/a.csv//     all that a test can learn by asking for that path: its kind, mode and content, through any links
data/*           the names in a folder
tests/**/*.py    the names of the Python files below a folder
tests/**         the names and kinds of all that is below a folder and that git does not ignore
<import …>       the files that decide what is imported: see `shadows`
<code>           the content of all that git does not ignore, other than prose and specs
"""

import hashlib
import os
import re
import stat
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from falsify.engine import shadows
from falsify.engine.redaction import Redactor
from falsify.model import Mutant
from falsify.model.run import INQUIRY, Footprint
from falsify.runners import registry
from falsify.scratch.disk import is_under
from falsify.scratch.listing import OWN_OUTPUT, Listing
from falsify.scratch.sources import kept_copy
from falsify.system import git

Inputs = dict[str, str | None]
ALL_CODE = "<code>"
PROSE = (".md", ".rst")
HASHED_BYTES = 8 << 20
# An empty file is one to which the shell is sending this very run's output.
_OWN_DOCUMENT = re.compile(rb'\{\s*"schema":\s*\d+,\s*"commit":|\*\*falsify: |\Z')


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest_of(lines: Iterable[str]) -> str:
    return digest(os.fsencode("\0".join(lines)))


def key_of(inputs: Mapping[str, str | None]) -> str:
    return digest_of(f"{name}={value}" for name, value in inputs.items())[:16]


def is_spec(path: str) -> bool:
    """Whether this is a spec, or a patch beside one."""
    return os.path.dirname(path) == "mutants" and path.endswith((".toml", ".diff", ".patch"))


def is_pattern(name: str) -> bool:
    return name.endswith(("*", "**/*.py")) or shadows.is_input(name)


def is_watched_in_process(mutant: Mutant) -> bool:
    """Whether the runner is Python, whose probe sees each path that is asked for. Other tools keep built files."""
    framework = registry.framework(mutant.suite.runner)
    return framework is registry.PYTEST or ".py" in framework.suffixes


class Digests:
    """Digests of the inputs in a listing, whose files are read from `folder`."""

    def __init__(self, listing: Listing, folder: Path) -> None:
        self.listing = listing
        self._folder = folder
        self._known: Inputs = {}
        self._links = {*listing.linked, *listing.shared, *(path for path, e in listing.entries.items() if e.target)}
        # falsify makes `reports` itself, so that folder is nothing new until it holds something else.
        has_others = any(path.startswith("reports/") and not self.is_own(path) for path in listing.entries)
        self._unseen = "" if has_others else "reports"

    def __getitem__(self, name: str) -> str | None:
        if name not in self._known:
            self._known[name] = self._compute(name)
        return self._known[name]

    def members(self, name: str) -> list[str]:
        """The paths that a pattern stands for."""
        if shadows.is_input(name):
            return self._modules.members(name)
        if name.endswith("**/*.py"):
            folder = name.removesuffix("**/*.py")
            return sorted(path for path in self.listing.entries if path.startswith(folder) and path.endswith(".py"))
        if name.endswith("**"):
            return [path for path in self.code_and_prose if path.startswith(name.removesuffix("**"))]
        folder = os.path.dirname(name)
        if is_under(folder, self._links):
            with suppress(OSError):
                return sorted(f"{folder}/{entry}" for entry in os.listdir(self._folder / folder))
        return self._children.get(folder, [])

    def contents(self, paths: Iterable[str]) -> str:
        """One digest of many files, in which a large one counts by its size."""
        entries = self.listing.entries
        sizes = {path: entries[path].size if path in entries else 0 for path in paths}
        return digest_of(f"{path}={size if size > HASHED_BYTES else self[path]}" for path, size in sizes.items())

    def stamp_below(self, path: str) -> str:
        """A digest of the sizes and times of the files at or below a linked path, which may be too large to read."""
        top = f"{self.listing.folder}/{path}"
        files = [top] if os.path.isfile(top) else [f"{at}/{name}" for at, _, names in os.walk(top) for name in names]
        return digest_of(f"{file[len(top) :]}={_stamp(file)}" for file in sorted(files) if "/__pycache__/" not in file)

    @cached_property
    def unignored(self) -> list[str]:
        """The files that belong to the project, as against those that git ignores and the outputs."""
        files = set(self.listing.files())
        known = files.intersection(self._is_tracked) or files
        return sorted(path for path in known if not self.is_output(path, self._is_tracked.get(path, False)))

    @cached_property
    def code_and_prose(self) -> list[str]:
        """As `unignored`, without falsify's own files, and with links, inner repositories and data in `reports/`."""
        inner = set(self.listing.repositories)
        known = set(self.unignored) | {path for path in self._links if path in self._is_tracked or not self._is_tracked}
        known.update(path for path in self.listing.files() if is_under(path, inner))
        known.update(path for path in self._is_tracked or self.listing.files() if path.startswith("reports/"))
        return sorted(path for path in known.intersection(self.listing.entries) if not self.is_own(path))

    def is_own(self, path: str) -> bool:
        """Whether this is a spec, or a report in `reports/`. Such a file matters only to a run that asks for it."""
        if os.path.dirname(path) != "reports":
            return is_spec(path)
        return self._is_document(path) or (path.endswith((".md", ".xml", ".html")) and not self._is_tracked.get(path))

    def is_output(self, path: str, is_tracked: bool) -> bool:
        """Whether this is a receipt or table of falsify's, or something new in `reports/`."""
        is_report = path.startswith("reports/") and not path.endswith(".py")
        if path in OWN_OUTPUT or (is_report and not is_tracked):
            return True
        # A tracked receipt elsewhere may be a test's fixture.
        return self._is_document(path) and (not is_tracked or (is_report and self.listing.entries[path].size > 0))

    def _is_document(self, path: str) -> bool:
        entry = self.listing.entries.get(path)
        if not (entry and entry.kind == "file" and path.endswith((".json", ".md"))):
            return False
        try:
            with open(self._folder / path, "rb") as file:
                return bool(_OWN_DOCUMENT.match(file.read(64)))
        except OSError:
            return False

    @cached_property
    def _is_tracked(self) -> dict[str, bool]:
        """The files that git does not ignore. It is empty where git cannot say, and then every file counts."""
        with suppress(git.GitError):
            question = ("ls-files", "-t", "--cached", "--others", "--exclude-standard", "-z")
            return {line[2:]: line[0] != "?" for line in git.paths(self.listing.folder, *question)}
        return {}

    @cached_property
    def _modules(self) -> shadows.Modules:
        return shadows.Modules(self.listing.entries)

    @cached_property
    def _children(self) -> Mapping[str, list[str]]:
        found = defaultdict(list)
        for path in sorted(self.listing.entries.keys() - {self._unseen}):
            found[path.rpartition("/")[0]].append(path)
        return found

    def _compute(self, name: str) -> str | None:
        entries = self.listing.entries
        if name in entries:
            entry = entries[name]
            return self._content(name) if entry.kind == "file" else digest_of([entry.kind, entry.target])
        if name.endswith(INQUIRY):
            return self._answer(name.removesuffix(INQUIRY))
        if name == ALL_CODE:
            return self.contents(path for path in self.code_and_prose if not path.endswith(PROSE))
        if name.endswith("/**") and name[:-3] in self.listing.linked:
            return self.stamp_below(name[:-3])
        if name.endswith("**"):
            return digest_of(
                f"{path}:{entries[path].mode & 0o100}:{entries[path].target}" for path in self.members(name)
            )
        if is_pattern(name):
            return digest_of(self.members(name))
        return self._content(name) if is_under(name, self._links) else None

    def _answer(self, path: str) -> str | None:
        """Group write permission is left out of the mode, since it follows each machine's umask."""
        entry = self.listing.entries.get(path) if path != self._unseen else None
        if not is_under(path, self._links):
            return entry and digest_of([str(entry.mode & ~stat.S_IWGRP), self[path] or ""])
        target = entry.target if entry else ""
        try:
            info = os.stat(self._folder / path)
        except (OSError, ValueError):
            return digest_of([target]) if target else None
        content = _stamp(self._folder / path) if info.st_size > HASHED_BYTES else self._content(path)
        return digest_of([target, str(info.st_mode & ~stat.S_IWGRP), content or ""])

    def _content(self, path: str) -> str | None:
        sha = hashlib.sha256()
        if not os.path.isfile(self._folder / path):
            return None
        try:
            with open(self._folder / path, "rb", buffering=0) as file:
                while block := file.read(1 << 18):
                    sha.update(block)
        except OSError:
            return None
        return sha.hexdigest()


def _stamp(path: str | Path) -> str:
    with suppress(OSError):
        info = os.stat(path)
        return f"{info.st_mode}:{info.st_size}:{info.st_mtime_ns}"
    return ""


def inputs_of(mutant: Mutant, edited: Iterable[str], footprints: Iterable[Footprint], digests: Digests) -> Inputs:
    """What the runs opened, listed and asked for, and the files that would change them by appearing."""
    entries, footprints = digests.listing.entries, set(footprints)
    names: set[str] = set()
    for footprint in footprints:
        names.update(name for name in footprint.opened or () if name in entries or name.endswith(INQUIRY))
        names.update(os.path.normpath(f"{folder}/*") for folder in footprint.listed)
    redact = Redactor(digests.listing.folder, variables=mutant.suite.env)
    names = {name if name.removesuffix(INQUIRY) in entries else _fit_to_show(name, redact, entries) for name in names}
    names.update(edited, (edit.file or edit.args[0] for edit in mutant.edits))
    copies = (kept_copy(edit.args[0], edit.file or "") for edit in mutant.edits if edit.kind == "revert")
    names.update(filter(None, copies))
    names.update([name + INQUIRY for name in names if name in entries and entries[name].mode & 0o100])
    is_python = is_watched_in_process(mutant)
    if is_python:
        names.add(shadows.input_for(names, {footprint.outside for footprint in footprints}, entries))
        names.update(_suite_inputs(mutant, digests))
    reads_known = is_python and all(footprint.opened is not None for footprint in footprints)
    if not reads_known:
        names.update(digests.code_and_prose)
    if not reads_known or any(footprint.unseen or footprint.native for footprint in footprints):
        names.update(["**", *(f"{path}/**" for path in digests.listing.linked)])  # it may have looked for anything
    return {name: digests[name] for name in sorted(names) if name not in entries or entries[name].kind != "folder"}


def _fit_to_show(name: str, redact: Redactor, entries: Container[str]) -> str:
    """A path that a test made up may hold a secret, or not be text. Then the names in its nearest folder stand in."""
    if name.isprintable() and redact(name) == name:
        return name
    folder = next((str(parent) for parent in PurePosixPath(name).parents if str(parent) in entries), ".")
    return os.path.normpath(f"{folder}/*")


def _suite_inputs(mutant: Mutant, digests: Digests) -> set[str]:
    """The names in which the runner looks for tests, and the configuration that would apply to them."""
    entries, framework = digests.listing.entries, registry.framework(mutant.suite.runner)
    paths = [path for path in framework.paths_in(mutant.suite.args) if path in entries or path == "."] or ["."]
    folders = [path for path in paths if path == "." or entries[path].kind != "file"]
    above = {*folders, *(str(parent) for path in paths for parent in PurePosixPath(path).parents)}
    names = [f"{folder}/{pattern}" for folder in folders for pattern in ("**", "**/*.py")]
    names += [f"{folder}/{name}" for folder in above for name in framework.configuration_files]
    return set(map(os.path.normpath, names))


def changes(recorded: Mapping[str, str | None], digests: Digests) -> list[str]:
    """A phrase for each of these inputs that is no longer as it was recorded."""
    found: dict[str, str] = {}
    for name, before in recorded.items():
        if (now := digests[name]) == before:
            continue
        if is_pattern(name) and name not in digests.listing.entries:
            unread = [path for path in digests.members(name) if recorded.get(path) is None]
            hint = f" (not read before: {', '.join(unread[:5])})" if 0 < len(unread) <= 50 else ""
            what = "imports may find" if shadows.is_input(name) else f"{name} matches"
            found[name] = f"{what} other files{hint}"
        else:
            path = "the code" if name == ALL_CODE else name.removesuffix(INQUIRY)
            found[path] = f"{path} {'is new' if before is None else 'is gone' if now is None else 'has changed'}"
    return list(found.values())
