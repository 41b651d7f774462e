"""Bringing one worker's tree to a build of exactly the files that a job asks for.

The unmutated project is built once, and every mutant's build starts from a copy of those outputs. So nothing that
another mutant, a failed build or a test wrote can reach it. A rebuild stands only on evidence that it left no output
stale. Otherwise the mutant is built from nothing.
"""

import logging
import os
import shlex
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from falsify.model.run import Ending
from falsify.runners.base import WorkerContext, limit_from
from falsify.runners.c_sources import C_SUFFIXES
from falsify.runners.command.kept import Found, KeptBuilds, Record
from falsify.runners.command.leftovers import Leftovers
from falsify.runners.command.messages import cannot_start, first_error
from falsify.runners.command.plans import Recipe
from falsify.runners.events import Events
from falsify.scratch.layers import Layers
from falsify.scratch.tree import Contents
from falsify.system import process
from falsify.system.platform import IS_LINUX
from falsify.system.process import End, Limits

log = logging.getLogger(__name__)
FIRST_BUILD_SECONDS = 1800.0
_UNBUILT = 1  # the depth of the tree's layers with nothing built
_HOUR_NS = 3600 * 10**9


class Built(NamedTuple):
    """`ending` is `finished` if the tests can run."""

    events: Events
    ending: Ending = "finished"
    problem: str = ""
    output: str = ""
    seconds: float = 0.0
    limit: float = 0.0
    written: frozenset[str] = frozenset()
    configured: frozenset[str] = frozenset()
    """The files that `Recipe.setup` read."""


class Base(NamedTuple):
    """The build of the unmutated project."""

    recipe: Recipe
    latest: Built
    depth: int
    outputs: frozenset[str]
    record: Record
    outside: frozenset[str]


class Builds:
    def __init__(self, context: WorkerContext, kept: KeptBuilds | None = None) -> None:
        self._context, self._tree, self._kept = context, context.tree, kept
        self._layers = Layers(context.tree)
        self._prefix = f"{context.tree.snapshot.project.root}/"
        self._config = context.tree.snapshot.project.config
        self._is_fresh = self._config.isolation == "fresh"
        self.leftovers = Leftovers(context.tree, self._layers)
        self.base: Base | None = None
        self._removed: frozenset[str] = frozenset()
        self._latest: tuple[Contents, Built] | None = None
        self._parts: set[tuple[str, ...]] = set()
        """The commands that made the latest build, if they made only some of its targets."""
        self._audits: dict[tuple[frozenset[str], frozenset[str]], bool] = {}
        self._restored: set[str] = set()
        """Files that were mutated since the last build that succeeded, where outputs cannot be put back."""
        self._settled = 0.0
        """The time after which an edit is newer than every output, to the build tool."""

    def make(self, recipe: Recipe, contents: Contents, seconds: float, part: tuple[str, ...] = ()) -> Built:
        """Leave the tree with `contents`, their build, and nothing else. `seconds` is the tests' limit.

        `part` is a command that builds just the targets that are needed, as `Plan.partial_build` gives.
        """
        if not self._layers.depth:
            self._settled = _next_second(self.leftovers.invalidate_outputs(self._removed))
        if not recipe.argv:
            self._write(contents, _UNBUILT)
            self._restored.update(contents)  # the test command may build, and nothing says whether it got that far
            return Built(Events(self._tree))
        if self.base is None or self.base.recipe != recipe:
            first = self._build_base(recipe, max(seconds, FIRST_BUILD_SECONDS))
            if self.base is None:
                problem = f"this worker could not build the unmutated project ({first.ending})\n{first.problem}"
                return first._replace(ending="crashed", problem=problem) if contents else first
        limit = max(seconds, limit_from(self.base.record.seconds))
        latest, self._latest = self._latest, None
        if latest is None or latest[0] != contents:
            built = self._rebuild(self.base, contents, limit, part)
        elif self._parts and part not in self._parts:
            built = self._build_more(recipe, latest[1], limit, part)
        else:
            built = latest[1]
        if built.ending == "finished":
            self._latest = (contents, built)
            self._tree.prepare({})
        return built

    def do_without(self, binaries: frozenset[str]) -> None:
        """Leave these files of the project's out of the builds to come."""
        if binaries != self._removed:
            self._removed = binaries
            self.start_over()

    def start_over(self) -> None:
        self._layers.rewind(0)
        self.base = self._latest = None

    def _build_base(self, recipe: Recipe, seconds: float) -> Built:
        """Build the unmutated project, from an earlier build where that is sound. On success it becomes `base`."""
        previous, self.base, self._latest, self._audits = self.base, None, None, {}
        self._parts = set()
        earlier, changed = None, set[str]()
        if previous and recipe.key and previous.recipe.key == recipe.key:
            self._layers.rewind(previous.depth)
            earlier = previous.record
        elif found := self._restore(recipe):
            earlier, changed = found.record, found.changed & (found.record.inputs or set())
        built = self._build(recipe, {}, self._layers.depth if earlier else _UNBUILT, seconds, recipe.setup)
        if earlier and not (built.ending == "finished" and _has_read(built, changed, earlier)):
            log.debug("The earlier build could not be brought up to date, so the project is built from nothing.")
            earlier, built = None, self._build(recipe, {}, _UNBUILT, seconds, recipe.setup)
        if built.ending != "finished":
            return built
        outputs = self._layers.outputs(_UNBUILT)
        files = frozenset(path.removeprefix(self._prefix) for path in outputs.sources)
        record = Record(built.events.read, built.configured, built.seconds)
        record |= earlier or record
        outside = self._kept.outside_inputs(outputs) if self._kept else frozenset()
        self.base, self._latest = Base(recipe, built, self._layers.depth, files, record, outside), ({}, built)
        self._settled = time.time() + 0.02 if recipe.follows and IS_LINUX else _next_second(time.time())
        if self._kept:
            self._kept.save(recipe.key, outputs, record, outside)
        return built

    def _restore(self, recipe: Recipe) -> Found | None:
        """Lay out the build that an earlier command kept, if the tool can be trusted to bring it up to date."""
        self._layers.rewind(_UNBUILT)
        found = self._kept.load(recipe.key) if self._kept and not self._is_fresh else None
        if not found or not _follows(recipe.follows, found.changed):
            return None
        log.debug("Starting from a kept build, of which %d inputs have changed.", len(found.changed))
        self._layers.amend({}, found.mtimes)
        self._layers.lay(found.outputs)
        return found

    def _rebuild(self, base: Base, contents: Contents, limit: float, part: tuple[str, ...]) -> Built:
        self._parts = set()
        if not contents and not self._restored:
            self._layers.rewind(base.depth)
            return base.latest
        is_incremental = base.recipe.is_incremental and not self._is_fresh
        # A time stamp cannot show that a file has come or gone.
        if is_incremental and self._tree.snapshot.listing.only_edits(contents):
            is_followed = _follows(base.recipe.follows, contents)
            setup = base.recipe.setup if is_followed and not base.record.configured.isdisjoint(contents) else ()
            if part and is_followed:
                built = self._build(base.recipe._replace(argv=part), contents, base.depth, limit, setup)
                if built.ending != "finished" or _has_read_some(built, contents, base.record):
                    self._parts = {part}
                    return built
            built = self._build(base.recipe, contents, base.depth, limit, setup)
            if built.ending != "finished" or self._is_complete(base, contents, built, limit):
                return built
            log.debug("Nothing shows that a rebuild for %s is complete, so it starts anew.", ", ".join(contents))
        self._layers.rewind(base.depth)
        self._layers.revisit(_UNBUILT)
        # A script that ignores a compile error would otherwise leave the user's binary in place.
        self._layers.amend(dict.fromkeys(self._prefix + path for path in base.outputs & self.leftovers.compiled), {})
        return self._build(base.recipe, contents, self._layers.depth, limit, base.recipe.setup)

    def _build_more(self, recipe: Recipe, earlier: Built, limit: float, part: tuple[str, ...]) -> Built:
        """Add other targets, or with no `part` all of them, to a partial build that is in the tree."""
        self._parts = {*self._parts, part} if part else set()
        built = self._build(recipe._replace(argv=part or recipe.argv), {}, self._layers.depth, limit)
        built.events.opened |= earlier.events.opened
        return built

    def _is_complete(self, base: Base, contents: Contents, built: Built, limit: float) -> bool:
        """Whether a rebuild made again each output that depends on a mutated file."""
        inputs = set(contents) if base.record.inputs is None else contents.keys() & base.record.inputs
        if not inputs:
            return True
        if built.written.isdisjoint(base.outputs) or not _has_read(built, inputs, base.record):
            return False
        if _follows(base.recipe.follows or self._under_cmake(base.outputs), inputs) or built.written >= base.outputs:
            return True
        key = frozenset(inputs), built.written
        if key not in self._audits:
            self._audits[key] = not base.recipe.follows and self._audit(base, inputs, built, limit)
        return self._audits[key]

    def _under_cmake(self, outputs: frozenset[str]) -> tuple[str, ...]:
        """As `Recipe.follows`, for a `[runner]` whose outputs are all in build folders of CMake's."""
        files = (*outputs, *self._tree.snapshot.listing.entries)
        homes = tuple(path.removesuffix("CMakeCache.txt") for path in files if path.endswith("/CMakeCache.txt"))
        return C_SUFFIXES if all(path.startswith(homes) for path in outputs) else ()

    def _audit(self, base: Base, inputs: set[str], built: Built, limit: float) -> bool:
        """Make just the outputs that a rebuild left alone, and see that this reads nothing that the mutant changed."""
        if built.events.read is None:
            return False
        depth = self._layers.depth
        left = dict.fromkeys(self._prefix + path for path in base.outputs - built.written)
        self._layers.amend(left, {self._prefix + path: time.time_ns() + _HOUR_NS for path in built.written})
        self._tree.prepare({})
        end = self._execute(base.recipe, base.recipe.argv, limit)
        read = Events(self._tree).gather().read
        self._layers.rewind(depth)
        changed = inputs | {path for path in built.written if not path.endswith(".d")}  # make reads each depfile
        return end.status == 0 and read is not None and read.isdisjoint(changed)

    def _write(self, contents: Contents, depth: int) -> None:
        self._layers.rewind(depth)
        if contents:  # a time in the future would make some tools rebuild for ever
            self._context.stop.wait(min(1.02, self._settled - time.time()))
        self._tree.prepare(self.leftovers.relocated(contents))
        for path in self._restored - contents.keys():  # the tool has to see that these changed again
            with suppress(FileNotFoundError):
                os.utime(self._tree.root / path, follow_symlinks=False)

    def _build(self, recipe: Recipe, contents: Contents, depth: int, limit: float, setup: Sequence[str] = ()) -> Built:
        self._write(contents, depth)
        edited = {*self._restored, *contents}
        builds_outside = self.base is not None and not self.base.outputs
        self._restored = edited if builds_outside else set()
        built = Built(Events(self._tree), limit=limit)
        for argv in filter(None, (setup, recipe.argv)):
            configured = frozenset(built.events.opened)
            end = self._execute(recipe, argv, limit)
            said = end.output.replace(self._kept.mirror, self._tree.mirror) if self._kept else end.output
            ending, problem = _ending(argv, end._replace(output=said))
            built = Built(built.events.gather(), ending, problem, said, built.seconds + end.seconds, limit)
            if ending != "finished":
                return built
        self._restored &= contents.keys()
        return built._replace(written=self._layers.save() - edited, configured=configured)

    def _execute(self, recipe: Recipe, argv: Sequence[str], seconds: float) -> End:
        # A build runs many compilers at once, so a worker's share of the memory, the default limit, is too little.
        memory = self._context.memory if self._config.memory_limit else process.default_memory_limit(1)
        limits = Limits(seconds, memory, self._context.stop)
        end = process.execute(argv, recipe.env, self._tree.root / recipe.folder, limits)
        log.debug("a build [%s]: %s in %.2f s", shlex.join(argv), end, end.seconds)
        return end


def _follows(suffixes: tuple[str, ...], files: Collection[str]) -> bool:
    """Whether the build tool has the compiler's own record of which outputs depend on each of these files."""
    return all(path.endswith(suffixes) for path in files)


def _has_read(built: Built, files: set[str], record: Record) -> bool:
    """Whether a rebuild read these files, and its set-up those of them that the first set-up read."""
    return built.events.read is None or (built.events.read >= files and built.configured >= files & record.configured)


def _has_read_some(built: Built, contents: Contents, record: Record) -> bool:
    """As `_has_read`, for a build of some targets, which need not have every mutated file."""
    is_any_read = built.events.read is None or not built.events.read.isdisjoint(contents)
    return is_any_read and _has_read(built, contents.keys() & record.configured, record)


def _next_second(moment: float) -> float:
    """Some tools compare whole seconds."""
    return int(moment) + 1.02


def _ending(argv: Sequence[str], end: End) -> tuple[Ending, str]:
    if end.cause != "exit":
        return end.cause, ""
    if end.status == 0:
        return "finished", ""
    if problem := cannot_start("build", argv, end):
        return "unbuilt", problem
    if end.status is None or end.status < 0:
        return "crashed", f"the build was cut short ({end})"
    return "unbuilt", f"the build failed ({end})\n{first_error(end.output)}"
