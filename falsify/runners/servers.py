"""The warm pytest processes of one worker, from which runs are forked."""

import os
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from falsify.runners.base import Bench
from falsify.runners.events import Events
from falsify.runners.process import Limits, Output, Parent, Warden

ENTRY = "from _falsify_probe.server import main; main()"
Modules = list[tuple[str, str]]


@dataclass
class Server:
    process: Parent
    events: Events
    """All that it did before it was ready, which every fork inherits."""

    def admits(self, contents: Mapping[str, bytes | None], limits: Limits) -> bool:
        """Ask a collecting server to swap this code into the runs that follow."""
        self.process.send(("admit", dict(contents)))
        return bool(self.process.answer(limits)[1] == "")


class Servers:
    """The base server, which has imported only pytest, and those that were forked from it."""

    def __init__(self, bench: Bench, env: Mapping[str, str]) -> None:
        self._bench = bench
        ours, theirs = socket.socketpair()
        with theirs:
            argv = [bench.python, "-c", ENTRY, "serve", str(theirs.fileno())]
            self._warden = Warden(argv, env, bench.tree.root, hand_over=[theirs.fileno()])
        self._link = ours
        self._children: list[Server] = []
        self.is_booting = True
        self.base: Server | None = None
        self.imported: Modules = []
        """What the last suite to be collected imported from outside, if that may be done ahead of time."""

    def await_base(self, limits: Limits) -> None:
        self.is_booting = False
        self.base = self._greet(Parent(0, self._link, self._warden.output), Events(self._bench.tree), limits)

    def start(self, kind: str, value: object, limits: Limits) -> Server | None:
        """A new server, or None if its forks would not behave as new processes do. After that, only `close`."""
        if self.base is None:
            return None
        ours, theirs = socket.socketpair()
        reader, writer = os.pipe()
        with theirs, open(writer, "wb"), suppress(OSError):
            self.base.process.send((kind, value))
            socket.send_fds(self._link, [b"."], [theirs.fileno(), writer])
        process = Parent(0, ours, Output(reader))
        server = self._greet(process, self.base.events.forked(), limits)
        if server is None:
            process.close()
            return None
        self._children.append(server)
        return server

    def _greet(self, process: Parent, events: Events, limits: Limits) -> Server | None:
        greeting = process.answer(limits)[1]
        process.output.take()
        events.gather()
        if greeting is None:
            return None
        process.pid, obstacle, modules = greeting
        if "environment" not in events.flags:
            self.imported = list(modules)
        started_process = self.base is not None and "process" in events.flags
        reached_out = events.footprint().is_opaque or events.resources or events.escapes or started_process
        if obstacle or reached_out or events.left_state:
            return None
        return Server(process, events)

    def retire(self, server: Server) -> None:
        self._children.remove(server)
        server.process.close()

    def close(self) -> None:
        for server in self._children:
            server.process.close()
        self._link.close()
        self._warden.close()
