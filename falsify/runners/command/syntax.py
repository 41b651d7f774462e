"""Catching a script that a mutant left unparsable. With no build to fail, its tests would fail and pass for a proof."""

import os
import re
import shutil

from falsify.languages import is_python
from falsify.model.words import code
from falsify.runners.base import WorkerContext
from falsify.runners.command.plans import Plan
from falsify.scratch.tree import Contents
from falsify.system import process
from falsify.system.process import End, Limits

SECONDS = 60.0
_SHEBANG = re.compile(rb"#![ \t]*(?:\S*/env[ \t]+(?:-\S+[ \t]+)*)?(\S+)")
_INTERPRETERS = {
    **dict.fromkeys(("ash", "dash", "ksh", "mksh", "sh", "zsh"), ("shell", "-n")),
    "bash": ("shell", "-O", "extglob", "-n"),  # a script may turn extglob on as it runs, which `-n` would not see
    "node": ("javascript", "--check"),
    "perl": ("perl", "-I.", "-Ilib", "-c"),
}
"""The language of each, and the flags with which it only parses a file."""
_BY_SUFFIX = {
    ".sh": ("sh", "bash"),  # either may be the one that sources it
    ".bash": ("bash",),
    ".ksh": ("ksh",),
    ".zsh": ("zsh",),
    **dict.fromkeys((".js", ".cjs", ".mjs"), ("node",)),
    **dict.fromkeys((".pl", ".pm", ".t"), ("perl",)),
}
_TRANSPILED = (".jsx", ".ts", ".tsx", ".cts", ".mts", ".vue", ".svelte")


def language_of(path: str, data: bytes) -> str:
    """The language of a script, or nothing if it is none that is known here."""
    if path.endswith(_TRANSPILED):
        return "javascript"
    if path.endswith(".py"):
        return "python"
    return next((_INTERPRETERS[os.path.basename(program)][0] for program in _interpreters(path, data)), "")


class SyntaxChecks:
    """Parses each mutated script with its own interpreter. It remembers the latest mutant, which runs several times."""

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._contents: Contents = {}
        self._problem = ""
        self._parsed: set[str] = set()

    def problem(self, plan: Plan) -> str:
        """What is wrong with the first script that parsed before the edit and does not now, if there is one."""
        if plan.job.contents != self._contents:
            self._contents, self._parsed = plan.job.contents, set()
            self._problem = next(filter(None, (self._check(plan, *file) for file in self._to_check(plan))), "")
        return self._problem

    def unparsed(self, plan: Plan) -> list[str]:
        """The mutated files of which nothing shows that they still parse. Call it after `problem`."""
        files = (path for path, data in self._to_check(plan) if not is_python(path, data))
        return [path for path in files if path not in self._parsed]

    def _to_check(self, plan: Plan) -> list[tuple[str, bytes]]:
        files = plan.job.contents.items()
        return [(path, data) for path, data in files if data is not None and not path.endswith(plan.compiles)]

    def _check(self, plan: Plan, path: str, data: bytes) -> str:
        original = self._context.tree.snapshot.root / path
        before = original.read_bytes() if original.is_file() else None
        programs = _interpreters(path, data) or _interpreters(path, before or b"")
        if before is None:
            programs = programs[-1:]  # nothing shows that a new file is meant for the stricter shell
        for program in programs:
            if not shutil.which(program, path=plan.env.get("PATH")):
                continue
            if (end := self._parse(plan, program, path, self._contents)).status == 0:
                self._parsed.add(path)
            elif end.status and (before is None or self._parse(plan, program, path, {path: before}).status == 0):
                said = "\n".join(end.output.strip().splitlines()[:8])
                return f"{code(os.path.basename(program))} cannot parse {code(path)}\n{said}"
        return ""

    def _parse(self, plan: Plan, program: str, path: str, files: Contents) -> End:
        context = self._context
        context.tree.prepare(files)
        argv = [program, *_INTERPRETERS[os.path.basename(program)][1:], f"./{path}"]
        end = process.execute(argv, plan.env, context.tree.root, Limits(SECONDS, context.memory, context.stop))
        context.tree.activity()
        return end


def _interpreters(path: str, data: bytes) -> tuple[str, ...]:
    if shebang := _SHEBANG.match(data):
        program = os.fsdecode(shebang[1])
        return (program,) if os.path.basename(program) in _INTERPRETERS else ()
    return _BY_SUFFIX.get(os.path.splitext(path)[1], ())
