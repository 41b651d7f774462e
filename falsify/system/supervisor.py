"""The parent of every process that falsify starts. When its child ends, or falsify does, it ends all descendants.

It runs in a session of its own, and learns of falsify's death from its socket closing, so SIGKILL is covered too.
"""

import _thread
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from falsify.probe.channel import receive, send
from falsify.probe.forking import adopt_orphans, has_children
from falsify.probe.outside import Ledger
from falsify.system import seccomp
from falsify.system.platform import IS_LINUX, MAXRSS_BYTES
from falsify.system.protection import allow_only, restrict

CANNOT_START = 127


def end_descendants(pid: int) -> None:
    """Kill everything below one of our own processes. A mutant gets no chance to ignore a politer signal."""
    import psutil  # most runs leave nothing to end, and never need it

    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        deadline = time.monotonic() + 5
        while time.monotonic() < deadline:
            alive = False
            for process in parent.children(recursive=True):
                with suppress(psutil.Error):
                    alive |= process.status() != psutil.STATUS_ZOMBIE
                    process.kill()
            if not alive:
                return
            time.sleep(0.002)


def supervise(link: int) -> NoReturn:
    """Receive one command from falsify, run it, end its descendants, and send back its status and peak memory."""
    request = receive(link)
    if request is None:
        os._exit(0)
    argv, env, cwd, handed, restriction, allowed, watched = request
    if IS_LINUX:
        adopt_orphans()
    begin_answering = _install_filter(*watched) if watched else bool
    child = os.fork()
    if not child:
        _exec_command(argv, env, cwd, restriction, allowed)
    begin_answering()
    for descriptor in handed:
        os.close(descriptor)
    _thread.start_new_thread(_await_hang_up, (link, child))
    while (ended := os.wait4(-1, 0))[0] != child:
        pass
    if not IS_LINUX:  # where orphans cannot be adopted, their process group is all that finds them
        with suppress(OSError):
            os.killpg(child, signal.SIGKILL)
    for _ in range(15):  # fork servers that are already leaving are not worth the import of psutil
        if has_children():
            time.sleep(0.002)
    if has_children():
        end_descendants(os.getpid())
        has_children()
    peak = ended[2].ru_maxrss * MAXRSS_BYTES
    with suppress(OSError):
        send(link, (os.waitstatus_to_exitcode(ended[1]), peak, False))
    os._exit(0)


def _install_filter(rules: tuple[Any, ...], worker: str) -> Callable[[], object]:
    try:
        return seccomp.watch(Ledger(*rules), worker)
    except OSError as error:
        os.write(2, os.fsencode(f"cannot guard the files outside the project: {error.strerror}\n"))
        os._exit(CANNOT_START)


def _await_hang_up(link: int, child: int) -> None:
    """Kill the child once falsify closes its socket, or dies."""
    receive(link)
    if not IS_LINUX:
        end_descendants(os.getpid())
    with suppress(OSError):
        os.kill(child, signal.SIGKILL)


def _exec_command(
    argv: list[str], env: dict[str, str], cwd: str, restriction: tuple[Any, ...], allowed: list[str]
) -> NoReturn:
    """Apply the restrictions to this fork, and exec the command. With no command, only test that they apply."""
    try:
        os.setsid()
        for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        if restriction:
            restrict(*restriction)
        if allowed:
            allow_only(allowed)
        if not argv:
            os.close(os.open(os.devnull, os.O_WRONLY))  # which fails if a filter is on and cannot be answered
            os._exit(0)
        os.chdir(cwd)
        os.execvpe(argv[0], argv, env)
    except (OSError, ValueError) as error:
        os.write(2, os.fsencode(f"cannot start {''.join(argv[:1])}: {getattr(error, 'strerror', error)}\n"))
    os._exit(CANNOT_START)
