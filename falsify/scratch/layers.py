"""Keeping changes to a scratch tree, such as a finished build, so that a reset goes back to them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from falsify.scratch import disk
from falsify.scratch.tree import BYTECODE, State, Tree


class Layers:
    """A stack of a tree's states, with the snapshot at the bottom. The tree is reset to the top one.

    No file changes until the next `Tree.prepare`. Paths are as in `Snapshot.entries`.
    """

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._states = [tree.state]
        self._changes: list[frozenset[str]] = [frozenset()]
        """The paths at which each state differs from the one below."""

    @property
    def depth(self) -> int:
        """How many states lie over the snapshot."""
        return len(self._states) - 1

    def amend(self, files: Mapping[str, bytes | None], mtimes: Mapping[str, int]) -> None:
        """Push a state with these contents and modification times. None as contents removes the file."""
        entries, sources = dict(self._states[-1].entries), dict(self._states[-1].sources)
        for path, data in files.items():
            if data is None:
                entries.pop(path, None)
            else:
                sources[path] = self._store(len(sources))
                Path(sources[path]).write_bytes(data)
        for path in mtimes.keys() & entries.keys():
            entries[path] = entries[path]._replace(mtime_ns=mtimes[path])
        self._push(State(entries, sources, self._states[-1].is_mutated), {*files, *mtimes})

    def save(self) -> frozenset[str]:
        """Push the tree as the last `activity` found it. Returns the project paths of new and changed files."""
        tree, below = self._tree, self._states[-1]
        changed = frozenset(path for path in tree.dirty if BYTECODE not in path.split("/"))
        entries = {path: entry for path, entry in below.entries.items() if not disk.is_under(path, changed)}
        sources = dict(below.sources)
        pending = [path for path in changed if not disk.is_under(os.path.dirname(path), changed)]
        files: list[str] = []
        while pending:
            path = pending.pop()
            if (entry := tree.track(path)) is None:
                continue
            entries[path] = entry
            if entry.kind == "folder":
                pending += [f"{path}/{name}" for name in os.listdir(tree.mirror + path) if name != BYTECODE]
            elif entry.kind == "file":
                sources[path] = self._store(len(files))
                disk.create(entry, tree.mirror + path, sources[path])
                files.append(path)
        self._push(State(entries, sources, tree.is_mutated), changed)
        tree.mark_clean(changed)
        return frozenset(path.removeprefix(f"{tree.snapshot.project.root}/") for path in files)

    def outputs(self, depth: int) -> State:
        """What the states above `depth` add to it or replace in it."""
        top, below = self._states[-1], self._states[depth]
        sources = {path: file for path, file in top.sources.items() if file != below.sources.get(path)}
        entries = {path: entry for path, entry in top.entries.items() if path in sources or path not in below.entries}
        return State(entries, {path: file for path, file in sources.items() if path in entries})

    def lay(self, outputs: State) -> None:
        """Push a state that adds the result of `outputs`, which may come from another tree."""
        top = self._states[-1]
        changed = (path for path in outputs.entries if os.path.dirname(path) not in outputs.entries)
        self._push(
            State({**top.entries, **outputs.entries}, {**top.sources, **outputs.sources}, top.is_mutated), changed
        )

    def revisit(self, depth: int) -> None:
        """Push the state at `depth` again, and keep those between."""
        self._push(self._states[depth], frozenset[str]().union(*self._changes[depth + 1 :]))

    def rewind(self, depth: int) -> None:
        """Drop the states above `depth`."""
        while self.depth > depth:
            self._states.pop()
            self._tree.set_state(self._states[-1], self._changes.pop())
            disk.remove(self._folder)

    def _push(self, state: State, changed: Iterable[str]) -> None:
        self._states.append(state)
        self._changes.append(frozenset(changed))
        self._tree.set_state(state, self._changes[-1])

    @property
    def _folder(self) -> str:
        """Where the next state's files are stored."""
        return f"{self._tree.home}/layers/{len(self._states)}"

    def _store(self, number: int) -> str:
        os.makedirs(self._folder, exist_ok=True)
        return f"{self._folder}/{number}"
