"""The entry points in the project's interpreter: run pytest once, or wait and fork for each run.

A server answers these requests on its socket:

    ("run", (args, swap))  fork a child that runs the tests; the answer is (status, peak memory, strays)
    ("collect", args)      start a server that has collected that suite, on the socket and pipe that follow
    ("preload", names)     start a server that has imported those modules, likewise
    ("admit", files)       can the loaded code be swapped for this? The answer is the obstacle, or nothing

A new server first sends (its pid, the obstacle to forking it, the outside modules that it has loaded).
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
import warnings
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from typing import Any, NoReturn

from . import audit, forking, swap
from .channel import emit, receive, send, settings

PLUGIN = f"{__package__}.plugin"
_IMPORTED_LATE = ("pdb", "faulthandler")  # by pytest, as it configures any run
_WHILE_IMPORTING = (1_000_000, 10, 10)  # imports make many objects and little garbage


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
    gc.disable()
    _import_pytest()
    for name in import_module("_pytest.config").default_plugins:
        import_module(f"_pytest.{name}")
    for name in (PLUGIN, *_IMPORTED_LATE):
        import_module(name)
    gc.enable()
    _run_pytest(_serve(int(args[0]), forking.obstacle(known)))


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
    random.seed(0)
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


def _serve(link: int, obstacle: str, history: swap.History | None = None, loaded: object = ()) -> list[str]:
    """Answer requests until falsify hangs up. Returns, with pytest's arguments, in each child that is to run."""
    send(link, (os.getpid(), obstacle, loaded))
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
            _start_server(link, kind, value)
        elif pid := forking.fork():
            _, status, usage = os.wait4(pid, 0)
            send(link, (os.waitstatus_to_exitcode(status), usage.ru_maxrss * 1024, forking.has_children()))
        else:
            os.setsid()
            os.close(link)
            args, is_swapped = value
            swap.apply(plan if is_swapped else [])
            return list(args)
    os._exit(0)


def _start_server(link: int, kind: str, value: Any) -> None:
    with socket.socket(fileno=os.dup(link)) as channel:
        new_link, output = socket.recv_fds(channel, 1, 2)[1]
    # Forked twice, and not adopted: then all of our descendants belong to the current run.
    forking.adopt_orphans(False)
    if pid := forking.fork():
        os.waitpid(pid, 0)
        forking.adopt_orphans()
        os.close(new_link)
        os.close(output)
        return
    if forking.fork():
        os._exit(0)
    os.setsid()
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.close(output)
    os.close(link)
    os.set_inheritable(new_link, False)
    forking.adopt_orphans()
    if kind == "collect":
        _collect(new_link, value)
    _preload(new_link, value)


def _collect(link: int, args: list[str]) -> NoReturn:
    history = swap.History()
    before = set(sys.modules)
    known: set[object] = set()
    thresholds = gc.get_threshold()
    gc.set_threshold(*_WHILE_IMPORTING)

    def on_collected() -> None:
        if gc.get_threshold() == _WHILE_IMPORTING:
            gc.set_threshold(*thresholds)
        history.close()
        obstacle = "a thread has run" if audit.threads_started else forking.obstacle(known)
        folder = os.getcwd()
        _serve(link, obstacle, history, _outside_modules(before))
        os.chdir(folder)  # a reset may have made it anew

    warm = import_module(PLUGIN).Warm
    warm.on_capture, warm.on_collected = lambda: known.update(forking.shared_state()), on_collected
    warm.leave = _leave
    _run_pytest(args)


def _outside_modules(before: set[str]) -> list[tuple[str, str]]:
    """The plainly imported modules from outside the project that are new since `before`, and their files."""
    found = []
    for name, module in list(sys.modules.items()):
        space = vars(module) if type(module) is type(sys) and name not in before else {}
        is_plain = type(space.get("__loader__")) in (SourceFileLoader, ExtensionFileLoader)
        if is_plain and space.get("__name__") == name and not str(space.get("__file__")).startswith(settings.home):
            found.append((name, str(space.get("__file__"))))
    return found


def _preload(link: int, modules: list[tuple[str, str]]) -> NoReturn:
    known, ours, obstacle = forking.shared_state(), set(audit.loads), ""
    with warnings.catch_warnings():  # pytest, too, undoes the filters that imports add
        warnings.simplefilter("ignore")
        try:
            if any(import_module(name).__file__ != file for name, file in modules):
                obstacle = "a module is found elsewhere"
        except BaseException:
            obstacle = "a module needs the project"
    if any(path.startswith(settings.home) for path in audit.loads.keys() - ours):
        obstacle = "a module imports the project"
    _run_pytest(_serve(link, obstacle or forking.obstacle(known)))
