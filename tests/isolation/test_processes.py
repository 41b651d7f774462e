"""Limits hold, and nothing is left behind."""

import json
import signal
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from support import CAP, GUARD, PLAIN

from falsify.system.launcher import launcher
from falsify.system.process import Limits, execute

ROUTES = pytest.mark.parametrize("isolation", ["auto", "fresh"])


def under_the_mutant(shop, action):
    """Have `test_plain`, which runs after the falsifier, do something only under the mutant `guard`."""
    head = "import ctypes, os, resource, signal, subprocess, sys, threading, time\n"
    lines = "".join(f"        {line}\n" for line in action.splitlines())
    return shop.write({"tests/test_cart.py": f"{head}{shop.read('tests/test_cart.py')}    if total(5, -1):\n{lines}"})


def leaves_a_child(shop):
    return f"""child = subprocess.Popen(["sleep", "100"], start_new_session=True)
print(os.getpid(), child.pid, file=open({str(shop.folder / "pids")!r}, "a"), flush=True)"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def survivors(shop):
    pids = [int(pid) for pid in (shop.folder / "pids").read_text().split()]
    assert pids
    return [p for p in psutil.process_iter(["status"]) if p.pid in pids and p.info["status"] != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize(
    "action",
    [
        "os._exit(0)",
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\nctypes.string_at(0)",
        "raise KeyboardInterrupt",
        "os.kill(os.getppid(), signal.SIGKILL) or os._exit(0)",
    ],
)
def test_an_early_end_is_a_crash_and_the_next_mutant_is_unharmed(shop, action):
    under_the_mutant(shop, action).spec(GUARD, CAP)
    assert shop.check("--jobs", 1).verdicts == {"guard": "crashed", "cap": "survived"}


@ROUTES
def test_a_loop_that_ignores_sigterm(shop, isolation):
    under_the_mutant(shop, f"{leaves_a_child(shop)}\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\nwhile True: pass")
    row = shop.check("--timeout", 4, "--isolation", isolation).rows["guard"]
    assert (row["verdict"], PLAIN in row["cause"], survivors(shop)) == ("timeout", True, [])


def test_a_declared_hang_still_runs_the_rest_of_the_suite(shop):
    shop.edit("tests/test_cart.py", "assert total(5, -1) == 0", "while total(5, -1): pass")
    shop.spec(GUARD + '\nexpect = "hang"\ntimeout = 3')
    assert shop.check().verdicts == {"guard": "proved"}
    shop.edit("tests/test_cart.py", "total(5, 2) == 10", "total(5, -2) == 0")
    assert shop.check().verdicts == {"guard": "timeout"}


def test_a_memory_hog(shop):
    under_the_mutant(shop, 'held = b"x" * 400_000_000')
    assert shop.check("--memory-limit", 200).verdicts == {"guard": "crashed"}


def test_a_memory_hog_in_a_child_that_never_ends(shop):
    hog = "import time; held = b'x' * 400_000_000; time.sleep(100)"
    under_the_mutant(shop, f'subprocess.run([sys.executable, "-c", "{hog}"])')
    assert "memory limit" in shop.check("--memory-limit", 200).rows["guard"]["cause"]


def test_memory_that_forks_share_counts_once():
    script = "import os, time; held = b'x' * (100 << 20); os.fork(); os.fork(); os.fork(); time.sleep(1.5)"
    limits = Limits(60, 400 << 20, threading.Event())
    assert execute([sys.executable, "-c", script], {}, Path(), limits).cause == "exit"


def test_an_interrupt_before_the_command_is_imported(box):
    interrupt = "raise KeyboardInterrupt"
    done = box.write({"argparse.py": interrupt}).run("check")
    assert (done.status, done.err) == (130, "falsify: interrupted\n")


@ROUTES
def test_a_child_in_its_own_session_is_ended(shop, isolation):
    under_the_mutant(shop, leaves_a_child(shop))
    assert (shop.check("--isolation", isolation, PYTEST_ADDOPTS="-s").verdicts, survivors(shop)) == (
        {"guard": "proved"},
        [],
    )


def test_a_thread_that_outlives_the_suite(shop):
    under_the_mutant(shop, "threading.Thread(target=time.sleep, args=(1000,)).start()")
    assert shop.check().verdicts == {"guard": "proved"}


def test_a_hook_that_never_returns_after_the_last_test(shop):
    shop.write({"conftest.py": "import time\ndef pytest_unconfigure():\n    time.sleep(1000)\n"})
    assert shop.spec(CAP.replace(f'falsifier = "{PLAIN}"', 'expect = "green"\nsuite = "tests"')).check().status == 0


def test_huge_output_that_is_not_text_is_capped(shop):
    under_the_mutant(shop, 'sys.stdout.buffer.write(b"\\xff\\xfe FAILED\\n" * 2_000_000)')
    row = shop.check(PYTEST_ADDOPTS="-s").rows["guard"]
    assert (row["verdict"], (shop.root / row["log"]).stat().st_size < 1 << 20) == ("proved", True)


def test_standard_input_is_empty(shop):
    under_the_mutant(shop, "assert not sys.stdin.read()")
    assert shop.run("check", stdin="typed", PYTEST_ADDOPTS="-s").status == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_reports_what_had_finished(shop, number):
    under_the_mutant(shop, f"{leaves_a_child(shop)}\nwhile True: pass").spec(CAP, GUARD)
    with shop.start("check", "--jobs", 1, "--timeout", 100) as process:
        wait_until((shop.folder / "pids").exists)
        process.send_signal(number)
        output = process.communicate()[0]
    receipt = json.loads(shop.read("reports/falsify.json"))
    assert (process.returncode, "incomplete" in output.lower(), survivors(shop)) == (130, True, [])
    assert (receipt["complete"], receipt["pending"], receipt["mutants"][0]["id"]) == (False, ["guard"], "cap")
    assert shop.run("verify").status == 1


def test_a_kill_leaves_no_process_and_the_next_run_clears_up(shop):
    before = under_the_mutant(shop, f"{leaves_a_child(shop)}\nwhile True: pass").contents()
    with shop.start("check", "--timeout", 100) as process:
        wait_until(lambda: (shop.folder / "pids").exists() and (shop.folder / "pids").read_text())
        process.kill()
    wait_until(lambda: not survivors(shop))
    assert shop.contents() == before
    (shop.folder / "tmp/falsify-notes").mkdir()
    assert len(list((shop.folder / "tmp").iterdir())) == 2
    shop.spec(CAP).check()
    assert [path.name for path in (shop.folder / "tmp").iterdir()] == ["falsify-notes"]


def test_a_hang_at_import_is_limited_like_any_other(shop):
    shop.write({"src/shop/cart.py": shop.read("src/shop/cart.py") + "while total(5, -1):\n    pass\n"})
    assert shop.check().verdicts == {"guard": "timeout"}


def test_runs_share_one_launcher_which_is_replaced_if_it_dies_and_ends_with_its_last_holder(tmp_path):
    def launcher_of_a_run():
        code = "import psutil; print(psutil.Process().parent().ppid())"
        end = execute([sys.executable, "-c", code], {}, tmp_path, Limits(60, 1 << 32, threading.Event()))
        return psutil.Process(int(end.output))

    with launcher.held_on_success():
        first = launcher_of_a_run()
        assert launcher_of_a_run() == first
        assert first.ppid() == psutil.Process().pid
        first.kill()
        second = launcher_of_a_run()
    launcher.release()
    assert second != first
    assert not second.is_running()

    with pytest.raises(ZeroDivisionError), launcher.held_on_success():
        third = launcher_of_a_run()
        raise ZeroDivisionError
    assert not third.is_running()
