"""Following a command such as `npm test`, to learn which runners it starts and what it builds before them.

The command really runs, in the scratch tree. `reporters/script.cjs` stops each runner once that has found its test
files, and records how it was started. Runs then start those runners directly.
"""

import json
import os
import shlex
import shutil
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from falsify.model.contents import Contents
from falsify.runners.base import BASELINE_SECONDS, WorkerContext
from falsify.runners.command.messages import cannot_start, first_error
from falsify.runners.events import Events
from falsify.system import process, sharing

PRELOAD = Path(__file__).parent / "reporters" / "preload.cjs"
_REQUIRE = f"--require {json.dumps(str(PRELOAD), ensure_ascii=False)}"
_WHILE_FOLLOWED = {
    "npm_config_logs_max": "0",
    "npm_config_logs_dir": os.devnull,  # or npm would delete the user's logs, to keep to that number
    "npm_config_update_notifier": "false",
    # A task runner must neither skip a test task, nor store the one that falsify stopped as having passed.
    "TURBO_FORCE": "true",
    "TURBO_REMOTE_CACHE_READ_ONLY": "true",
    "NX_SKIP_NX_CACHE": "true",
    "WIREIT_CACHE": "none",
}
# Stands in for `node`, since a script may replace NODE_OPTIONS, and a task runner may drop variables.
_SHIM = """\
#!/bin/sh
ours={require}
case "$NODE_OPTIONS" in *"$ours"*) ;; *) export NODE_OPTIONS="$ours${{NODE_OPTIONS:+ $NODE_OPTIONS}}" ;; esac
FALSIFY_ORDERS={orders} exec {node} "$@"
"""


class Command(NamedTuple):
    folder: str
    argv: tuple[str, ...]
    env: tuple[tuple[str, str], ...] = ()
    """Variables to add to the suite's."""


class Call(Struct, frozen=True, tag=True):
    """One start of a runner. Once `follow` has it, `folder`, `files` and `helpers` are from the project root."""

    runner: str
    node: str
    options: tuple[str, ...]
    """Those of node itself."""
    args: tuple[str, ...]
    folder: str
    env: dict[str, str]
    """The variables that the command added or changed."""
    files: tuple[str, ...]
    helpers: tuple[str, ...] = ()
    """The set-up files that its configuration names."""
    unset: tuple[str, ...] = ()
    began: float = 0.0

    def argv(self, *more_options: str) -> tuple[str, ...]:
        unsetting = ("env", *(word for name in self.unset for word in ("-u", name))) if self.unset else ()
        return (*unsetting, self.node, *more_options, *self.options, *self.args)


class Program(Struct, frozen=True, tag=True):
    """A Node.js process of the command. `name` has its folder and its arguments."""

    name: str
    began: float
    ended: float
    failed: bool


class Script(Struct, frozen=True):
    """What a command did. Paths are from the project root."""

    command: Command
    home: str
    """The folder of the worker that followed it."""
    problem: str
    """Why it failed, if it did."""
    calls: tuple[Call, ...]
    opened: frozenset[str] | None
    written: dict[str, float]
    """The files that it wrote before its last runner, and when."""
    programs: tuple[Program, ...]
    new_folders: tuple[str, ...]
    skipped: tuple[str, ...]
    """The programs that are not started when it is run for its outputs: the runners, and all after the last."""
    forgiven: tuple[str, ...]
    """The programs whose failure is ignored then: those that write nothing, such as linters, or that fail already."""

    @property
    def outputs(self) -> frozenset[str]:
        return frozenset(self.written)

    def as_far_as(self, needed: Collection[str]) -> "Script":
        """The script without the programs that began once the `needed` outputs had been written."""
        last = max((at for path, at in self.written.items() if path in needed), default=float("inf"))
        earlier = {program.name for program in self.programs if program.began <= last}
        return replace(self, skipped=tuple(sorted({*self.skipped, *{one.name for one in self.programs} - earlier})))

    def moved_to(self, home: Path) -> "Script":
        old, new = (msgspec.json.encode(f"{path}/")[1:-1] for path in (self.home, home))
        if old == new:
            return self
        return replace(msgspec.json.decode(msgspec.json.encode(self).replace(old, new), type=Script), home=str(home))


class Follower:
    """Follows commands in one worker's tree."""

    def __init__(self, context: WorkerContext, env: Mapping[str, str], ignored: Collection[str]) -> None:
        """`env` is the suite's. `ignored` has the project's files that git ignores."""
        self._context, self._tree, self._env, self._ignored = context, context.tree, env, ignored

    def follow(self, command: Command, contents: Contents) -> Script:
        script, has_failure = self._follow(command, contents, forgives_all=False)
        # A linter's complaint does not make a test red, so the command is taken past it.
        further = self._follow(command, contents, forgives_all=True)[0] if script.problem and has_failure else script
        return further if further.calls else script

    def build_command(self, script: Script, name: str) -> str:
        """Shell that runs a script again for the sake of its outputs. `name` tells it from the other builds."""
        variables = self._variables(name, script.command, os.devnull, script.skipped, script.forgiven)
        words = ["env", *(f"{key}={value}" for key, value in variables.items()), *script.command.argv]
        return f"cd {shlex.quote(str(self._tree.root / script.command.folder))} && {shlex.join(words)}"

    def _follow(self, command: Command, contents: Contents, forgives_all: bool) -> tuple[Script, bool]:
        tree, journal = self._tree, self._tree.home / "journal"
        journal.write_bytes(b"")
        variables = self._variables("script", command, str(journal), forgives_all=forgives_all)
        tree.prepare(contents)
        for path in self._ignored:  # so that a build does not take the user's outputs to be current
            with suppress(FileNotFoundError):
                os.utime(tree.root / path, (1, 1))
        before = dict(_change_times(tree.root))
        limits = self._context.limits(BASELINE_SECONDS)
        with sharing.running_no_test(str(tree.home)):
            end = process.execute(command.argv, {**self._env, **variables}, tree.root / command.folder, limits)
        opened = Events(tree).gather().read
        entries = msgspec.json.Decoder(Call | Program).decode_lines(journal.read_bytes())
        calls = sorted((entry for entry in entries if isinstance(entry, Call)), key=lambda call: call.began)
        programs = [entry for entry in entries if isinstance(entry, Program)]
        last = calls[-1].began if calls else time.time()
        changes = {path: at for path, at in _change_times(tree.root) if at != before.get(path)}
        written = {path: at for path, at in changes.items() if at < last and not path.endswith("/")}
        skipped, forgiven = _sort_programs(programs, [call.began for call in calls], written.values())
        failure = f"`{shlex.join(command.argv)}` fails ({end if end.cause == 'exit' else end.cause})"
        problem = cannot_start("test", command.argv, end) or f"{failure}\n{first_error(end.output)}"
        script = Script(
            command,
            str(tree.home),
            problem="" if end.status == 0 else problem,
            calls=tuple(self._relative(call, variables) for call in _in_order(calls)),
            opened=opened,
            written=written,
            programs=tuple(programs),
            new_folders=tuple(path for path in changes if path.endswith("/") and path not in before),
            skipped=skipped,
            forgiven=forgiven,
        )
        return script, any(program.failed for program in programs)

    def _variables(
        self,
        name: str,
        command: Command,
        journal: str,
        skipped: Sequence[str] = (),
        forgiven: Sequence[str] = (),
        forgives_all: bool = False,
    ) -> dict[str, str]:
        """Write the orders for `script.cjs`, and return the variables that load it in each Node.js process."""
        env, folder = {**self._env, **dict(command.env)}, self._tree.home / "followed" / name
        orders, path = folder / "orders.json", env.get("PATH", os.defpath)
        folder.mkdir(parents=True, exist_ok=True)
        script = {"skipped": skipped, "forgiven": forgiven, "forgivesAll": forgives_all}
        fields = {"script": script, "journal": journal, "root": str(self._tree.root), "paths": [], "seed": 0}
        orders.write_text(json.dumps(fields | {"cache": str(jest_cache(self._context))}), encoding="ascii")
        if node := shutil.which("node", path=path):
            words = {"require": _REQUIRE, "orders": str(orders), "node": node}
            shim = _SHIM.format_map({key: shlex.quote(word) for key, word in words.items()})
            (folder / "node").write_bytes(os.fsencode(shim))
            (folder / "node").chmod(0o755)
        return {
            **dict(command.env),
            **_WHILE_FOLLOWED,
            "FALSIFY_ORDERS": str(orders),
            "NODE_OPTIONS": f"{_REQUIRE} {env.get('NODE_OPTIONS', '')}".strip(),
            "PATH": f"{folder}{os.pathsep}{path}",
            "PWD": str(self._tree.root / command.folder),
        }

    def _relative(self, call: Call, variables: Mapping[str, str]) -> Call:
        """The call with paths from the project root, and with only the variables that the command itself set."""
        shims = variables["PATH"].partition(os.pathsep)[0]
        env = {name: value for name, value in call.env.items() if name not in (*_WHILE_FOLLOWED, "FALSIFY_ORDERS")}
        env |= {name: self._env[name] for name in _WHILE_FOLLOWED if name in self._env}
        env["PATH"] = os.pathsep.join(folder for folder in env.get("PATH", "").split(os.pathsep) if folder != shims)
        if options := env.pop("NODE_OPTIONS", "").replace(_REQUIRE, "").strip():
            env["NODE_OPTIONS"] = options
        if "NODE_TEST_CONTEXT" in env:  # the file then prints TAP, and not binary messages for its parent
            env["NODE_TEST_CONTEXT"] = "child"

        def relative(*paths: str) -> tuple[str, ...]:
            return tuple(sorted({os.path.relpath(path, self._tree.root) for path in paths}))

        return replace(
            call,
            folder=relative(call.folder)[0],
            files=relative(*call.files),
            helpers=relative(*call.helpers),
            env={name: value for name, value in env.items() if value != self._env.get(name)},
            unset=tuple(sorted(self._env.keys() - env.keys())),
        )


def jest_cache(context: WorkerContext) -> Path:
    """jest keys each compiled file by its contents, so one cache is sound under any mutant."""
    return context.tree.home / "kept" / "jest"


def _in_order(calls: list[Call]) -> list[Call]:
    """An order that is the same each time, though `node --test` and workspaces start several processes at once."""
    return sorted(calls, key=lambda call: (call.folder, call.args if call.runner == "node" else ()))


def _sort_programs(
    programs: list[Program], starts: list[float], writes: Collection[float]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """`Script.skipped` and `Script.forgiven`, from the times at which runners began and files were written."""
    last = max(starts, default=float("inf"))
    needed = [program for program in programs if program.began < last and program.began not in starts]

    def spans(program: Program, moments: Collection[float]) -> bool:
        return any(program.began <= moment <= program.ended for moment in moments)

    # One that spans a runner passes on the status of the programs below it.
    strict = {one.name for one in needed if not one.failed and (spans(one, writes) or spans(one, starts))}
    names = {program.name for program in needed}
    return tuple(sorted({program.name for program in programs} - names)), tuple(sorted(names - strict))


def _change_times(root: Path) -> Iterator[tuple[str, float]]:
    """When each file and folder last changed. The path of a folder ends with a slash."""
    for folder, inner, files in os.walk(root):
        inner[:] = [name for name in inner if name not in ("node_modules", ".git")]
        for name in (*files, *inner):
            path = os.path.relpath(f"{folder}/{name}", root) + "/" * (name in inner)
            yield path, os.lstat(f"{folder}/{name}").st_ctime
