"""Short ways to edit one file in memory."""

from types import SimpleNamespace

import pytest

from falsify.languages import Stale, resolve, validate
from falsify.model import Edit


def mutation(path, code, kind, *args, scope=None, occurrence=None, then=None):
    edit = Edit(kind, args, path, scope, occurrence)
    validate(edit)
    return resolved(edit, code, then)


def resolved(edit, code, then=None):
    data = code if isinstance(code, bytes) else code.encode()
    return resolve([edit], SimpleNamespace(read=lambda _: data, at_revision=lambda *_: then.encode()))


def after(path, code, *edit, **keys):
    made = mutation(path, code, *edit, **keys)
    assert made.defect is None
    data = made.files[path].after
    return data if isinstance(code, bytes) else data.decode()


def stale(*args, **keys):
    with pytest.raises(Stale) as raised:
        mutation(*args, **keys)
    return f"{raised.value.cause} {raised.value.fix}"


FRAMES = {
    "js": "function f() {{\n{}\n}}\n",
    "jsx": "function f() {{\n{}\n}}\n",
    "ts": "function f() {{\n{}\n}}\n",
    "tsx": "function f() {{\n{}\n}}\n",
    "go": "package p\n\nfunc f() {{\n{}\n}}\n",
    "rs": "fn f() {{\n{}\n}}\n",
    "c": "void f(void) {{\n{}\n}}\n",
    "h": "void f(void) {{\n{}\n}}\n",
    "cpp": "void f() {{\n{}\n}}\n",
}


def body_after(suffix, body, *edit, **keys):
    """What the statements of a function become."""
    start, end = FRAMES[suffix].format("§").split("§")
    code = after(f"m.{suffix}", start + body + end, *edit, **keys)
    assert code.startswith(start) and code.endswith(end)
    return code[len(start) : -len(end)]
