"""`prove` runs the whole suite only where nothing less will do. `--debug` lists the runs."""

import re

from prove_support import branch, prove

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
