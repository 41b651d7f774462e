"""Starting the pytest processes from which runs are forked. `probe/server.py` is their other end."""

import os
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from falsify.runners.base import WorkerContext
from falsify.runners.events import Events
from falsify.scratch.tree import Contents
from falsify.system.process import Limits, Output, Parent, Supervisor

ENTRY = "from _falsify_probe.server import main; main()"


@dataclass(eq=False)
class Server:
    process: Parent
    events: Events
    """All that it did before it was ready, which every fork inherits."""
    obstacle: str
    """Why its forks would not behave as it does, or nothing."""
    seconds: float
    """How long it took to get ready."""
    last_asked: tuple[Contents, str] = ({}, "")
    """The mutated files of the last `admit`, and its answer."""

    def admit(self, contents: Contents, limits: Limits) -> str:
        """Have a server that has collected get this code ready to swap in. Returns why it cannot, or nothing."""
        if contents and contents != self.last_asked[0]:
            self.process.send(("admit", {path: bytes(data or b"") for path, data in contents.items()}))
            answer = self.process.answer(limits)[1]
            self.last_asked = contents, "the server has gone" if answer is None else str(answer)
        return self.last_asked[1] if contents else ""

    def fork(self, request: tuple[str, object], limits: Limits) -> "Server":
        """Start another server from this one."""
        ours, theirs = socket.socketpair()
        reader, writer = os.pipe()
        with theirs, suppress(OSError):
            self.process.send(request)
            socket.send_fds(self.process.link, [b"."], [theirs.fileno(), writer])
        os.close(writer)
        return _greet(Parent(0, ours, Output(reader)), self.events.forked(), limits)


class BaseServer:
    """The server that has imported only pytest. Closing it ends every server and run that was forked from it."""

    def __init__(self, context: WorkerContext, env: Mapping[str, str]) -> None:
        self._context = context
        self._link, theirs = socket.socketpair()
        with theirs:
            argv = [context.python, "-c", ENTRY, "serve", str(theirs.fileno())]
            self._supervisor = Supervisor(argv, env, context.tree.root, hand_over=[theirs.fileno()])
        self.server: Server | None = None
        """None while it is starting."""

    def wait(self, limits: Limits) -> Server:
        if self.server is None:
            self.server = _greet(Parent(0, self._link, self._supervisor.output), Events(self._context.tree), limits)
        return self.server

    def close(self) -> None:
        self._link.close()
        self._supervisor.close()


def _greet(process: Parent, events: Events, limits: Limits) -> Server:
    began = time.monotonic()
    process.pid, obstacle = process.answer(limits)[1] or (0, "pytest did not get as far as running a test there")
    process.output.take()
    events.gather()
    findings = {
        "a process was started": not events.flags.isdisjoint({"unseen", "child"}),
        "the network was used": "network" in events.flags,
        "a port or an outside file was used": events.resources or events.escapes,
        "a file was written": events.left_state,
    }
    obstacle = obstacle or next((text for text, found in findings.items() if found), "")
    return Server(process, events, obstacle, time.monotonic() - began)
