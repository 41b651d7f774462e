"""A mutant is caught only by a failure that it causes, and survives only when every test has had its chance."""

import re

import pytest
from discover_support import discover, guards, project
from support import Sandbox

GUARD = "def check(ok):  # pragma: no mutate\n    assert ok\n"
# It makes the whole suite slow enough for the tests that reach a mutant to be tried first.
SLOW = "def test_slow():\n    __import__('time').sleep(0.1)\n"
TABLE = "def table():\n    return 10, 11\n"
# Each is a module with its tests. One command judges them all.
MODULES = {
    "needs_earlier": (
        GUARD,
        """
ready = []
def test_first():
    ready.append(1)
def test_later():
    lib.check(1)
    assert ready
""",
    ),
    "shared_state": (
        "def add(seen):\n    seen.append(add)\n",
        """
seen = []
def test_calls():
    lib.add(seen)
def test_looks():
    assert seen
""",
    ),
    "in_child": (
        GUARD,
        """
def test_reaches():
    lib.check(1)
def test_child():
    import subprocess, sys
    code = "import in_child, sys; sys.excepthook = lambda *_: None; in_child.check(0)"
    assert subprocess.run([sys.executable, "-c", code]).returncode
""",
    ),
    "prevented": (
        """
table = {}  # pragma: no mutate
def load():  # pragma: no mutate block
    table["a"] = 1
def lookup(key):
    if not table:
        load()
    return table.get(key)  # pragma: no mutate
""",
        """
def test_loads():
    lib.load()
def test_lookup():
    assert lib.lookup("a") == 1
""",
    ),
    "has_effect": (
        "def admit(seen, name):\n    assert seen[name] is not False\n",
        """
def test_registers():
    seen = __import__("collections").defaultdict(int)
    lib.admit(seen, "a")
    assert "a" in seen
""",
    ),
    "unreached": (
        "def check(ok):\n    assert ok is not None\n\ndef dead(ok):\n    assert ok\n",
        "def test_plain():\n    lib.check(1)\n",
    ),
    "as_text": (GUARD, "def test_text():\n    assert 'assert' in __import__('inspect').getsource(lib)\n"),
    "endless": (
        """
import os
def run(done):  # pragma: no mutate
    while True:  # pragma: no mutate
        if done:
            return run  # pragma: no mutate
def leave(safe):  # pragma: no mutate
    if safe:
        return safe  # pragma: no mutate
    os._exit(0)  # pragma: no mutate
def name(known):  # pragma: no mutate
    if known:
        found = known  # pragma: no mutate
    return found  # pragma: no mutate
""",
        "def test_all():\n    assert lib.run(1) and lib.leave(1) and lib.name(1)\n",
    ),
    "at_import": (
        "def halve(n):  # pragma: no mutate\n    if n:\n        return n / 2  # pragma: no mutate\n"
        "def double(n):  # pragma: no mutate\n    if n > 0:\n        return n * 2  # pragma: no mutate\n",
        """
HALF, DOUBLE = lib.halve(4), lib.double(4)
def test_agrees_with_itself():
    assert lib.halve(4) == HALF
def test_doubles():
    assert lib.double(4) == 8
""",
    ),
    "table": (
        TABLE,
        """
@__import__("pytest").mark.parametrize("expected", [[(10, 11)]])
def test_uses_up_its_parameter(expected):
    assert lib.table() == expected.pop()
""",
    ),
}


@pytest.fixture(scope="module")
def judged(tmp_path_factory):
    files = {f"{name}.py": code for name, (code, _) in MODULES.items()}
    files |= {f"tests/test_{name}.py": f"import {name} as lib\n{tests}" for name, (_, tests) in MODULES.items()}
    box = project(Sandbox(tmp_path_factory.mktemp("discover")), GUARD, SLOW, **files)
    return discover(box, "--debug", "--jobs", "1")


def rows_of(done, module):
    return [row for row in done.json["mutants"] if row["file"] == f"{module}.py"]


def guards_of(done, module):
    return {row["edit"]["args"][0]: row["verdict"] for row in rows_of(done, module) if row["guard"]}


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("needs_earlier", {"ok": "survived"}),
        ("in_child", {"ok": "caught"}),
        ("prevented", {"not table": "survived"}),
        ("has_effect", {"seen[name] is not False": "caught"}),
        ("as_text", {"ok": "caught"}),
        ("endless", {"done": "timeout", "safe": "crashed", "known": "unviable"}),
        ("at_import", {"n": "survived", "n > 0": "caught"}),
        ("lib", {"ok": "not-loaded"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_verdict_is_that_of_a_plain_run(judged, module, expected):
    assert guards_of(judged, module) == expected


def test_a_test_that_notices_through_shared_state_catches(judged):
    assert rows_of(judged, "shared_state")[0]["failed"] == ["tests/test_shared_state.py::test_looks"]


def test_a_file_that_no_test_loads_is_a_finding(judged):
    assert judged.json["unloaded"] == ["lib.py"]
    assert judged.status == 1


def test_code_that_no_test_reaches_needs_no_run(judged):
    rows = [row for row in rows_of(judged, "unreached") if row["guard"]]
    found = [(row["survival"], row["runs"], row.get("dead_function", "")) for row in rows]
    assert found == [("never-true", 0, ""), ("not-reached", 0, "dead")]


def test_catches_share_a_cold_process_and_run_only_the_tests_that_reach_them(judged):
    assert {(row["verdict"], row["runs"]) for row in rows_of(judged, "table")} == {("caught", 2)}
    assert not re.search(r"table.py:\S+ the suite under the mutant \[all", judged.err)
    assert re.search(r"\d+ mutants: the falsifiers in a cold process", judged.err)


def test_survivors_meet_the_whole_suite_together(judged):
    assert re.search(r"\d+ mutants: the suite under this mutant and others", judged.err)


def test_a_failure_that_does_not_repeat_is_flaky(box):
    # The folder is in a run's reach, and is not reset.
    tests = f"""
import contextlib, lib, os
def test_lucky():
    runs = len(os.listdir({str(box.folder / "runs")!r}))
    with contextlib.suppress(AssertionError):
        lib.check(0)
        os.system(f"touch {box.folder}/runs/{{runs}}")
        1 / (runs % 2)
"""
    (box.folder / "runs").mkdir()
    assert guards(discover(project(box, GUARD, tests), "--jobs", "1")) == {"ok": "flaky"}


def test_a_failure_from_state_left_outside_is_not_caught(box):
    tests = f"import lib\ndef test_once():\n    lib.check(1)\n    open({str(box.folder / 'left')!r}, 'x').close()\n"
    assert guards(discover(project(box, GUARD, tests), "--isolation", "fresh")) == {"ok": "flaky"}


def test_a_collision_with_another_worker_is_not_caught(box):
    tests = f"""
import lib, os
def test_locks():
    lib.check(1)
    assert os.system("mkdir {box.folder}/lock && sleep 0.2 && rmdir {box.folder}/lock") == 0
"""
    code = GUARD + "def other(worse):\n    assert worse\n"
    assert guards(discover(project(box, code, tests))) == {"ok": "survived", "worse": "survived"}


def test_a_mutant_that_only_waits_is_not_taken_for_an_endless_loop(box):
    code = "import time\ndef fetch(cached):  # pragma: no mutate\n    if cached:\n        return  # pragma: no mutate\n"
    code += "    time.sleep(1)  # pragma: no mutate\n"
    assert guards(discover(project(box, code, "import lib\ndef test_fetch():\n    lib.fetch(1)\n"))) == {
        "cached": "survived"
    }


def test_a_red_baseline_judges_nothing(box):
    done = discover(project(box, GUARD, "import lib\ndef test_broken():\n    lib.check(0)\n"), "--write")
    assert guards(done) == {"ok": "baseline-red"}
    assert done.status == 3
    assert "test_broken" in done.json["mutants"][0]["cause"]
    assert not (box.root / "mutants").exists()


def test_a_red_test_is_left_out(box):
    tests = "import lib, pytest\ndef test_red(): assert 0\n"
    done = discover(project(box, GUARD, tests + "def test_none(): pytest.raises(AssertionError, lib.check, 0)\n"))
    assert guards(done) == {"ok": "caught"}
    assert done.json["already_red"] == ["tests/test_lib.py::test_red"]


def test_a_catch_that_writes_outside_its_tree_has_its_control_at_once(box):
    tests = f"""
import lib, os
def test_table():
    os.system("touch {box.folder}/left")
    assert lib.table() == (10, 11)
"""
    done = discover(project(box, TABLE, tests), "--debug", "--jobs", "1")
    order = re.findall(r"the falsifiers again|with the mutant removed", done.err)
    assert order == ["the falsifiers again", "with the mutant removed"] * len(done.json["mutants"])


def test_a_mutant_that_needs_its_own_whole_run_waits_for_the_others(box):
    code = "def ready():\n    return True\n\ndef twice(n):\n    return n * 2\n"
    tests = """
import lib, pytest, time
def test_ready():
    if not lib.ready():
        pytest.skip()
def test_twice():
    time.sleep(0.005)
    assert lib.twice(3) == 6
def test_slow():
    time.sleep(0.1)
"""
    done = discover(project(box, code, tests), "--debug", "--jobs", "1")
    is_whole = ["chosen" not in how for how in re.findall(r"the suite under the mutant \[(.*?);", done.err)]
    assert (is_whole, set(is_whole)) == (sorted(is_whole), {False, True})
