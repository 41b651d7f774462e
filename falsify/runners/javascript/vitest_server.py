"""Keeping vitest's main process between runs. It only compiles files: each test file still gets a new process."""

import json
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from pathlib import Path

import psutil

from falsify.model import Suite
from falsify.model.contents import Contents
from falsify.runners.base import Job, WorkerContext
from falsify.system import process
from falsify.system.process import End, Limits, Parent, Supervisor


class Keeps(IntEnum):
    """What runs can share under a project's configuration."""

    NOTHING = 0
    PROCESS = 1
    """A plugin may make one file's output depend on another file, so all are compiled again for each mutant."""
    COMPILED_FILES = 2


class VitestServer:
    """The process of one call of vitest. `reporters/vitest-reporter.mjs` is its other end."""

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._supervisor: Supervisor | None = None
        self._link: Parent
        self._inode = 0
        self._keeps = Keeps.COMPILED_FILES
        self._configuration: set[str] = set()
        """The files that were read at a start. vitest would not notice a change in one."""
        self._suite: Suite | None = None
        self._contents: Contents = {}
        self.opened_earlier: set[str] = set()
        """What the run had opened before this process started. Starting it takes that from the tree's record."""
        self.opened: set[str] = set()
        """What it has read for the present suite. It does not open a file again that it has compiled."""

    def execute(
        self,
        job: Job,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        limits: Limits,
        is_done: Callable[[], bool],
        listener: Callable[[bytes], None] | None,
    ) -> End:
        """As `process.execute`, to which it turns wherever a kept process could give another result."""
        began = time.monotonic()
        if cwd.stat().st_ino != self._inode:
            self.close()
        if not self._supervisor and self._keeps and self._configuration.isdisjoint(job.contents):
            self._start(argv, env, cwd, limits)
        if not self._supervisor or not self._configuration.isdisjoint(job.contents):
            self.close()
            return process.execute(argv, env, cwd, limits, is_done, listener)
        # A file that it forgets is opened again if a test needs it, which shows what this job reads.
        edited = {*job.contents, *self._contents}
        forgotten = {path for path in edited if job.contents.get(path) != self._contents.get(path)}
        if job.suite != self._suite or (forgotten and self._keeps is Keeps.PROCESS):
            forgotten |= self.opened - self._configuration
        self.opened -= forgotten
        self._suite, self._contents = job.suite, job.contents
        self._link.link.sendall(json.dumps([str(self._context.tree.root / f) for f in forgotten]).encode() + b"\n")
        cause, status = self._link.answer(limits, is_done)
        is_over = status is None
        if is_over and cause == "exit":  # vitest itself has ended, as it may when a worker dies
            cause, message = self._supervisor.answer(limits)
            status = message and message[0]
        end = End(cause, status, self._link.output.take(), time.monotonic() - began)
        # A process that a test left behind is adopted by the supervisor, and must not meet the next run.
        if is_over or len(psutil.Process(self._supervisor.pid).children()) != 1:
            self.close()
        return end

    def _start(self, argv: Sequence[str], env: Mapping[str, str], cwd: Path, limits: Limits) -> None:
        tree = self._context.tree
        self.opened_earlier.update(tree.activity().opened or ())
        temp = tree.home / "kept" / "vitest"  # it keeps compiled files in the temp folder, and the tests' is emptied
        temp.mkdir(parents=True, exist_ok=True)
        ours, theirs = socket.socketpair()
        with theirs:
            own = {"FALSIFY_LINK": str(theirs.fileno()), "FALSIFY_TMPDIR": env["TMPDIR"], "TMPDIR": str(temp)}
            self._supervisor = Supervisor(argv, {**env, **own}, cwd, hand_over=[theirs.fileno()])
        self._link = Parent(self._supervisor.pid, ours, self._supervisor.output)
        self._inode, self._suite, self._contents, self.opened = cwd.stat().st_ino, None, {}, set()
        answer = self._link.answer(limits)[1]
        opened = tree.activity().opened
        self._configuration.update(opened or ())
        self.opened.update(opened or ())
        self._keeps = Keeps(answer) if answer and opened is not None else Keeps.NOTHING
        if not self._keeps:
            self.close()

    def close(self) -> None:
        if self._supervisor:
            self._link.link.close()
            self._supervisor.close()
            self._supervisor = None
