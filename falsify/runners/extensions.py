"""Rebuilding the extension modules that a Python project has built in place, when their sources are mutated."""

import logging
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from msgspec.structs import replace as with_fields

from falsify.model.inventory import Inventory, Omission
from falsify.model.receipt import Route
from falsify.model.run import Run
from falsify.runners.base import Job, Runner, WorkerContext, write_probe_options
from falsify.runners.c_sources import C_SUFFIXES
from falsify.runners.command.builds import FIRST_BUILD_SECONDS, Builds, Built
from falsify.runners.command.omissions import MarkedArms, omission_of_edit
from falsify.runners.command.plans import Recipe
from falsify.runners.events import Events
from falsify.runners.framework import folders_of
from falsify.scratch.snapshot import Snapshot
from falsify.system import process

log = logging.getLogger(__name__)
_SOURCE = re.compile(r"\.([ch](c|h|pp|xx)?|inl|pyx|pxd|pxi|rs)$")
_MODULE = re.compile(r"\.(cpython-[\w-]+|abi3)\.so$")
_AUDIBLE = b"falsify_end_of_file"  # a warning that shows that the build does not hide them all
_SETUP = "from setuptools import setup; setup()"
_LOAD = "import ctypes, os, sys; [ctypes.CDLL(os.path.abspath(path), os.RTLD_NOW) for path in sys.argv[1:]]"


def with_extension_builds(runner: Runner, context: WorkerContext) -> Runner:
    """The runner of some Python tests, with a build before each run if a mutant could otherwise miss their binaries."""
    snapshot = context.tree.snapshot
    modules = _modules(snapshot) if any(map(_SOURCE.search, snapshot.targets)) else {}
    return ExtensionRunner(runner, context, modules) if modules else runner


class ExtensionRunner:
    """Runs `build_ext --inplace` and then the tests. The baseline gets a build too, since the user's may be stale."""

    def __init__(self, runner: Runner, context: WorkerContext, modules: Mapping[str, list[str]]) -> None:
        self._runner, self._context = runner, context
        self._builds = Builds(context)
        self._recipe = Recipe(["sh", "-c", _build_command(context, modules)], context.env)
        self._can_build = True

    def expect(self, job: Job) -> None:
        """No process stays warm."""

    def routes(self, job: Job) -> Iterator[Route]:
        yield "fresh"

    def build(self, job: Job) -> None:
        if self._can_build and not self._builds.base and (first := self._make(job, {})).ending != "finished":
            log.debug("The extension modules are used as they are, since %s", first.problem)
            self._builds.start_over()
            self._can_build = False

    def run(self, job: Job) -> Run:
        job = replace(job, route="fresh")
        self.build(job)
        if not (base := self._builds.base):
            return self._runner.run(job)
        built = self._make(job, {path: data for path, data in job.contents.items() if _SOURCE.search(path)})
        if built.ending != "finished":
            return built.events.to_run(
                ending=built.ending, problem=built.problem, output=built.output, limit=built.limit
            )
        run = self._runner.run(job)
        if run.read and not run.read.isdisjoint(base.outputs):
            run.read |= built.events.opened
        if run.is_green and run.read and (left_out := self._left_out_edits(job)):
            run.left_out, run.read = left_out, run.read.difference(left_out)
        run.footprint = with_fields(run.footprint, unseen=True)  # nothing records which compiler it was
        return run

    def inventory(self, job: Job) -> Inventory | None:
        """The sources include what the build reads. If there is no build, they include all that it might."""
        self.build(job)
        found, base = self._runner.inventory(job), self._builds.base
        inputs = (base and base.record.inputs) or self._context.tree.snapshot.listing.files()
        sources = frozenset(filter(_SOURCE.search, inputs))
        left_out = self._left_out if base and not job.contents else {}
        return found and with_fields(found, sources=found.sources | sources, left_out=found.left_out | left_out)

    def close(self) -> None:
        self._runner.close()
        self._builds.start_over()

    def _left_out_edits(self, job: Job) -> dict[str, Omission]:
        """Why each of the job's edits is not compiled. Empty unless that holds for all of them."""
        found, root = {}, self._context.tree.snapshot.root
        for path, mutated in job.contents.items():
            arms = self._left_out.get(path) if path.endswith(C_SUFFIXES) else None
            if not (mutated and arms and (arm := omission_of_edit(arms, (root / path).read_bytes(), mutated))):
                return {}
            found[path] = arm
        return found

    @cached_property
    def _left_out(self) -> dict[str, tuple[Omission, ...]]:
        """The arms of `#if` that the build skips, such as those for other versions of Python."""
        context, tree, base = self._context, self._context.tree, self._builds.base
        inputs = (base and base.record.inputs) or ()
        targets = (path for path in tree.snapshot.targets if path in inputs and path.endswith(C_SUFFIXES))
        arms = MarkedArms({path: (tree.snapshot.root / path).read_bytes() for path in targets}, "#warning ")
        if not arms.unseen:
            return {}
        self._builds.make(self._recipe, {}, FIRST_BUILD_SECONDS)
        tree.prepare({path: data + b"\n#warning %b\n" % _AUDIBLE for path, data in arms.contents.items()})
        output, limits = bytearray(), context.limits(FIRST_BUILD_SECONDS)
        end = process.execute(self._recipe.argv, context.env, tree.root, limits, listener=output.extend)
        Events(tree).gather()
        arms.see(output.decode(errors="replace"))
        return arms.left_out() if end.status == 0 and _AUDIBLE in output else {}

    def _make(self, job: Job, sources: Mapping[str, bytes | None]) -> Built:
        write_probe_options(self._context, Job(job.suite, job.seconds))  # the last run's are not for the build
        return self._builds.make(self._recipe, sources, job.seconds)


def _modules(snapshot: Snapshot) -> dict[str, list[str]]:
    """The extension modules that lie among the sources, by the folder of the package that builds them."""
    entries, found = snapshot.listing.entries, defaultdict(list)
    for path in filter(_MODULE.search, snapshot.listing.files()):
        homes = (
            folder
            for folder in folders_of(path)[1:]
            if any(f"{folder}/{name}".removeprefix("./") in entries for name in ("setup.py", "pyproject.toml"))
        )
        if (home := next(homes, None)) and not path.startswith(f"{home}/build/".removeprefix("./")):
            found[home].append(path)
    return found


def _build_command(context: WorkerContext, modules: Mapping[str, list[str]]) -> str:
    """A `setup.py` may go on without an extension that does not compile. So each is removed first, and loaded last."""
    root, python, commands = context.tree.root, context.python, []
    for folder, paths in modules.items():
        files = [str(root / path) for path in paths]
        setup = ["setup.py"] if (root / folder / "setup.py").is_file() else ["-c", _SETUP]
        commands += [
            ["cd", str(root / folder)],
            ["rm", "-f", *files],
            [python, *setup, "build_ext", "--inplace", "--force"],
            [python, "-c", _LOAD, *files],
        ]
    return " && ".join(map(shlex.join, commands))
