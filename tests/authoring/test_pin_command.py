"""`falsify pin`, on small real projects."""

import signal

from support import GUARD, NEGATIVE, PLAIN, TESTS

LOOSE = 'id = "guard"\ndelete_guard = "qty < 0"'
TOP = 'file = "src/shop/cart.py"\nsuite = ["tests/test_cart.py"]'
HEAD = "import pytest\nfrom shop.cart import total\n"


def test_what_is_proved_is_pinned_and_the_rest_is_explained(shop):
    broken = 'id = "broken"\nreplace = { from = "price * qty", to = "cost * qty" }'
    shop.spec(LOOSE, 'id = "cap"\ndelete_guard = "qty > 99"', broken, top=TOP)
    before = shop.read("mutants/cart.toml")
    done = shop.run("pin")
    assert done.status == 1
    assert "assert -5 == 0" in done.out and "never true" in done.out and "broken: unviable" in done.out
    assert shop.read("mutants/cart.toml") == before.replace(LOOSE, GUARD)
    assert shop.check("guard").verdicts == {"guard": "proved"}


def test_cases_are_counted_and_odd_ids_survive(shop):
    tests = r"""
@pytest.mark.parametrize("qty", [-1, -2, 3])
def test_many(qty):
    assert total(5, qty) >= 0

@pytest.mark.parametrize("qty", [-1, 1], ids=["a*'\"\\[", "a*b'\"\\["])
def test_odd(qty):
    assert total(5, qty) >= 0
"""
    shop.write({"tests/test_cart.py": HEAD + tests}).spec(LOOSE)
    claim = shop.run("pin", "--format", "json").rows["guard"]["claim"]
    assert (claim["falsifiers"][0], claim["failures"]) == ("tests/test_cart.py::test_many", 3)
    assert shop.check().verdicts == {"guard": "proved"}


def test_a_flood_is_summed_up(shop):
    tests = "".join(f"def test_{n}():\n    assert total(5, -1) == 0\n" for n in range(30))
    shop.write({"tests/test_cart.py": HEAD + tests}).spec(LOOSE, top=TOP)
    assert "It fails 30 tests" in shop.run("pin").out
    assert shop.read("mutants/cart.toml").count("::test_") == 3
    assert shop.check().verdicts == {"guard": "proved"}


def test_a_failure_that_comes_and_goes_is_not_pinned(shop):
    tests = f"""
def test_luck():
    if total(5, -1):
        with open({str(shop.folder / "count")!r}, "a") as count:
            count.write("x")
            assert count.tell() % 2 == 0
"""
    shop.write({"tests/test_cart.py": TESTS + tests}).spec(LOOSE, top=TOP)
    done = shop.run("pin", "--format", "json")
    assert (done.status, done.verdicts) == (1, {"guard": "flaky"})
    assert "falsifier" not in shop.read("mutants/cart.toml")


def test_a_claim_changes_only_under_update(shop):
    holds = 'id = "holds"\nreplace = { from = "0", to = "-9" }\noccurrence = 1\nfalsifier = "*::test_neg*"'
    shop.spec(f'{LOOSE}\nfalsifier = "{PLAIN}"  # mine\nfailures = 2', holds)
    before = shop.read("mutants/cart.toml")
    assert shop.run("pin", "guard").status == 0
    assert shop.read("mutants/cart.toml") == before
    done = shop.run("pin", "--update", "--format", "json")
    assert {name: row["action"] for name, row in done.rows.items()} == {"guard": "updated", "holds": "kept"}
    renewed = f'{NEGATIVE}"  # mine'
    assert shop.read("mutants/cart.toml") == before.replace(f'{PLAIN}"  # mine\nfailures = 2', renewed)


def test_an_interrupt_keeps_what_was_pinned(shop):
    stuck = 'id = "stuck"\nreplace = { from = "price * qty", to = "__import__(\'time\').sleep(200)" }'
    shop.spec(LOOSE, stuck, top=TOP)
    with shop.start("pin", "--jobs", "2", "--timeout", "100", "--format", "markdown") as process:
        assert any("guard: pinned" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "1 pinned, 1 not pinned" in out
    assert GUARD in shop.read("mutants/cart.toml")


def test_a_message_that_is_not_text_stays_valid_json(shop):
    shop.edit("tests/test_cart.py", "== 0", '== 0, "\\x9b2J"')
    done = shop.spec(LOOSE, top=TOP).run("pin", "--format", "json")
    assert ("\x9b" in done.out, done.rows["guard"]["action"]) == (False, "pinned")
