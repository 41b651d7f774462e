"""Carrying the probe into Python children that a test starts with an environment of its own, or with `-I` or `-E`."""

from __future__ import annotations

import os
import sys

from .channel import emit, settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LAUNCHERS = ("sh", "bash", "dash", "zsh", "env", "uv", "make", "timeout")
_CWD, _ENV, _SHELL = 3, 4, 7  # places among the further arguments of Popen._execute_child
started: list[bool] = []  # one for each program that this process has started


def install(subprocess: Any) -> None:
    execute = subprocess.Popen._execute_child

    def _execute_child(self: object, args: Any, executable: Any, *further: Any) -> Any:
        rest = list(further)
        started.append(True)
        try:
            args = _carry(args, executable, rest)
        except Exception:  # bad arguments are for Popen to refuse
            emit("unseen")
        return execute(self, args, executable, *rest)

    subprocess.Popen._execute_child = _execute_child


def _carry(args: Any, executable: Any, rest: list[Any]) -> Any:
    """Put the probe into the child's environment, in `rest`, and return the child's arguments."""
    words = [os.fsdecode(word) for word in ([args] if isinstance(args, (str, bytes, os.PathLike)) else args)]
    given = os.environ if rest[_ENV] is None else rest[_ENV]
    env = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
    program = "sh" if rest[_SHELL] else os.fsdecode(executable or words[0])
    name = os.path.basename(program)
    is_python = name.startswith(("python", "pypy"))
    shebang = b"" if is_python else _shebang(program, env, rest[_CWD])
    flags = _interpreter_flags(words) if is_python else {}
    if not (is_python or b"python" in shebang) or any("S" in flag for flag in flags.values()):
        emit("unseen")
    if not (is_python or shebang or name in _LAUNCHERS):
        return args  # no Python will come of it, and a test may be looking at the environment that it gets
    for place, flag in flags.items():
        if "I" in flag or "E" in flag:
            env = {key: value for key, value in env.items() if not key.startswith("PYTHON")}
            words[place] = flag.replace("E", "B").replace("I", "sP" if sys.version_info >= (3, 11) else "s")
            args = words
    boot = settings.home + "/boot"
    path = env.get("PYTHONPATH", "")
    if boot not in path.split(os.pathsep):
        env["PYTHONPATH"] = boot + os.pathsep + path if path else boot
    env.setdefault("TMPDIR", settings.home + "/tmp")
    if not is_python and env.get("PATH", boot) == os.environ.get("PATH") and boot not in env["PATH"]:
        env["PATH"] = f"{boot}/bin{os.pathsep}{env['PATH']}"  # a script may set PYTHONPATH for itself
    rest[_ENV] = env
    return args


def _interpreter_flags(words: list[str]) -> dict[int, str]:
    """The groups of single-letter flags that come before the script, by their place."""
    flags = {}
    for place, word in enumerate(words[1:], 1):
        if words[place - 1] in ("-W", "-X") or word.startswith(("-W", "-X")):
            continue
        if not (word.startswith("-") and word[1:].isalpha()) or word[1] in "cm":
            break
        flags[place] = word
        if word[-1] in "cm":
            break
    return flags


def _shebang(program: str, env: dict[str, str], cwd: Any) -> bytes:
    for folder in [os.fsdecode(cwd or ".")] if "/" in program else os.get_exec_path(env):
        path = os.path.join(folder, program)
        if os.path.isfile(path):
            descriptor = os.open(path, os.O_RDONLY)
            line = os.read(descriptor, 300).partition(b"\n")[0]
            os.close(descriptor)
            return line if line.startswith(b"#!") else b""
    return b""
