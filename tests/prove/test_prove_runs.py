"""`prove` runs the whole suite only where nothing less will do. `--debug` lists the runs."""

import re

from prove_support import branch, prove, status_at
from support import require

OTHERS = "import time\n" + "".join(f"def test_{n}(): time.sleep(0.02)\n" for n in range(5))
BEFORE, AFTER = "def cap(n):\n    return n\n", "def cap(n):\n    if n > 9:\n        return 9\n    return n\n"


def whole_runs(done):
    """What each run of the whole suite was for."""
    return re.findall(r"worker \d+: (?:\S+: )?(.*) \[all tests;", done.err)


def test_only_the_red_tests_run_again_and_one_baseline_serves_a_change_at_import(box):
    red = {"test_red.py": "def test_red(): assert False\n", "test_broken.py": "import missing\n"}
    change = {"lib.py": "RATE = 2\n", "test_lib.py": "import lib\ndef test_rate(): assert lib.RATE == 2\n"}
    done = prove(branch(box, {"lib.py": "RATE = 1\n", "test_others.py": OTHERS, **red}, change), "--debug")
    assert (done.status, set(done.verdicts.values())) == (0, {"proved"})
    assert done.json["already_red"] == ["test_broken.py", "test_red.py::test_red"]
    assert [why for why in whole_runs(done) if "baseline" in why or "no mutant" in why] == ["a baseline"]


def test_a_test_that_is_red_only_in_a_warm_process_is_not_left_out(box):
    test = "import os, lib\nPID = os.getpid()\ndef test_cap(): assert (lib.cap(10), PID) == (9, os.getpid())\n"
    done = prove(branch(box, {"lib.py": BEFORE, "test_others.py": OTHERS}, {"lib.py": AFTER, "test_lib.py": test}))
    assert not done.json.get("already_red")
    assert "proved" in done.verdicts.values()


def test_a_program_that_a_test_starts_has_the_mutant_in_its_turn(box):
    test = """
        import subprocess, sys, lib
        def test_cap():
            code = "import lib; print(lib.cap(10), lib.cap(1))"
            assert subprocess.check_output([sys.executable, "-c", code], text=True) == "9 1\\n"
    """
    slow = OTHERS.replace("0.02", "0.2")
    done = prove(
        branch(box, {"lib.py": BEFORE, "test_others.py": slow}, {"lib.py": AFTER, "test_lib.py": test}), "--debug"
    )
    assert (done.status, set(done.verdicts.values())) == (0, {"proved"})
    assert "the suite under the mutant" not in whole_runs(done)


def test_pieces_are_pinned_together_even_if_no_group_fails_as_the_base_does(box):
    code = """
        RULES = []
        def cut(text):
            at = text.index("{0}")
            {1}
        @RULES.append
        def {2}(text):
            return cut(text) if {3} else text
    """
    old = code.format("(", "return 'open' + text[at:]", "on_call", "text.endswith(')')")
    new = code.format(".", "rest = text[at + 1 :]\n            return rest", "on_name", "text.startswith('io.')")
    test = "from lib import RULES\ndef test_call(): assert RULES[0]('io.open(f)') == 'open(f)'\n"
    more = "def test_name(): assert RULES[0]('io.open') == 'open'\n"
    done = prove(branch(box, {"lib.py": old, "test_lib.py": test}, {"lib.py": new, "test_lib.py": test + more}))
    assert [status_at(done, "lib.py", line) for line in (3, 4, 5)] == ["pinned"] * 3


SLOW = "import time\ndef test_slow(): time.sleep(1.5)\n"
CAP_TEST = "import lib\ndef test_cap(): assert (lib.cap(10), lib.cap(1)) == (9, 1)\n"


def test_a_pinned_change_runs_the_whole_suite_twice(box):
    change = {"lib.py": AFTER, "test_lib.py": CAP_TEST}
    done = prove(branch(box, {"lib.py": BEFORE, "test_slow.py": SLOW}, change), "--debug", "--jobs", "2")
    assert (done.status, [test["base"] for test in done.json["tests"]]) == (0, ["red"])
    assert sorted(whole_runs(done)) == ["a baseline", "the unmutated code, with coverage probes"]


def test_a_new_test_that_needs_an_older_one_is_not_taken_to_see_the_change(box):
    older = "import time, lib\ndef test_first():\n    time.sleep(1.5)\n    lib.READY = True\n"
    change = {"lib.py": AFTER, "test_lib.py": "import lib\ndef test_ready(): assert getattr(lib, 'READY', False)\n"}
    done = prove(branch(box, {"lib.py": BEFORE, "test_first.py": older}, change))
    assert [test["base"] for test in done.json["tests"]] == ["green"]


def test_an_unchanged_test_that_the_change_mends_pins_it(box):
    base = {"lib.py": "def cap(n):\n    return min(n, 10)\n", "test_slow.py": SLOW, "test_lib.py": CAP_TEST}
    done = prove(branch(box, base, {"lib.py": "def cap(n):\n    return min(n, 9)\n"}))
    assert (done.status, done.verdicts.get("undo-cap")) == (0, "proved")


def test_a_slow_go_package_runs_only_the_functions_that_reach_the_change(box):
    require("go")
    code = "package lib\n\nfunc Cap(n int) int {\n\treturn min(n, %d)\n}\n"
    test = 'package lib\nimport "testing"\nfunc TestCap(t *testing.T) {\n\tif Cap(20) != 9 { t.Fail() }\n}\n'
    slow = 'package lib\nimport ("testing"; "time")\nfunc TestSlow(t *testing.T) { time.Sleep(2 * time.Second) }\n'
    base = {"go.mod": "module lib\n\ngo 1.21\n", "lib.go": code % 10, "slow_test.go": slow}
    done = prove(branch(box, base, {"lib.go": code % 9, "lib_test.go": test}), "--debug")
    assert (done.rows["undo-cap"]["verdict"], done.rows["undo-cap"]["suite"]) == ("proved", [".", "-run=^(TestCap)$"])
    assert "the suite under the mutant" not in whole_runs(done)


def test_a_suite_with_options_still_runs_the_reaching_tests_first(box):
    cases = "import lib, pytest\n@pytest.mark.parametrize('n', [20, 30])\ndef test_cap(n): assert lib.cap(n) == 9\n"
    base = {"lib.py": BEFORE, "tests/test_others.py": OTHERS}
    options = ["-k", "not 30", "--ignore", "tests/test_broken.py"]
    branch(box, {**base, "tests/test_broken.py": "import missing\n"}, {"lib.py": AFTER, "tests/test_lib.py": cases})
    done = prove(box, "--write", "--debug", *(f"--suite={arg}" for arg in ["tests", *options]))
    assert {tuple(row["suite"]) for row in done.rows.values() if row["failed"]} == {
        ("tests/test_lib.py::test_cap", *options)
    }
    assert box.run("check", "--no-cache").status == 0


def test_a_suite_that_cannot_start_is_described_without_the_scratch_folder(box):
    change = {"lib.py": AFTER, "test_lib.py": CAP_TEST}
    done = prove(branch(box, {"lib.py": BEFORE, "conftest.py": "import missing\n"}, change))
    assert (done.status, str(box.folder) in done.out) == (3, False)


def test_a_new_version_number_meets_the_whole_suite_with_another_survivor(box):
    test = "import lib\ndef test_cap(): assert lib.cap(1) == 1\n"
    base = {"lib.py": f'__version__ = "1.0"\n{BEFORE}', "test_lib.py": test, "test_others.py": OTHERS}
    code = '__version__ = "1.1"\ndef cap(n):\n    return min(n, 9)\n'
    done = prove(branch(box, base, {"lib.py": code}), "--debug", "--jobs", "1")
    assert [status_at(done, "lib.py", line) for line in (1, 3)] == ["noted", "unpinned"]
    assert len([why for why in whole_runs(done) if "under th" in why]) == 1


def test_only_the_altered_function_of_a_go_package_runs_with_the_bases_tests(box):
    require("go")
    code = "package lib\n\nfunc Cap(n int) int {\n\tif n > 9 {\n\t\treturn 9\n\t}\n\treturn n\n}\n"
    test = 'package lib\nimport "testing"\nfunc TestCap(t *testing.T) {\n\tif Cap(%d) != %d { t.Fail() }\n}\n'
    other = 'package lib\nimport "testing"\nfunc TestOther(t *testing.T) {}\n'
    base = {"go.mod": "module lib\n\ngo 1.21\n", "lib.go": code, "lib_test.go": test % (20, 9), "other_test.go": other}
    done = prove(branch(box, base, {"lib_test.go": test % (1, 1)}), "--debug")
    assert "the base's tests [1 chosen test;" in done.err
    assert {row["base"] for row in done.rows.values() if row.get("origin") == "lost"} == {"caught"}
