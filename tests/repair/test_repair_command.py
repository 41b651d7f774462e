"""`falsify repair` and `check --allow-drift`, on small real projects."""

from support import CAP, CART, GUARD, NEGATIVE, TESTS

FILE = "src/shop/cart.py"
CAPPED = "\n\ndef test_cap():\n    assert total(1, 500) == 99\n"
SPEC = f"""\
file = "{FILE}"  # the cart

# Refunds go elsewhere.
[[mutant]]
id = "guard"
in = "total"
delete_guard   = "qty < 0"  # not <=
falsifier = [
  "{NEGATIVE}",  # the regression
]

[[mutant]]
id = "cap"
delete_guard = "qty > 99"
falsifier = "tests/test_cart.py::test_cap"
"""


def test_ordinary_work_is_mended_and_the_layout_stays(shop):
    shop.write({"mutants/cart.toml": SPEC, "tests/test_cart.py": TESTS + CAPPED}).commit()
    shop.git("mv", FILE, "src/shop/basket.py")
    shop.edit("tests/test_cart.py", "shop.cart", "shop.basket")
    shop.commit()
    shop.write({"src/shop/basket.py": CART.replace("qty", "count")})
    shop.edit("tests/test_cart.py", "test_negative", "test_below_zero")
    shop.edit("tests/test_cart.py", CAPPED, CAPPED + CAPPED.replace("cap", "bulk"))

    listed = shop.run("list")
    assert listed.status == 1 and "`count < 0` (`basket.py:2`)" in listed.out and "`falsify repair guard`" in listed.out
    drifted = shop.check("--allow-drift")
    assert (drifted.status, [bool(row["drift"]) for row in drifted.rows.values()]) == (0, [True, True])

    done = shop.run("repair")
    wanted = SPEC.replace("shop/cart", "shop/basket").replace("qty", "count").replace("negative", "below_zero")
    assert (done.status, shop.read("mutants/cart.toml")) == (
        0,
        wanted + 'also_fails = ["tests/test_cart.py::test_bulk"]\n',
    )
    assert '+delete_guard   = "count < 0"  # not <=' in done.out


def test_a_loss_is_traced_to_its_commit_and_nothing_is_written(shop):
    shop.write({"mutants/cart.toml": SPEC, "tests/test_cart.py": TESTS + CAPPED}).commit()
    shop.edit("tests/test_cart.py", "== 99", "> 0")
    weakened = shop.commit("Loosen a test")
    shop.edit(FILE, "    if qty < 0:\n        return 0\n", "    qty = max(qty, 0)\n")
    removed = shop.commit("Clamp")
    done = shop.run("repair", "--format", "json")
    assert (done.status, shop.read("mutants/cart.toml")) == (1, SPEC)
    assert [row["action"] for row in done.rows.values()] == ["lost", "lost"]
    assert f"went in commit `{removed[:7]}`" in done.rows["guard"]["cause"]
    assert f"stopped catching it in commit `{weakened[:7]}`" in done.rows["cap"]["cause"]


def test_a_reworded_guard_needs_its_own_test_to_catch_it(shop):
    shop.commit()
    shop.edit(FILE, "qty < 0", "qty < 0 or price < 0")
    shop.edit(
        "tests/test_cart.py",
        "total(5, -1) == 0",
        "total(5, 0) == 0\n\n\ndef test_price():\n    assert not total(-5, 1)",
    )
    before = shop.read("mutants/cart.toml")
    done = shop.run("repair", "--format", "json")
    assert (done.status, done.rows["guard"]["action"], shop.read("mutants/cart.toml")) == (1, "not mended", before)


def test_each_falsifier_must_still_catch_it_and_a_split_guard_is_followed_whole(shop):
    both = f'falsifier = ["{NEGATIVE}", "tests/test_cart.py::test_price"]'
    priced = "\n\ndef test_price():\n    assert total(-5, 1) == 0\n"
    shop.edit(FILE, "qty < 0", "qty < 0 or price < 0")
    shop.write({"tests/test_cart.py": TESTS + priced})
    before = shop.spec(f'id = "guard"\ndelete_guard = "qty < 0 or price < 0"\n{both}').read("mutants/cart.toml")
    shop.commit()
    for weaker in (priced.replace("-5", "0"), ""):
        shop.write({"tests/test_cart.py": TESTS + weaker})
        assert shop.run("repair", "--format", "json").rows["guard"]["action"] == "lost"
        assert shop.read("mutants/cart.toml") == before

    shop.write({"tests/test_cart.py": TESTS + priced})
    shop.edit(FILE, "qty < 0 or price < 0", "qty < 0:\n        return 0\n    if price < 0")
    done = shop.run("repair", "--format", "json")
    assert done.status == 0, done.text
    assert sorted(edit["args"][0] for edit in done.rows["guard"]["edits"]) == ["price < 0", "qty < 0"]
    assert shop.run("list").status == 0


def test_a_test_that_moved_takes_the_suite_along(shop):
    shop.spec(f'{GUARD}\nsuite = ["{NEGATIVE}"]').commit()
    shop.git("mv", "tests/test_cart.py", "tests/test_totals.py")
    before = shop.read("mutants/cart.toml")
    done = shop.run("repair", "--dry-run", "--format", "json")
    assert (done.status, shop.read("mutants/cart.toml")) == (0, before)
    assert '+suite = ["tests/test_totals.py"]\n' in done.json["diff"]
    assert done.rows["guard"]["claim"]["falsifiers"] == ["tests/test_totals.py::test_negative"]


def test_an_unpinned_mutant_does_not_cost_the_others_their_verdicts(shop):
    done = shop.spec(GUARD, CAP.rpartition("\n")[0]).check()
    assert (done.status, done.verdicts, "falsify pin" in done.err) == (2, {"guard": "proved"}, True)
    assert "`cap`" in shop.read("reports/falsify.md")


def test_several_edits_and_a_revert_follow_their_file(shop):
    shop.write({FILE: CART.replace("qty < 0", "qty < -5")}).commit()
    shop.write({FILE: CART.replace("\n", "\r\n").encode()}).commit()
    both = f"""id = "both"\nfalsifier = "{NEGATIVE}"
[[mutant.edit]]\ndelete_guard = "qty < 0"  # first
[[mutant.edit]]\nreplace = {{ from = "price * qty", to = "qty * price" }}"""
    undo = f'id = "undo"\nrevert = "{shop.git("rev-parse", "HEAD~1")}"\nin = "total"\nfalsifier = "{NEGATIVE}"'
    before = shop.spec(both, undo).read("mutants/cart.toml")
    shop.commit()
    shop.git("mv", FILE, "src/shop/basket.py")
    shop.edit("src/shop/basket.py", "price", "cost")
    shop.edit("tests/test_cart.py", "shop.cart", "shop.basket")
    done = shop.run("repair", "--format", "markdown")
    assert (done.status, "2 mended" in done.out) == (0, True), done.text
    after = shop.read("mutants/cart.toml")
    assert after == before.replace("shop/cart", "shop/basket").replace("price", "cost")
    assert shop.run("list").status == 0
