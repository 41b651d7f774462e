"""A proof repeats, and neither chance nor another worker can make one."""

import socket

from support import CAP


def counting(shop, fails_when):
    """A falsifier whose failure under the mutant depends on how often it has run under it."""
    calls = str(shop.folder / "calls")
    check = f"""if total(5, -1):
        print(file=open({calls!r}, "a"), flush=True)
        n = len(open({calls!r}).read())
        assert not ({fails_when})"""
    shop.edit("tests/test_cart.py", "assert total(5, -1) == 0", check)
    return shop


def test_a_failure_that_does_not_repeat_is_flaky(shop):
    assert counting(shop, "n == 1").check("--isolation", "fresh").verdicts == {"guard": "flaky"}


def test_repeat_asks_for_more_whole_runs(shop):
    assert counting(shop, "n < 4").check("--repeat", 4).verdicts == {"guard": "flaky"}


def test_a_falsifier_that_needs_an_earlier_test_is_proved_by_whole_runs(shop):
    tests = """
        from shop.cart import total
        ledger = []

        def test_fill():
            ledger.append(total(5, -1))

        def test_negative():
            assert not any(ledger)
    """
    row = shop.write({"tests/test_cart.py": tests}).check().rows["guard"]
    assert row["verdict"] == "proved"


def test_state_outside_the_tree_is_not_taken_for_the_mutant(shop):
    shop.edit("tests/test_cart.py", "assert total(5, 2) == 10", f"open({str(shop.folder / 'once')!r}, 'x').close()")
    assert shop.spec(CAP).check("--isolation", "fresh").verdicts == {"cap": "flaky"}


def colliding(shop, hold):
    head = "import socket, subprocess, sys, time\n"
    shop.write({"tests/test_cart.py": f"{head}{shop.read('tests/test_cart.py')}    {hold}\n"})
    return shop.spec(*(CAP.replace('"cap"', f'"cap{number}"') for number in range(3)))


def test_tests_that_want_the_same_port(shop):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    colliding(shop, f"with socket.create_server(('127.0.0.1', {port})): time.sleep(0.3)")
    assert set(shop.check("--jobs", 3).verdicts.values()) == {"survived"}


def test_programs_that_want_the_same_file(shop):
    lock = shop.folder / "lock"
    colliding(shop, f"subprocess.run('mkdir {lock} && sleep 0.3 && rmdir {lock}', shell=True, check=True)")
    assert set(shop.check("--jobs", 3).verdicts.values()) == {"survived"}
