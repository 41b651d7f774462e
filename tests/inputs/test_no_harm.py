"""A made-up call has no effect. Each function here would have one if it were called with more than 5."""

import socket
import sqlite3
import sys
from contextlib import closing

import pytest

SOURCE = """\
import os
import socket
import subprocess

OUT, PORT = os.environ["OUT"], int(os.environ["PORT"])
"""
HANDLES = """\
import ctypes
import sqlite3

log = os.open(OUT + "/log", os.O_WRONLY | os.O_APPEND)
database = sqlite3.connect(OUT + "/rows.db", isolation_level=None)
libc = ctypes.CDLL(None)
"""
AUDITED = {
    "write": 'open(OUT + "/written", "w").close()',
    "remove": 'os.remove(OUT + "/kept")',
    "read": 'return open(OUT + "/kept").read()',
    "connect": 'socket.create_connection(("127.0.0.1", PORT)).close()',
    "start": 'subprocess.run(["touch", OUT + "/started"])',
}
UNAUDITED = {
    "descriptor": 'os.write(log, b"made up")',
    "insert": "database.execute(\"insert into rows values ('made up')\")",
    "native": 'libc.mkdir(os.fsencode(OUT + "/native"), 0o777)',
}
LIMITED = {"memory": "bytearray(1 << 33)", "spin": "while True: pass"}
FUNCTION = """
def {name}(count):
    if count > 5:
        try:
            {effect}
        except {swallowed}:
            pass
        return "effect"
    return count
"""


@pytest.mark.parametrize(
    ("portable", "header", "effects", "found"),
    [
        pytest.param("", SOURCE + HANDLES, AUDITED | UNAUDITED | LIMITED, {"harmless"}, id="kernel"),
        pytest.param("1", SOURCE, AUDITED, {"harmless"}, id="audit-hooks"),
        pytest.param("1", SOURCE + HANDLES, UNAUDITED, set(), id="neither"),
    ],
)
def test_a_call_that_tries_an_effect_is_set_aside(box, portable, header, effects, found):
    if not portable and sys.platform != "linux":
        pytest.skip("needs seccomp")
    out = box.folder / "out"
    out.mkdir()
    (out / "log").touch()
    (out / "kept").write_text("private")
    with closing(sqlite3.connect(out / "rows.db")) as database:
        database.execute("create table rows (name)")
    before = {path.name: path.read_bytes() for path in out.iterdir()}
    effects = {**effects, "harmless": "pass"}
    swallowed = dict.fromkeys(effects, "Exception") | dict.fromkeys(LIMITED, "KeyError") | {"write": "BaseException"}
    functions = (FUNCTION.format(name=name, effect=effects[name], swallowed=swallowed[name]) for name in effects)
    calls = "".join(f"    assert effects.{name}(1) == 1\n" for name in effects)
    box.write({"effects.py": header + "".join(functions), "test_it.py": f"import effects\ndef test_it():\n{calls}"})
    tables = (f'id = "{name}"\nin = "{name}"\ndelete_guard = "count > 5"' for name in effects)
    box.spec(*tables, top='file = "effects.py"\nfalsifier = "test_it.py::test_it"')

    with socket.create_server(("127.0.0.1", 0)) as server:
        rows = box.check(OUT=str(out), PORT=str(server.getsockname()[1]), FALSIFY_PORTABLE=portable).rows
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()

    assert {path.name: path.is_file() and path.read_bytes() for path in out.iterdir()} == before
    assert {name for name, row in rows.items() if row["difference"]} == found


def test_no_test_is_suggested_for_a_call_that_has_an_effect_only_in_a_new_process(box):
    source = """
        import os

        is_first = True

        def greet(name):
            global is_first
            if is_first:
                is_first = False
                with open(os.environ["LOG"], "a") as log:
                    print(name, file=log)
            return name.strip()
        """
    box.write({"hello.py": source, "test_it.py": "import hello\ndef test_it():\n    assert hello.greet('ash')\n"})
    edit = 'id = "strip"\nreplace = { from = "name.strip()", to = "name" }\nfalsifier = "test_it.py::test_it"'
    row = box.spec(edit, top='file = "hello.py"').check(LOG=str(box.folder / "log")).rows["strip"]
    assert row["difference"]["test"] == ""
    assert set((box.folder / "log").read_text().splitlines()) == {"ash"}
