"""The entry points in the project's interpreter: run pytest once, or wait and fork for each run.

A server answers these requests on its socket:

    ("run", (args, swap))   fork a child that runs the tests; the answer is (status, peak memory, strays)
    ("admit", files)        can the loaded code be swapped for this? The answer is the obstacle, or nothing
    ("configure", args)     start a server that has configured pytest for that suite, on the socket and pipe that follow
    ("collect", args)       likewise, a server that has collected that suite

A new server first sends (its pid, the obstacle to forking it).
"""

from __future__ import annotations

import atexit
import gc
import os
import random
import runpy
import socket
import sys
import traceback
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from . import audit, builtin_plugins, forking, swap
from .channel import emit, read_job, receive, send, settings

PLUGIN = f"{__package__}.plugin"
_IMPORTED_LATE = ("pdb", "faulthandler", "_pytest._argcomplete")  # by pytest, as it configures any run


def main() -> NoReturn:
    """`fresh ARGS…` or `serve DESCRIPTOR`."""
    mode, *args = sys.argv[1:]
    if sys.path[0] == "":
        sys.path[0] = os.getcwd()  # as under `python -m`
    _report_interpreter()
    if mode == "fresh":
        _import_pytest()
        _run_pytest(args)
    known = forking.shared_state()
    forking.keep_memory()
    gc.disable()
    _import_pytest()
    builtin_plugins.load()
    import_module(PLUGIN)
    for name in _IMPORTED_LATE:
        with suppress(ImportError):
            import_module(name)
    gc.enable()
    kind, value, link = _serve(int(args[0]), forking.obstacle(known))
    plugin = import_module(PLUGIN)
    plugin.delay_collector()
    plugin.Forked.leave = _leave
    if kind != "run":
        _Pause(link).arrange(kind)
    _run_pytest(list(value))


def _import_pytest() -> None:
    try:
        pytest = import_module("pytest")
    except ModuleNotFoundError as error:
        if error.name == "pytest":
            emit("no-pytest")
        raise
    emit("versions", {"python": ".".join(map(str, sys.version_info[:3])), "pytest": str(pytest.__version__)})


def _report_interpreter() -> None:
    """What was read before the probe could watch, and what would change imports by appearing."""
    loaded = [vars(module).get("__file__") for module in list(sys.modules.values())]
    for path in (sys.executable, f"{sys.prefix}/pyvenv.cfg", *filter(None, loaded)):
        emit("read", path)
    for folder in filter(os.path.isdir, sys.path):
        for name in os.listdir(folder):
            if name.endswith(".pth"):
                emit("read", os.path.join(folder, name))


def _run_pytest(args: list[str]) -> NoReturn:
    os.chdir(settings.tree)
    random.seed(read_job()["seed"])
    sys.argv = ["pytest", "-p", PLUGIN, *args]
    status = 1
    try:
        runpy.run_module("pytest", run_name="__main__", alter_sys=True)
    except SystemExit as end:
        status = int(end.code) if isinstance(end.code, int) else 1
    except BaseException:
        traceback.print_exc()
    finally:
        _leave(status)


def _leave(status: int = 0) -> NoReturn:
    """A normal exit would wait for every thread that a test has left."""
    with suppress(BaseException):
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(status)


def _serve(link: int, obstacle: str, history: swap.History | None = None) -> tuple[str, Any, int]:
    """Answer requests until falsify hangs up. Returns in each new process, with its request and its own socket."""
    captures = forking.capture_files()
    send(link, (os.getpid(), obstacle))
    gc.freeze()  # or the collector would touch, and so copy, every page in each child
    forking.adopt_orphans()
    plan: swap.Plan = []
    while (request := receive(link)) is not None:
        kind, value = request
        forking.has_children()
        if kind == "admit" and history is not None:
            try:
                plan, obstacle = history.plan(value), ""
            except swap.Unsound as reason:
                plan, obstacle = [], str(reason)
            send(link, obstacle)
        elif kind != "run":
            if (new_link := _fork_server(link)) is not None:
                return kind, value, new_link
        elif pid := forking.fork():
            _, status, usage = os.wait4(pid, 0)
            for descriptor in captures:  # all forks share them, and one that is killed leaves its output there
                os.ftruncate(descriptor, os.lseek(descriptor, 0, os.SEEK_SET))
            send(link, (os.waitstatus_to_exitcode(status), usage.ru_maxrss * 1024, forking.has_children()))
        else:
            os.setsid()
            os.close(link)
            args, is_swapped = value
            swap.apply(plan if is_swapped else [])
            return kind, list(args), -1
    os._exit(0)


def _fork_server(link: int) -> int | None:
    """Returns the new server's socket in that server, and None in this one."""
    with socket.socket(fileno=os.dup(link)) as channel:
        new_link, *outputs = socket.recv_fds(channel, 1, 2)[1]
    # Forked twice, and not adopted: then all of our descendants belong to the current run.
    forking.adopt_orphans(False)
    if pid := forking.fork():
        os.waitpid(pid, 0)
        forking.adopt_orphans()
        for descriptor in (new_link, *outputs):
            os.close(descriptor)
        return None
    if forking.fork():
        os._exit(0)
    os.setsid()
    for output in outputs:
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
    os.dup2(new_link, link, inheritable=False)
    os.close(new_link)
    forking.adopt_orphans()
    return link


class _Pause:
    """Makes a server of this process, part of the way through a run of pytest. Each fork goes on from there."""

    def __init__(self, link: int) -> None:
        self._link = link
        self._harmless = forking.shared_state()

    def arrange(self, kind: str) -> None:
        hooks = import_module(PLUGIN).Forked
        hooks.on_capture = self._note_captures
        if kind == "collect":
            hooks.on_collected = partial(self._after_collection, swap.History())
        else:
            audit.before_project.append(self._serve)

    def _note_captures(self) -> None:
        self._harmless |= forking.shared_state()

    def _after_collection(self, history: swap.History, items: list[Any]) -> None:
        for item in items:
            _ = item.location  # cached, so that no fork has to work it out
        history.end_collection()
        history.take_stock()
        self._serve(history)

    def _serve(self, history: swap.History | None = None) -> None:
        folder = os.getcwd()
        obstacle = "a thread has run" if audit.threads_started else forking.obstacle(self._harmless, self._link)
        import_module(PLUGIN).Forked.on_capture = None
        _serve(self._link, obstacle, history)
        os.chdir(folder)  # a reset may have made it anew
