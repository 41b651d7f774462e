"""A mutant is caught only by a failure that it causes, and survives only when every test has had its chance."""

import re

from discover_support import discover, guards, project

GUARD = "def check(bad):\n    if bad:\n        return bad\n    return check\n"
# It makes the whole suite slow enough for the tests that reach a mutant to be tried first.
SLOW = "def test_slow():\n    __import__('time').sleep(0.15)\n"


def test_a_test_that_needs_an_earlier_one_does_not_catch(box):
    tests = f"""
from lib import check
ready = []
{SLOW}    ready.append(1)
def test_later():
    check(0)
    assert ready
"""
    done = discover(project(box, GUARD, tests))
    assert (guards(done), done.status) == ({"bad": "survived"}, 1)
    assert done.json["mutants"][0]["survival"] == "never-true"


def test_a_test_that_notices_through_shared_state_catches(box):
    tests = f"""
from lib import check
seen = []
def test_calls():
    seen.append(check(1))
{SLOW}
def test_looks():
    assert check not in seen
"""
    done = discover(project(box, GUARD, tests))
    assert (guards(done), done.status) == ({"bad": "caught"}, 0)


def test_a_test_that_notices_in_a_subprocess_catches(box):
    tests = f"""
import subprocess, sys
def test_reaches():
    __import__("lib").check(0)
{SLOW}
def test_child():
    subprocess.run([sys.executable, "-c", "import lib; assert lib.check(1) == 1"], check=True)
"""
    assert guards(discover(project(box, GUARD, tests))) == {"bad": "caught"}


def test_a_failure_that_does_not_repeat_is_flaky(box):
    # Its third run fails, and that is the mutant's first. The folder is in a run's reach but is not reset.
    tests = f"""
import lib, os
def test_lucky():
    runs = len(os.listdir({str(box.folder / "runs")!r}))
    os.system(f"touch {box.folder}/runs/{{runs}}")
    assert runs != 2
"""
    (box.folder / "runs").mkdir()
    done = discover(project(box, GUARD, tests), "--isolation", "fresh")
    assert (guards(done), done.status) == ({"bad": "flaky"}, 1)


def test_a_failure_from_state_left_outside_is_not_caught(box):
    tests = f"import lib\ndef test_once():\n    open({str(box.folder / 'left')!r}, 'x').close()\n"
    assert guards(discover(project(box, GUARD, tests), "--isolation", "fresh")) == {"bad": "flaky"}


def test_a_collision_with_another_worker_is_not_caught(box):
    tests = f"""
import lib, os
def test_locks():
    assert os.system("mkdir {box.folder}/lock && sleep 0.2 && rmdir {box.folder}/lock") == 0
"""
    code = GUARD + "def other(worse):\n    assert worse\n"
    assert guards(discover(project(box, code, tests))) == {"bad": "survived", "worse": "survived"}


def test_hangs_crashes_and_broken_code_are_neither_caught_nor_findings(box):
    code = """
import os
def run(done):
    while run:
        if done:
            return run
def leave(safe, status):
    if safe:
        return status
    os._exit(status)  # pragma: no mutate
def name(known):
    if known:
        found = known  # pragma: no mutate
    return found
"""
    tests = "import lib\ndef test_all():\n    assert lib.run(1) and lib.leave(1, 1) and lib.name(1)\n"
    done = discover(project(box, code, tests))
    assert (guards(done), done.status) == ({"done": "timeout", "safe": "crashed", "known": "unviable"}, 0)


def test_a_slow_mutant_is_not_taken_for_a_hang(box):
    code = """
import time
def fetch(cached):
    if cached:
        return cached
    while not cached or time.sleep(2.6):  # pragma: no mutate
        pass
    return cached
"""
    tests = "import lib\ndef test_fetch():\n    assert lib.fetch(1)\n"
    assert guards(discover(project(box, code, tests))) == {"cached": "survived"}


def test_a_red_baseline_judges_nothing(box):
    project(box, GUARD, "import lib\ndef test_broken():\n    assert lib.check(1) == 2\n")
    done = discover(box, "--write")
    assert (guards(done), done.status) == ({"bad": "baseline-red"}, 3)
    assert "test_broken" in done.json["mutants"][0]["cause"]
    assert not (box.root / "mutants").exists()


def test_a_file_that_no_test_loads_is_a_finding(box):
    done = discover(project(box, GUARD, "def test_nothing():\n    assert True\n"))
    assert (guards(done), done.status, done.json["unloaded"]) == ({"bad": "not-loaded"}, 1, ["lib.py"])


def test_warm_and_fresh_runs_agree(box):
    code = "LIMIT = 3\ndef is_over(n):\n    return n > LIMIT\n"
    project(box, code, "import lib\ndef test_over():\n    assert lib.is_over(4)\n")
    warm, fresh = (discover(box, "--isolation", way).json["mutants"] for way in ("auto", "fresh"))
    assert [row["verdict"] for row in warm] == [row["verdict"] for row in fresh] == ["caught", "caught", "survived"]
    assert {row["route"] for row in fresh} == {"fresh"}


def test_a_failure_counts_even_if_a_fixture_then_never_ends(shop):
    fixture = "import pytest, time\n@pytest.fixture(scope='session', autouse=True)\ndef stuck(request):\n"
    fixture += "    yield\n    time.sleep(99 * request.session.testsfailed)\n"
    source = "def total(price, qty):\n    assert qty\n"
    tests = (
        "import pytest\nfrom shop.cart import total\ndef test_none():\n    pytest.raises(AssertionError, total, 1, 0)\n"
    )
    shop.write(
        {"conftest.py": fixture, "src/shop/cart.py": source, "tests/test_cart.py": tests + "def test_more(): pass\n"}
    )
    assert [each["verdict"] for each in shop.run("discover", "src", "--format", "json").json["mutants"]] == ["caught"]


def test_a_failure_that_an_earlier_test_prevents_is_no_catch(box):
    code = """
table = {}
def load():
    table["a"] = 1  # pragma: no mutate
def lookup(key, force):
    if not table or force:
        load()
    return table.get(key)  # pragma: no mutate
"""
    tests = f"import lib\n{SLOW}    lib.load()\ndef test_lookup():\n    assert lib.lookup('a', False) == 1\n"
    rows = discover(project(box, code, tests)).json["mutants"]
    assert [row["verdict"] for row in rows if row["edit"]["args"] == ["not table"]] == ["survived"]


def test_code_that_no_test_reaches_needs_no_run_and_a_red_test_is_left_out(box):
    code = GUARD.replace("if bad:", "if bad is None:") + "def dead(a):\n    return a + 1\n"
    tests = "import lib\ndef test_plain():\n    assert lib.check(0)\ndef test_red():\n    assert lib.absent\n"
    found = discover(project(box, code, tests)).json
    rows = {(row["survival"], row["runs"], row.get("dead_function", "")) for row in found["mutants"]}
    assert {row for row in rows if row[0] != "unnoticed" and row[0]} == {
        ("never-true", 0, ""),
        ("not-reached", 0, ""),
        ("not-reached", 0, "dead"),
    }
    assert found["already_red"] == ["tests/test_lib.py::test_red"]


def test_a_test_that_reads_the_source_catches_code_that_never_runs(box):
    tests = "import inspect, lib\ndef test_text():\n    assert 'return bad' in inspect.getsource(lib)\n"
    assert guards(discover(project(box, GUARD, tests))) == {"bad": "caught"}


def test_catches_share_one_cold_process_and_run_no_test_that_does_not_reach_them(box):
    code = "def table():\n    return [" + ", ".join(map(str, range(10, 16))) + "]\n"
    tests = f"import lib\n{SLOW}def test_table():\n    assert lib.table() == list(range(10, 16))\n"
    done = discover(project(box, code, tests), "--debug", "--jobs", "1")
    assert {row["verdict"] for row in done.json["mutants"]} == {"caught"}
    assert done.err.count("the suite under the mutant [1 chosen test") == len(done.json["mutants"])
    assert done.err.count("in a cold process") < len(done.json["mutants"]) / 3


def test_survivors_meet_the_whole_suite_together_and_a_failure_there_is_traced_to_one(box):
    code = "".join(f"def check{n}(bad{n}):\n    assert not bad{n}\n\n\n" for n in range(3))
    code += "def note(seen):\n    assert not seen.append(1)  # a guard with an effect\n"
    tests = "import lib\nseen = []\n" + "".join(f"def test_{n}():\n    lib.check{n}(0)\n" for n in range(3))
    tests += f"def test_notes():\n    lib.note(seen)\n{SLOW}def test_looks():\n    assert seen\n"
    done = discover(project(box, code, tests), "--debug", "--jobs", "1")
    survivors = dict.fromkeys(["not bad0", "not bad1", "not bad2"], "survived")
    assert guards(done) == survivors | {"not seen.append(1)": "caught"}
    assert "4 mutants: the suite under this mutant and others" in done.err


def test_a_guard_that_is_never_true_is_run_if_its_condition_has_an_effect(box):
    code = "def admit(seen, name):\n    assert seen[name] < 5\n"
    tests = "import collections, lib\ndef test_notes():\n    lib.admit(seen := collections.defaultdict(int), 1)\n"
    assert guards(discover(project(box, code, tests + "    assert 1 in seen\n"))) == {"seen[name] < 5": "caught"}


def test_a_shared_control_refutes_every_catch_that_it_follows(box):
    # The test passes only beside the other one, and under a mutant only a warm process fails.
    code = "def table():\n    return [" + ", ".join(map(str, range(10, 16))) + "]\n"
    tests = """
import lib, os
PID, ready = os.getpid(), []
def test_first():
    ready.append(1)
def test_table():
    assert ready and (lib.table() == list(range(10, 16)) or os.getpid() == PID)
"""
    assert "caught" not in {
        row["verdict"] for row in discover(project(box, code, tests), "--jobs", "1").json["mutants"]
    }


def test_a_catch_that_writes_outside_its_tree_has_its_control_at_once(box):
    code = "def table():\n    return [" + ", ".join(map(str, range(10, 16))) + "]\n"
    tests = f"""
import lib
def test_table():
    open({str(box.folder / "left")!r}, "w").close()
    assert lib.table() == list(range(10, 16))
"""
    done = discover(project(box, code, tests), "--debug", "--jobs", "1")
    order = re.findall(r"the falsifiers again|with the mutant removed", done.err)
    assert order == ["the falsifiers again", "with the mutant removed"] * len(done.json["mutants"])


def test_mutants_that_need_no_run_are_judged_first(box):
    code = "def double(n):\n    return n * 2\n\ndef unused(n):\n    return n * 3\n"
    tests = f"import lib\ndef test_double():\n    assert lib.double(4) == 8\n{SLOW}"
    lines = re.findall(r"\] lib.py:(\d)", discover(project(box, code, tests), "--jobs", "1").err)
    assert lines == sorted(lines, reverse=True) and set(lines) == {"2", "5"}
