"""Reading what the probe reported."""

import copy
import io
import marshal
import os
import time
from collections.abc import Iterator
from typing import Any

from falsify.model.run import INQUIRY, Failure, Footprint, LoadError, Result, Run
from falsify.scratch.listing import TOOL_CACHES
from falsify.scratch.tree import Tree
from falsify.system import process, sharing


class Events:
    """The events of one run, or of a server's start. A forked run begins with those of the servers above it."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.flags: set[str] = set()
        self.opened: set[str] = set()
        self.inquired: set[str] = set()
        self.bypassed: set[str] = set()
        self.listed: set[str] = set()
        self.outside: frozenset[str] = frozenset()
        self.resources: set[str] = set()
        self.escapes: set[str] = set()
        self.loaded: set[str] = set()
        self.read_as_text: set[str] = set()
        self.load_errors: set[LoadError] = set()
        self.versions: dict[str, str] = {}
        self.collected: dict[str, None] = {}
        self.broken_modules: dict[str, str] = {}
        self.skipped_modules: dict[str, str] = {}
        self.running: dict[str, float] = {}
        self.results: dict[str, Result] = {}
        self.turns: tuple[tuple[dict[str, Result], set[LoadError]], ...] = ()
        """The results and load errors of each turn that has ended."""
        self.left_state = False
        self.deselected: list[str] = []
        self.positional: list[str] | None = None
        """The arguments that pytest took for files or ids."""
        self._new_outside: set[str] = set()

    @property
    def did_not_load(self) -> bool:
        return bool(self.broken_modules) or any(error.kind == "import" for error in self.load_errors)

    @property
    def read(self) -> frozenset[str] | None:
        """The project's files that were opened, or None where that could not be watched."""
        return None if "unwatched" in self.flags else frozenset(self.opened)

    def forked(self) -> "Events":
        child = copy.copy(self)
        vars(child).update({name: value.copy() for name, value in vars(self).items() if isinstance(value, set | dict)})
        child.flags.discard("process")
        return child

    def gather(self) -> "Events":
        """Take in all that has happened since the tree was prepared, and clear the way for the next run."""
        for kind, *values in _drain(self._tree):
            if values:
                getattr(self, f"_on_{kind}")(*values)
            else:  # pytest reports its version as it starts, so a process after that is one of its children
                self.flags.add("child" if kind == "process" and self.versions else kind)
        activity = self._tree.activity()
        self.left_state = activity.left_state
        if activity.opened is None:
            self.flags.add("unwatched")
        self.opened.update(activity.opened or ())
        if not self._new_outside <= self.outside:  # left as it is, one set serves all the runs of a server
            self.outside |= self._new_outside
        self._new_outside = set()
        return self

    def to_run(self, **fields: Any) -> Run:
        """The run that these events show, with `fields` in place of what they say."""
        now = time.monotonic()
        if self.escapes and fields.get("ending") not in ("memory", "unbuilt"):
            problem = f"it tried to change {min(self.escapes)} in your working tree, by an absolute path"
            fields |= {"ending": "crashed", "problem": problem}
        return Run(
            **{
                "collected": list(self.collected),
                "results": self.results,
                "running": {test: now - started for test, started in self.running.items()},
                "read": self.read,
                "load_errors": frozenset(self.load_errors),
                "skipped_modules": self.skipped_modules,
                "broken_modules": self.broken_modules,
                **fields,
            },
            loaded=frozenset(self.loaded),
            bypassed=frozenset(self.bypassed),
            deselected=self.deselected,
            positional=self.positional,
            read_as_text=frozenset(self.read_as_text),
            footprint=self.footprint(),
            versions=self.versions,
        )

    def footprint(self) -> Footprint:
        opened: frozenset[str] | None = frozenset(self.opened | self.inquired)
        if "unwatched" in self.flags:  # then only Python's own reads are known
            data = (path for path in self._tree.snapshot.listing.files() if not path.endswith(".py"))
            opened = None if "unseen" in self.flags else frozenset({*self.opened, *self.inquired, *data})
        shares = "lock" in self.flags or ("native" in self.flags and self.may_have_shared())
        flags = ("unseen" in self.flags, "network" in self.flags, "native" in self.flags, shares)
        return Footprint(opened, frozenset(self.listed), self.outside, frozenset(self.resources), *flags)

    def may_have_shared(self, counts_tools: bool = True) -> bool:
        """Whether the kernel has seen this worker's runs use something that others could too, or cannot say."""
        signs = [sharing.BY_TESTS, sharing.BY_INSTALLED_PROGRAM] if counts_tools else [sharing.BY_TESTS]
        is_watched = any(restriction.watched for restriction in process.restrictions)
        return not is_watched or any((self._tree.home / sign).exists() for sign in signs)

    def _place(self, path: str) -> str | None:
        """A path from the root if it is the project's, or else the outside path that it stands for, if it matters."""
        tree = self._tree
        if not path.startswith(str(tree.home)):
            return None if path.startswith(("/proc/", "/sys/", "/dev/")) else path
        real = os.path.normpath(path).removeprefix(tree.mirror)
        if real.startswith(str(tree.home)):
            return None
        root = str(tree.snapshot.project.root)
        if not f"{real}/".startswith(f"{root}/"):
            return real
        relative = real[len(root) + 1 :]
        entry = tree.snapshot.entries.get(real)
        if entry is not None and entry.kind != "link":
            return relative or "."
        # It is missing, or new, or behind a link. Only a link can lead to something that the cache must know of.
        end = os.path.realpath(path)
        if end == tree.mirror + real or not TOOL_CACHES.isdisjoint(relative.split("/")):
            return None
        return self._place(end) if end.startswith(tree.mirror) else real

    def _as_written(self, path: str) -> str | None:
        """A path in the project, from its root. It need not exist, and its links are not followed."""
        whole = os.path.normpath(path)
        relative = whole.removeprefix(f"{self._tree.root}/")
        return relative if relative != whole and TOOL_CACHES.isdisjoint(relative.split("/")) else None

    def _on_read(self, path: str) -> None:
        if "/__pycache__/" in path:
            folder, _, name = path.rpartition("/__pycache__/")
            path = f"{folder}/{name.partition('.')[0]}.py"
        if place := self._place(path):
            (self._new_outside if place.startswith("/") else self.opened).add(place)
        if (written := self._as_written(path)) and written != place:
            self.inquired.add(written + INQUIRY)
        root = f"{self._tree.snapshot.project.root}/"
        if path.startswith(root):
            self.bypassed.add(os.path.normpath(path).removeprefix(root))

    def _on_inquiry(self, path: str) -> None:
        place = self._place(path)
        if place and place.startswith("/"):
            self._new_outside.add(place + INQUIRY)
        elif place:
            self.inquired.add(place)
        if written := self._as_written(path):
            self.inquired.add(written + INQUIRY)

    def _on_list(self, path: str, by_project: bool) -> None:
        place = self._place(path)
        if place and place.startswith("/"):
            self._new_outside.add(place)
        elif place and by_project:
            self.listed.add(place)
        if by_project and (written := self._as_written(path)):
            self.listed.add(written)

    def _on_load(self, path: str) -> None:
        self.loaded.add(path.removeprefix(f"{self._tree.root}/"))

    def _on_resource(self, name: str) -> None:
        self.resources.add(name)

    def _on_escape(self, path: str) -> None:
        self.escapes.add(os.path.relpath(path, self._tree.snapshot.project.root))

    def _on_read_as_text(self, path: str) -> None:
        self.read_as_text.add(path.removeprefix(f"{self._tree.root}/"))

    def _on_deselected(self, tests: list[str]) -> None:
        self.deselected = tests

    def _on_positional(self, args: list[str]) -> None:
        self.positional = args

    def _on_break(self, kind: Any, path: str, *fields: Any) -> None:
        file = (self._tree.root / path).resolve()
        if file.is_relative_to(self._tree.root) and file.is_file():
            self.load_errors.add(LoadError(kind, file.relative_to(self._tree.root).as_posix(), *fields))

    def _on_versions(self, versions: dict[str, str]) -> None:
        self.versions = versions

    def _on_collected(self, tests: list[str]) -> None:
        self.collected |= dict.fromkeys(tests)
        self.flags.add("collected")

    def _on_uncollected(self, path: str, failed: bool, reason: str) -> None:
        (self.broken_modules if failed else self.skipped_modules)[path] = reason

    def _on_turn(self, _number: int) -> None:
        self.turns += ((self.results, self.load_errors),)
        self.results, self.load_errors = {}, set()

    def _on_start(self, test: str, when: float) -> None:
        self.running[test] = when

    def _on_result(self, test: str, outcome: Any, reason: str, failures: list[dict[str, str]], *rest: Any) -> None:
        self.running.pop(test, None)
        if test not in self.results or self.results[test].outcome != "failed":  # two items may share an id
            self.results[test] = Result(outcome, reason, tuple(Failure(**failure) for failure in failures), *rest)


def _drain(tree: Tree) -> Iterator[tuple[Any, ...]]:
    with open(tree.home / "events", "r+b") as file:
        stream = io.BytesIO(file.read())
        file.truncate(0)
    while True:
        try:
            yield marshal.load(stream)
        except (EOFError, ValueError, TypeError):  # the end, or a write that a kill or a full disk cut short
            return
