"""Results from earlier runs, reused only while nothing that those runs could have read has changed.

A row must still stand as `inputs` has it. Its key also covers the spec, the options, the interpreter, the environment,
falsify itself, and the name of every file in the tree. And since the cache stays on one machine, it can check what a
receipt cannot: what `stat` says of the outside files that were read, and the times of the project's files.
"""

import hashlib
import os
import stat
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from falsify.engine.finding import Finding
from falsify.engine.inputs import PROSE, Digests, Inputs, digest_of, is_watched_in_process, key_of
from falsify.model import Mutant, Project
from falsify.model.receipt import Row
from falsify.model.run import INQUIRY
from falsify.runners import registry
from falsify.runners.interpreter import inherited_environment
from falsify.scratch import listing
from falsify.scratch.sources import is_commit_id
from falsify.spec import declaration
from falsify.system import git
from falsify.system.files import write_atomic
from falsify.version import __version__

PATH = ".falsify/cache"
MOST_ENTRIES = 20_000
# Compiled code can ask for a file's size unseen, but hardly for that of Python source or prose.
_SIZE_IGNORED = (".py", ".pyi", *PROSE)
_WHOLE_TREE = "**"


class Entry(Struct, array_like=True):
    """`inputs` and `local` are keys in `Stored.groups`. A proof with an empty `key` is kept only for `--since`."""

    key: str
    row: msgspec.Raw
    inputs: str
    local: str
    suite: str
    versions: dict[str, str]
    already_red: list[str]
    protection: str


class Stored(Struct):
    """Entries come oldest first. Many of them share each set of inputs, and each suite's list of tests."""

    entries: dict[str, Entry] = {}
    groups: dict[str, Inputs] = {}
    suites: dict[str, list[str]] = {}


class Cache:
    """A `variant` is all else that decides a mutant's row, such as a policy other than that of `check`."""

    def __init__(self, project: Project, python: str, digests: Digests) -> None:
        self._project, self._digests = project, digests
        self._started = time.time_ns()
        self._setting = _setting(project, python, digests)
        self._stored, self._new = _read(project.root), Stored()
        self._forgotten: set[str] = set()
        self._stands: dict[str, bool] = {}
        self._signatures: Inputs = {}
        self._unsettled: set[str] = set()
        self._local_keys: dict[frozenset[str], str] = {}

    def find(self, mutant: Mutant, variant: str = "") -> Finding | None:
        """The stored result, if it still stands."""
        stored = self._stored
        entry = stored.entries.get(_slot(mutant.id, variant))
        if entry is None or entry.key != self._key(mutant):
            return None
        for key, current in ((entry.inputs, self._digests.__getitem__), (entry.local, self._signature)):
            if key not in self._stands:
                self._stands[key] = all(current(name) == value for name, value in stored.groups[key].items())
            if not self._stands[key]:
                return None
        row = msgspec.structs.replace(msgspec.msgpack.decode(entry.row, type=Row), cached=True)
        tests, inputs = stored.suites[entry.suite], stored.groups[entry.inputs]
        return Finding(row, [], entry.versions, tests, entry.already_red, entry.protection, inputs)

    def add(self, mutant: Mutant, finding: Finding, variant: str = "", keep: Collection[str] = ()) -> None:
        """Store a result in place of any older one. One whose runs had unknown inputs is never found again."""
        slot, row = _slot(mutant.id, variant), finding.row
        self._forgotten.add(slot)
        local = self._local_key(mutant, finding) if finding.is_cacheable(keep) else ""
        if local or (row.verdict == "proved" and not variant):
            with suppress(UnicodeError):  # a name that is not text: go without
                data, key = msgspec.Raw(msgspec.msgpack.encode(row)), self._key(mutant) if local else ""
                extras = finding.versions, finding.already_red, finding.protection
                self._new.entries[slot] = Entry(key, data, row.inputs, local or row.inputs, row.suite_key, *extras)
                self._new.groups[row.inputs], self._new.suites[row.suite_key] = finding.inputs, finding.tests

    def save(self) -> None:
        if not (self._new.entries or self._forgotten & self._stored.entries.keys()):
            return
        latest = _read(self._project.root)  # another run may have saved since this one began
        kept = [(slot, entry) for slot, entry in latest.entries.items() if slot not in self._forgotten]
        entries = dict([*kept, *self._new.entries.items()][-MOST_ENTRIES:])
        groups, suites = latest.groups | self._new.groups, latest.suites | self._new.suites
        groups = {key: groups[key] for entry in entries.values() for key in (entry.inputs, entry.local)}
        suites = {entry.suite: suites[entry.suite] for entry in entries.values()}
        with suppress(UnicodeError):
            data = msgspec.msgpack.encode(Stored(entries, groups, suites))
            write_atomic(self._project.root / PATH, hashlib.sha256(data).digest() + data)

    def _key(self, mutant: Mutant) -> str:
        named = [edit.args[0] for edit in mutant.edits if edit.kind == "revert"]
        revisions = [name if is_commit_id(name) else git.commit(self._project.root, name) for name in named]
        return digest_of([self._setting, declaration(mutant), *revisions])

    def _local_key(self, mutant: Mutant, finding: Finding) -> str:
        """Store the signatures that a finding needs, and return their key. It is empty if a file changed meanwhile."""
        paths = frozenset(self._local_paths(mutant, finding)).union(*{each.outside for each in finding.footprints})
        if paths not in self._local_keys:
            group = {path: self._signature(path) for path in sorted(paths)}
            self._local_keys[paths] = key = "local " + key_of(group) if self._unsettled.isdisjoint(paths) else ""
            self._new.groups[key] = group
        return self._local_keys[paths]

    def _local_paths(self, mutant: Mutant, finding: Finding) -> Iterator[str]:
        for name in registry.framework(mutant.suite.runner).configuration_files:
            yield from (os.path.join(folder, name) for folder in self._project.root.parents)
        if not is_watched_in_process(mutant) or any(each.opened is None for each in finding.footprints):
            yield _WHOLE_TREE
        for name in finding.inputs:  # a test that asks about a file, or lists its folder, may look at its time
            if name.endswith(INQUIRY):
                yield name.removesuffix(INQUIRY)
            elif os.path.basename(name) == "*":
                yield from (path for path in self._digests.members(name) if not path.endswith(_SIZE_IGNORED))

    def _signature(self, path: str) -> str | None:
        if path not in self._signatures:
            self._signatures[path] = self._outside(path) if path.startswith("/") else self._times(path)
        return self._signatures[path]

    def _times(self, path: str) -> str | None:
        entries, shared = self._digests.listing.entries, self._digests.listing.shared
        if path != _WHOLE_TREE:
            return str(entries[path].mtime_ns) if path in entries else None
        times = (f"{name}:{entry.size}:{entry.mtime_ns}" for name, entry in _others(self._digests))
        return digest_of([*times, *map(self._digests.stamp_below, shared)])

    def _outside(self, path: str) -> str | None:
        try:
            info = os.stat(path.removesuffix(INQUIRY))
            if stat.S_ISDIR(info.st_mode):
                return (
                    "folder" if path.endswith(INQUIRY) else digest_of(sorted(set(os.listdir(path)) - {"__pycache__"}))
                )
        except (OSError, ValueError):
            return None
        if info.st_ctime_ns >= self._started:  # a run may have read it before it changed
            self._unsettled.add(path)
        return f"{info.st_ino}:{info.st_size}:{info.st_mtime_ns}:{info.st_ctime_ns}"


def last_rows(root: Path, ids: Iterable[str]) -> Iterator[tuple[Row, Inputs]]:
    """The last stored row of each of these declared mutants, with its inputs, whether or not it can be reused."""
    stored = _read(root)
    for name in ids:
        if entry := stored.entries.get(_slot(name, "")):
            with suppress(msgspec.MsgspecError):  # another version of falsify stored it
                yield msgspec.msgpack.decode(entry.row, type=Row), stored.groups[entry.inputs]


def _slot(name: str, variant: str) -> str:
    return f"{digest_of([variant])[:16]} {name}"


def _read(root: Path) -> Stored:
    with suppress(OSError, msgspec.MsgspecError):
        data = (root / PATH).read_bytes()
        if hashlib.sha256(data[32:]).digest() == data[:32]:
            return msgspec.msgpack.decode(data[32:], type=Stored)
    return Stored()


def _setting(project: Project, python: str, digests: Digests) -> str:
    """A digest of all that every run shares. The environment's values go into it, and are stored nowhere."""
    options = msgspec.structs.replace(project.config, jobs=None, gates={}, python=python)
    environment = [f"{name}={value}" for name, value in sorted(inherited_environment().items())]
    own = [f"{path.stat().st_mtime_ns}" for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    return digest_of([__version__, str(project.root), repr(options), *own, *environment, *_layout(digests)])


def _layout(digests: Digests) -> Iterable[str]:
    for path, entry in _others(digests):
        yield f"{path}:{entry.kind}:{entry.mode}:{0 if path.endswith(_SIZE_IGNORED) else entry.size}:{entry.target}"
    yield from (*digests.listing.linked, *digests.listing.shared)


def _others(digests: Digests) -> list[tuple[str, listing.Entry]]:
    """The tree's entries, apart from falsify's own."""
    entries = sorted(digests.listing.entries.items())
    return [(path, entry) for path, entry in entries if path != "reports" and not digests.is_own(path)]
