"""Turning a suite's paths into calls of runners, and finding the builds whose outputs its tests load."""

import glob
import os
import posixpath
import shutil
import threading
from collections.abc import Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from falsify.model import Suite
from falsify.model.contents import Contents
from falsify.model.errors import FalsifyError
from falsify.model.run import Run
from falsify.runners.base import Job, WorkerContext
from falsify.runners.command.plans import ToolFailed
from falsify.runners.framework import folders_of
from falsify.runners.javascript import packages
from falsify.runners.javascript.framework import SUFFIXES, JavaScript
from falsify.runners.javascript.packages import Package
from falsify.runners.javascript.script import Call, Command, Follower, Script
from falsify.scratch.snapshot import Snapshot
from falsify.system import git

_LOADABLE = (*SUFFIXES, ".node", ".wasm")


class SuitePart(NamedTuple):
    """A call, and the paths whose tests it is to run."""

    call: Call
    paths: list[str]


class _Findings:
    """What the workers of one snapshot have learnt together."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.lock = threading.RLock()
        self.scripts: dict[Hashable, Script] = {}
        self.builds: dict[Suite, tuple[Script, ...]] = {}
        self.loaded: dict[Suite, frozenset[str]] = {}
        """The outputs of its builds that each suite has read, or all of them where that is in doubt."""
        self.green: set[Suite] = set()
        """The suites that have passed with their present builds."""
        tops = {path.rstrip("/") for path in git.ignored(snapshot.listing.folder, "--directory")}
        files = (path for path in snapshot.listing.files() if "node_modules" not in path.split("/"))
        self.ignored = frozenset(path for path in files if not tops.isdisjoint(folders_of(path)))


_findings: WeakKeyDictionary[Snapshot, _Findings] = WeakKeyDictionary()
_findings_lock = threading.Lock()


class ResolvedSuite:
    """The calls and the builds of one job's suite. Making it may run the test script, which resets the tree."""

    def __init__(self, context: WorkerContext, job: Job, env: Mapping[str, str], args: list[str]) -> None:
        """`env` and `args` are the suite's, as they are in the scratch tree. Raises ToolFailed."""
        self._context, self._job, self._env = context, job, env
        self._snapshot = snapshot = context.tree.snapshot
        self._root = snapshot.root
        with _findings_lock:
            self._found = _findings.get(snapshot) or _findings.setdefault(snapshot, _Findings(snapshot))
        self._follower = Follower(context, env, self._found.ignored)
        typed = JavaScript().paths_in(args)
        self._options = args[len(typed) :]
        self.scripts: dict[Command, Script] = {}
        """The commands that were followed for this suite."""
        self.parts: list[SuitePart] = []
        waiting = sorted({found for path in typed or ["."] for found in self._expand(path)}, key=_depth_first)
        for path in waiting:
            if not any(_collects(part.call, path) for part in self.parts if _is_under(path, part.paths)):
                self._add(path)

    def build_command(self) -> str:
        """Shell that makes the outputs which the suite's tests are known to load. Empty if they load none."""
        suite, found = self._job.suite, self._found
        with found.lock:
            builds = [script.as_far_as(found.loaded[suite]) for script in found.builds.get(suite, ())]
        return " && ".join(
            self._follower.build_command(script.moved_to(self._context.tree.home), f"build-{n}-{len(script.skipped)}")
            for n, script in enumerate(builds)
        )

    def learn_builds(self, run: Run) -> None:
        """See from a run whether the tests need a build that it did not have. If so, later runs get that build."""
        suite, found = self._job.suite, self._found
        with found.lock:
            before = found.builds.get(suite, ())
            own = [self._follow(command, {}) for command in self.scripts]
            # With nothing built yet, tests fail without opening any output.
            is_unsure = run.read is None or not (run.is_green or suite in found.green)
            needed = [script for script in own if script.outputs and (is_unsure or script.outputs & _read(run))]
            made = {path for script in own for path in script.outputs}
            needed = [*self._package_builds(_read(run) - made), *needed]
            known = [script.moved_to(self._context.tree.home).command for script in before]
            found.builds[suite] = (*(script for script in needed if script.command not in known), *before)
            outputs = frozenset(path for script in found.builds[suite] for path in script.outputs)
            is_spoilt = not (self._job.contents or run.is_green)  # perhaps for want of a step that was left out
            loaded = outputs if is_unsure or is_spoilt else outputs & _read(run)
            found.loaded[suite] = found.loaded.get(suite, frozenset()) | loaded
            if run.is_green and not self._job.contents and self._job.only is None:
                found.green.add(suite)

    def _package_builds(self, read: Collection[str]) -> list[Script]:
        """The `build` scripts that make any of these files, dependencies first. git ignores such files."""
        leftovers = {path for path in self._found.ignored.intersection(read) if path.endswith(_LOADABLE)}
        folders = {folder for path in leftovers for folder in self._folders_with_build(path)[:1]}
        names = {packages.manifest(self._root / folder).get("name"): folder for folder in sorted(folders)}
        uses = {one: [names[n] for n in packages.dependencies_of(self._root / one) if n in names] for one in folders}
        order = sorted(folders)
        with suppress(CycleError):
            order = list(TopologicalSorter({folder: sorted(uses[folder]) for folder in order}).static_order())
        scripts = (self._follow(self._script_command(folder, "build"), {}) for folder in order)
        return [script for script in scripts if not script.problem and script.outputs & leftovers]

    def _folders_with_build(self, path: str) -> list[str]:
        folders = packages.manifest_folders(self._root, path)
        return [folder for folder in folders if "build" in packages.scripts_of(self._root / folder)]

    def _expand(self, path: str) -> list[str]:
        is_pattern = not (self._root / path).exists()
        return (glob.glob(path, root_dir=self._root, recursive=True) if is_pattern else []) or [path]

    def _add(self, path: str) -> None:
        """Add the calls for a path: those of the nearest test script that collects anything there."""
        around = packages.packages_around(self._root, path)
        runner, first, problem = str(self._job.suite.runner), None, ""
        for package in around:
            script = self._test_script(package)
            if script and runner != package.runner and all(call.runner != runner for call in script.calls):
                continue  # the spec names another runner than the script's
            calls = self._with_options(script.calls) if script else []
            if any(_collects(call, path) for call in calls):
                return self._assign(calls, path)
            first = first or next((call for call in calls if _is_under(path, [call.folder])), None)
            problem = problem or (_no_runner(script, runner) if script and not script.calls else "")
        if not first and (members := self._members(path)):
            for member in members:
                self._add(member)
        elif problem and not first:
            self._plain_command(around[0].folder, runner)  # a missing runner is the likeliest cause
            raise ToolFailed(problem)
        else:
            home = around[0].folder if around else "."
            calls = [first] if first else self._with_options(self._calls_of(self._plain_command(home, runner)))
            if path != home and (self._root / path).exists() and not any(_collects(call, path) for call in calls):
                calls = self._naming(calls[0] if calls else None, home, path)
            self._assign(calls, path)
        return None

    def _assign(self, calls: Iterable[Call], path: str) -> None:
        for call in calls:
            if known := next((part for part in self.parts if part.call == call), None):
                known.paths.append(path)
            else:
                self.parts.append(SuitePart(call, [path]))

    def _members(self, folder: str) -> list[str]:
        """The packages with a test script inside a folder, such as the root of a workspace that has none itself."""
        manifests = (path for path in self._snapshot.listing.files() if posixpath.basename(path) == "package.json")
        inner = {posixpath.dirname(path) or "." for path in manifests if "node_modules" not in path.split("/")}
        nearest = (packages.packages_around(self._root, one)[:1] for one in inner if _is_under(one, [folder]))
        found = {package.folder for some in nearest for package in some if package.scripts}
        return sorted(one for one in found if one != folder and _is_under(one, [folder]))

    def _test_script(self, package: Package) -> Script | None:
        """The first of a package's test scripts that starts a runner, or else the first."""
        tried = []
        for name in package.scripts:
            tried.append(self._follow_for_job(self._script_command(package.folder, name)))
            if tried[-1].calls or tried[-1].problem:
                return tried[-1]
        return next(iter(tried), None)

    def _script_command(self, folder: str, name: str) -> Command:
        path = self._env.get("PATH", os.defpath)
        # npm runs no script of a package whose `devEngines` asks for another package manager.
        if shutil.which("npm", path=path) and "devEngines" not in packages.manifest(self._root / folder):
            return Command(folder, ("npm", "run", name))
        scripts = packages.scripts_of(self._root / folder)
        shell = " && ".join(f"({scripts[one]})" for one in (f"pre{name}", name) if one in scripts)
        programs = (f"{self._context.tree.root / one}/node_modules/.bin" for one in folders_of(folder))
        return Command(folder, ("sh", "-c", shell), (("PATH", os.pathsep.join([*programs, path])),))

    def _plain_command(self, folder: str, runner: str) -> Command:
        """A runner with its default arguments, for a package whose scripts do not start it."""
        if runner == "node":
            return Command(folder, ("node", "--test"))
        if not (home := packages.installed(self._root / folder, runner)):
            raise FalsifyError(
                f"{runner} is not installed in {posixpath.normpath(f'{folder}/node_modules')}. "
                "Install the project's packages, for example with `npm install`."
            )
        programs = packages.manifest(home)["bin"]
        program = home / (programs if isinstance(programs, str) else programs[runner])
        return Command(folder, ("node", os.path.realpath(program)))

    def _calls_of(self, command: Command, *words: str) -> tuple[Call, ...]:
        if (script := self._follow_for_job(command._replace(argv=(*command.argv, *words)))).problem:
            raise ToolFailed(script.problem)
        return script.calls

    def _with_options(self, calls: Iterable[Call]) -> list[Call]:
        """The calls with the suite's options, which may change the files that a runner finds."""
        if not self._options:
            return list(calls)
        return [found for call in calls for found in self._with_words(call, self._options)]

    def _naming(self, call: Call | None, home: str, path: str) -> list[Call]:
        """Calls for a path that the suite names though the test script leaves it out."""
        place = str(self._context.tree.root / path)
        if call is None:
            return self._with_options(self._calls_of(self._plain_command(home, "node"), place))
        if call.runner == "node":
            return [replace(call, args=(place,), files=(path,))] if (self._root / path).is_file() else []
        return list(self._with_words(call, [place]))

    def _with_words(self, call: Call, words: list[str]) -> tuple[Call, ...]:
        if call.runner == "node":
            return (replace(call, options=(*call.options, *words)),)
        return self._calls_of(Command(call.folder, call.argv(), tuple(call.env.items())), *words)

    def _follow_for_job(self, command: Command) -> Script:
        """Follow a command, and again under the job's files if those could change what it starts."""
        script, contents = self._follow(command, {}), self._job.contents
        # A shell or `node --test` has expanded a pattern if the test files are among the arguments.
        names_files = any(arg.endswith(SUFFIXES) for call in script.calls for arg in call.args[call.runner != "node" :])
        changes = {
            path: data
            for path, data in contents.items()
            if posixpath.basename(path) == "package.json"
            or (names_files and (data is None) == (path in self._snapshot.listing.entries))
        }
        self.scripts[command] = self._follow(command, changes) if changes else script
        return self.scripts[command]

    def _follow(self, command: Command, contents: Contents) -> Script:
        home = self._context.tree.home
        key = repr(command).replace(str(home), ""), self._job.suite.env, frozenset(contents.items())
        with self._found.lock:
            if key not in self._found.scripts:
                self._found.scripts[key] = self._follower.follow(command, contents)
            return self._found.scripts[key].moved_to(home)


def _no_runner(script: Script, runner: str) -> str:
    """What is wrong with a test script that started no runner. Nothing, if the runner can be started without it."""
    started_none = f"`{' '.join(script.command.argv)}` starts none of vitest, jest, mocha and `node --test`"
    return script.problem or (f"{started_none}, so its tests need a `[runner]` table" if runner == "node" else "")


def _read(run: Run) -> frozenset[str]:
    return run.read or frozenset()


def _collects(call: Call, path: str) -> bool:
    return any(_is_under(file, [path]) for file in call.files)


def _is_under(path: str, places: Iterable[str]) -> bool:
    return any(place in (".", path) or path.startswith(f"{place}/") for place in places)


def _depth_first(path: str) -> tuple[bool, str]:
    return path != ".", path
