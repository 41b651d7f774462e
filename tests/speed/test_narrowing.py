"""`--since` and `--shard`."""

import random

from support import CAP, GUARD, TESTS

from falsify.engine.selection import changed_since, share, since
from falsify.model import Mutant, Suite
from falsify.spec import load, open_project


def test_since_leaves_out_only_what_a_stored_proof_shows_to_be_untouched(shop):
    other = GUARD.replace('"guard"', '"other"').replace("tests/test_cart", "more/test_other")
    shop.write({"src/shop/other.py": "from shop.cart import total\n", "README.md": "", "requirements.txt": ""})
    shop.write({"more/test_other.py": TESTS.replace("shop.cart", "shop.other"), ".gitignore": "reports"})
    shop.write({"mutants/other.toml": f'file = "src/shop/cart.py"\n[[mutant]]\n{other}\n'}).commit()

    def chosen(path):
        with (shop.root / path).open("a") as file:
            file.write("\n")
        ids = [mutant.id for mutant in since(load(open_project(shop.root)), shop.root, "HEAD")]
        shop.git("stash", "-qu")
        return ids

    both = ["guard", "other"]
    assert (chosen("README.md"), chosen("mutants/other.toml")) == (both, ["other"])
    shop.check()
    expected = {
        "README.md": [],
        "src/shop/new.py": [],
        "src/shop/cart.py": both,
        "src/shop/other.py": ["other"],
        "tests/test_cart.py": ["guard"],
        "more/conftest.py": ["other"],
        "requirements.txt": both,
    }
    assert {path: chosen(path) for path in expected} == expected
    (shop.root / ".falsify/cache").unlink()
    assert chosen("src/shop/other.py") == ["other"]
    shop.write({"tests/test_cart.py": ""}).commit()  # that proof no longer stands, so it says nothing
    assert chosen("README.md") == ["guard"]
    done = shop.check("--since", "HEAD")
    assert (done.status, done.rows) == (0, {})


def test_a_change_in_a_submodule_or_beside_the_project_is_seen(box):
    box.write({"lib/a.py": "", "app/b.py": ""})
    for args in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "one")):
        box.git("-C", "lib", *args)
    box.commit()
    box.git("config", "diff.ignoreSubmodules", "all")
    box.write({"lib/a.py": "A = 1", "app/c.py": ""})
    assert changed_since(box.root / "app", "HEAD") == {"../lib", "c.py"}


def test_shards_cover_each_mutant_once_in_any_order():
    chance = random.Random(1)
    for size in range(1, 30):
        mutants = [Mutant(f"m{n}", "a.toml", (), suite=Suite((chance.choice("abc"),))) for n in range(size)]
        count = chance.randint(1, 6)
        parts = [share(chance.sample(mutants, size), index, count)[0] for index in range(1, count + 1)]
        assert sorted(mutant.id for part in parts for mutant in part) == sorted(mutant.id for mutant in mutants)
        assert max(map(len, parts)) - min(map(len, parts)) <= 1


def test_shards_merge_unless_one_is_missing_or_from_another_tree(shop):
    shop.spec(GUARD, CAP)
    for index in (1, 2):
        shop.write({f"reports/{index}.json": shop.check("--shard", f"{index}/2").out})
    merged = shop.run("report", "reports/1.json", "reports/2.json", "--format", "json")
    assert merged.verdicts == {"guard": "proved", "cap": "survived"}
    assert "2/2" in shop.run("report", "reports/1.json").err
    shop.write({"reports/2.json": shop.write({"notes": "new"}).check("--shard", "2/2").out})
    assert shop.run("report", "reports/1.json", "reports/2.json").status == 2


def test_receipts_and_tables_in_the_project_do_not_make_its_trees_differ(shop):
    shop.spec(GUARD, CAP).commit()
    first = shop.check("--shard", "1/2").out
    shop.write({"1.json": first, "1.md": shop.read("reports/falsify.md"), "2.json": ""})
    shop.write({"2.json": shop.check("--shard", "2/2").out})
    merged = shop.run("report", "1.json", "2.json", "--format", "json")
    assert (merged.verdicts.keys(), merged.json["dirty"]) == ({"guard", "cap"}, False)
