"""Running the project's other checks, such as the full suite or a linter, on the unmutated scratch tree."""

import os
import re
import shlex

from falsify.engine.pool import Worker
from falsify.engine.redaction import Redactor
from falsify.engine.secrets import secrets_of
from falsify.model.receipt import Gate
from falsify.system import process

LIMIT_SECONDS = 3600.0
KEPT_CHARACTERS = 3000


def run_gate(worker: Worker, name: str, command: str | tuple[str, ...]) -> Gate:
    engine, context = worker.engine, worker.context
    root = engine.project.root
    argv = ["sh", "-c", command] if isinstance(command, str) else list(command)
    for folder in engine.snapshot.listing.environments:  # `.venv/bin/ruff` is not in the scratch tree
        real = shlex.quote(f"{root}/{folder}/bin/") if isinstance(command, str) else f"{root}/{folder}/bin/"
        inside = re.compile(rf"(?<![\w/.-])(\./)?{re.escape(folder)}/bin/")
        argv = [inside.sub(real.replace("\\", r"\\"), word) for word in argv]
    env = {**context.env, "PATH": os.pathsep.join([os.path.dirname(context.python), *os.get_exec_path(context.env)])}
    worker.release()
    context.tree.prepare({})
    end = process.execute(argv, env, context.tree.root, process.Limits(LIMIT_SECONDS, context.memory, context.stop))
    secrets_of(root).add_reads(engine.snapshot.listing, context.tree.activity().opened)
    redact = Redactor(root, engine.space.path)
    status = end.status if end.cause == "exit" else None
    output = "" if status == 0 else redact(end.output)[-KEPT_CHARACTERS:]
    shown = command if isinstance(command, str) else shlex.join(command)
    return Gate(name, redact(shown), status, round(end.seconds, 3), output)
