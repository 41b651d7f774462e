"""`falsify prove` on small real branches. Each test asks as much of one run as it can."""

import subprocess

from prove_support import blocking, branch, prove
from support import CART, NEGATIVE, REPOSITORY


def new_tests(done):
    return {test["id"].rpartition("::")[2]: (test["base"], bool(test["red_under"])) for test in done.json["tests"]}


def test_the_example_branch_reads_as_the_docs_show(box):
    made = subprocess.run(
        ["sh", REPOSITORY / "examples/branch.sh"], env=box.env, capture_output=True, text=True, check=True
    )
    done = box.run("-C", made.stdout.strip(), "prove", "--advisory", COLUMNS="120")
    page = (REPOSITORY / "docs/prove.md").read_text(encoding="utf-8")
    shown = page.partition("```console\n")[2].partition("```")[0].splitlines()[1:]
    printed = [line.partition(" · `")[0] for line in done.out.splitlines()]
    assert [line for line in shown if line.partition(" · `")[0] not in printed] == ["..."]
    assert done.status == 0


def test_a_fix_with_good_and_idle_tests_is_saved_as_specs_that_hold(box):
    tests = "import pytest\nfrom cart import *\n\ndef test_printer():\n    assert False\n\n"
    tests += "@pytest.mark.parametrize('qty', [{}])\ndef test_plain(qty):\n    assert total(5, qty) == 5 * qty\n"
    more = """
def test_negative():
    assert total(5, -1) == 0

def test_bulk():
    assert total(1, 500) == 99

def test_smoke():
    total(1, 2)

def test_named():
    assert total

def test_tax():
    assert tax(10) == 2

@pytest.mark.skip
def test_later():
    pass
"""
    old = CART.replace("    if qty < 0:\n        return 0\n", "")
    new = f"{CART}\ndef tax(amount):\n    if amount > 1000:\n        return 200\n    return amount / 5\n"
    branch(
        box,
        {"cart.py": old, "test_cart.py": tests.format(1)},
        {"cart.py": new, "test_cart.py": tests.format("1, 2") + more},
    )
    done = prove(box, "--write")
    assert new_tests(done) == {
        "test_plain[2]": ("green", True),
        "test_negative": ("red", True),
        "test_bulk": ("green", True),
        "test_smoke": ("green", False),
        "test_named": ("green", False),
        "test_tax": ("new-code", True),
        "test_later": ("unknown", False),
    }
    assert [test["id"] for test in done.json["tests"] if test["finding"]] == [
        "test_cart.py::test_smoke",
        "test_cart.py::test_named",
    ]
    survivor = done.rows["tax-amount-gt-1000"]
    assert (done.status, survivor["verdict"], survivor["survival"]) == (1, "survived", "never-true")
    assert survivor["fix"] == "Add a test of `tax` in which `amount > 1000` is true."
    assert done.json["already_red"] == ["test_cart.py::test_printer"]
    assert box.run("verify").status == 0
    proved = {name: verdict for name, verdict in done.verdicts.items() if verdict == "proved"}
    assert box.check().verdicts == proved


def test_pieces_that_need_each_other_are_undone_together(box):
    code = """
    def rounded(amount):
        return round(amount, 2)

    def gross(price, currency):
        return rounded(price * 1.2)

    class Reader:
        def __init__(self):
            self.pending = 0

        def read(self, data):
            return data[self.pending :]
    """
    tests = """
    from lib import *

    def test_euro():
        assert gross(1.11, "EUR") == 1.33

    def test_read():
        assert Reader().read("ab") == "ab"
    """
    branch(box, {"lib.py": code, "test_lib.py": tests}, {})
    box.edit("lib.py", "(amount):\n    return round(amount, 2)", "(amount, places):\n    return round(amount, places)")
    box.edit("lib.py", "1.2)", '1.2, 0 if currency == "JPY" else 2)')
    box.edit("lib.py", "pending = 0", 'pending = "a"')
    box.edit("lib.py", "data[self.pending :]", "data.removeprefix(self.pending)")
    box.edit("test_lib.py", '== "ab"', '== "b"')
    rows = prove(box).rows.values()
    assert [(row["failed"], row["failures"][0]["message"]) for row in rows if row["verdict"] == "proved"] == [
        (["test_lib.py::test_read"], "assert 'ab' == 'b'")
    ]
    together = [row for row in rows if row["label"].startswith("undo 3 pieces together")]
    assert [(row["verdict"], "JPY" in row["diff"]) for row in together] == [("survived", True)]


def test_declared_and_accepted_mutants_stand_in_the_same_table(shop):
    accepted = 'id = "shortcut"\ndelete_guard = "not price"\nexpect = "green"\nsuite = ["tests"]\nwhy = "Only quicker."'
    branch(shop, {}, {}).edit(
        "src/shop/cart.py", "    return price", "    if not price:\n        return 0\n    return price"
    )
    shop.write({"mutants/more.toml": f'[[mutant]]\nfile = "src/shop/cart.py"\n{accepted}\n'})
    shop.edit("tests/test_cart.py", "== 0", "<= 0")
    done = prove(shop)
    assert (done.status, done.rows["guard"]["verdict"], "shortcut" in done.rows) == (1, "survived", False)
    assert [row["why"] for row in done.rows.values() if row["accepted"]] == ["Only quicker."]
    assert [test["id"] for test in done.json["tests"]] == [NEGATIVE]


def test_a_red_test_of_the_change_cannot_be_advised_away(box):
    tests = "def test_a():\n    pass\n"
    done = prove(
        branch(box, {"test_a.py": tests}, {"test_a.py": f"{tests}\ndef test_b():\n    assert False\n"}), "--advisory"
    )
    assert (done.status, [(test["id"], test["outcome"]) for test in done.json["tests"]]) == (
        3,
        [("test_a.py::test_b", "failed")],
    )


def test_a_suite_that_cannot_start_says_what_it_needs(box):
    conftest = "raise RuntimeError('Define the environment variable DJANGO_SETTINGS_MODULE.')\n"
    done = prove(branch(box, {"conftest.py": conftest, "test_a.py": "", "lib.py": "x = 1\n"}, {"lib.py": "x = 2\n"}))
    assert blocking(done) == ["lib.py"]
    assert "pyproject.toml" in done.json["account"][0]["reason"]
    assert done.status == 3


def test_a_failing_gate_fails_a_change_that_is_pinned(box):
    old = CART.replace("    if qty < 0:\n        return 0\n", "")
    tests = "from cart import *\n\ndef test_signs():\n    assert (total(5, -1), total(5, 1)) == (0, 5)\n"
    branch(box, {"cart.py": old}, {"cart.py": CART, "test_cart.py": tests})
    refused = box.run("prove", "--gates")
    assert (refused.status, "[tool.falsify.gates]" in refused.err) == (2, True)
    box.write({"falsify.toml": '[gates]\nfine = "true"\nlint = "exit 7"\n'})
    done = prove(box, "--gates")
    assert [(gate["name"], gate["status"]) for gate in done.json["gates"]] == [("fine", 0), ("lint", 7)]
    assert (done.status, set(done.verdicts.values())) == (1, {"proved"})
