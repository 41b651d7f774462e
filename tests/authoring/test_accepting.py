"""Accepted survivors, and reverts that outlive their commit."""

import shlex
import shutil

import pytest
from support import CART, TESTS

from falsify import languages, spec
from falsify.cli import main
from falsify.drift.accepted import Accepted
from falsify.model import Edit
from falsify.pinning.advice import add_command
from falsify.scratch.listing import Listing
from falsify.scratch.sources import Folder

FILE = "src/shop/cart.py"


def test_a_survivor_is_accepted_until_a_test_catches_it(shop):
    before = shop.read("mutants/cart.toml")
    assert (shop.run("add", f"{FILE}:2", "--accept", "Wrong.").status, shop.read("mutants/cart.toml")) == (1, before)
    assert shop.run("add", f"{FILE}:4", "--accept", "Never reached.", "--id", "cap").status == 0
    table = '\n[[mutant]]\nid = "cap"\nwhy = "Never reached."\nin = "total"\ndelete_guard = "qty > 99"\n'
    assert shop.read("mutants/cart.toml") == before + table + 'suite = ["tests"]\nexpect = "green"\n'

    shop.write({"tests/test_new.py": "from shop.cart import *\ndef test_cap():\n    assert total(1, 100) == 99\n"})
    done = shop.check("cap")
    assert (done.status, "`falsify pin --update cap`" in done.rows["cap"]["fix"]) == (1, True)
    assert shop.run("pin", "--update", "cap").status == 0
    assert shop.read("mutants/cart.toml").endswith('suite = ["tests"]\nfalsifier = "tests/test_new.py::test_cap"\n')


@pytest.mark.parametrize(
    "changes",
    [
        [Edit("replace", ("0", "-1"), FILE, "total", 2)],
        [Edit("text", ("99:\n        qty = 99", "99:\n        qty = len('\"$`\\\\\u202e')"), FILE)],
        [Edit("delete_guard", ("qty > 99",), FILE), Edit("text", ("price *", "price +"), FILE)],
        [Edit("stub", ("None",), FILE, "total")],
    ],
    ids=range(4),
)
def test_the_printed_command_declares_the_same_edits(shop, changes, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    command = add_command(changes, shop.root, shop.root / "src")
    assert command.isprintable()
    assert main(["-C", str(shop.root / "src"), *shlex.split(command)[1:], "--no-pin"]) == 0
    assert list(spec.load(spec.open_project(shop.root))[-1].edits) == changes


def test_an_accepted_change_is_known_in_another_spelling(shop):
    shop.spec('id = "cap"\ndelete_guard = "qty > 99"\nexpect = "green"\nsuite = ["tests"]')
    shop.write({FILE: '"""Totals."""\n' + CART})
    sources = Folder(shop.root, shop.root)
    project = spec.open_project(shop.root)
    accepted = Accepted(project, Listing(project.root, project.config), spec.load(project), sources)
    same = Edit("text", ("    if qty > 99:\n        qty = 99\n", "    # nothing\n"), FILE)
    assert accepted.find(languages.resolve([same], sources).files).id == "cap"
    assert accepted.find(languages.resolve([Edit("delete_guard", ("qty < 0",), FILE)], sources).files) is None


def test_an_acceptance_with_no_in_does_not_pass_to_a_guard_in_another_def(shop):
    shop.spec('id = "cap"\ndelete_guard = "qty > 99"\nexpect = "green"\nsuite = ["tests"]').commit()
    shop.edit(FILE, "def total", '"""Totals."""\n\n\ndef total')
    assert shop.run("list").status == 0
    shop.edit(FILE, "    if qty > 99:\n        qty = 99\n", "")
    shop.write({FILE: shop.read(FILE) + "\n\ndef ship(qty):\n    if qty > 99:\n        raise ValueError\n"})
    project, sources = spec.open_project(shop.root), Folder(shop.root, shop.root)
    assert not Accepted(project, Listing(project.root, project.config), spec.load(project), sources)
    assert shop.run("list").status == 1
    assert shop.check().verdicts == {"cap": "stale"}
    assert shop.run("repair", "--format", "json").rows["cap"]["action"] == "lost"


def test_a_survivor_of_the_last_receipt_is_accepted_with_no_run_while_that_stands(shop):
    runs = shop.folder / "runs"
    shutil.rmtree(shop.root / "mutants")
    shop.write({"conftest.py": f"def pytest_runtest_call():\n    open({str(runs)!r}, 'a').write('x')\n"}).commit()
    shop.git("checkout", "-qb", "work")
    shop.edit(FILE, "    if qty < 0:", "    if price > 1000:\n        return 1000\n    if qty < 0:")
    shop.edit(FILE, "    return price", "    if price == 0:\n        return 0\n    return price")
    rows = shop.run("prove", "--format", "json").rows.values()
    deleted = {edit["args"][0]: row["id"] for row in rows for edit in row["edits"] if edit["kind"] == "delete_guard"}
    capped, free = deleted["price > 1000"], deleted["price == 0"]

    before = runs.read_text()
    assert shop.run("add", "--accept", "Only a shortcut.", free).status == 0
    assert runs.read_text() == before
    assert 'in = "total"' in shop.read("mutants/cart.toml")

    shop.write({"tests/test_cart.py": f"{TESTS}\n\ndef test_cap():\n    assert total(2000, 1) == 1000\n"})
    assert shop.run("add", "--accept", "Wrong.", capped).status == 1
    assert shop.check().verdicts == {free: "proved"}

    shop.edit(FILE, "1000", "2000")
    assert shop.run("add", free).status == 2


def test_a_revert_outlives_its_commit(shop):
    old = shop.write({FILE: CART.replace("qty < 0", "qty < -5"), "tests/test_cart.py": TESTS}).commit()
    shop.write({FILE: CART}).commit()
    assert shop.run("add", FILE, "--revert", "HEAD~1", "--id", "undo", "--suite", "tests").status == 0
    assert f'revert = "{old}"' in shop.read("mutants/cart.toml")
    shutil.rmtree(shop.root / ".git")
    shop.commit("squashed")
    assert shop.check("undo").verdicts == {"undo": "proved"}


def test_a_file_that_git_filters_is_not_copied(shop):
    shop.write({".gitattributes": "cart.py filter=crypt\n"}).commit()
    shop.edit(FILE, "99", "98")
    assert shop.run("add", FILE, "--revert", "HEAD", "--no-pin").status == 0
    assert not (shop.root / "mutants/reverts").exists()
