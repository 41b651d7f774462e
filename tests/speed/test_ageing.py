"""A value from a collection that is being reused may expire. A test that fails for that has caught nothing."""

import pytest
from support import CAP, PLAIN

TESTS = """
    {head}
    EXPIRY = clock() + 1
    import shop.cart

    def test_plain():
        assert clock() < EXPIRY

    def test_slow():
        import time; time.sleep(1)
"""
OWN_CLOCK = "from time import monotonic as clock"
AT_IMPORT = f'id = "cap"\nreplace = {{ from = "99", to = "98" }}\nin = "limit"\nfalsifier = "{PLAIN}"'


@pytest.mark.parametrize("mutant", [CAP, AT_IMPORT], ids=["swap", "recollect"])
def test_a_time_from_an_old_collection_proves_nothing(shop, mutant):
    source = shop.read("src/shop/cart.py") + "\ndef limit(most=99): pass\n"
    shop.write({"tests/test_cart.py": TESTS.format(head=OWN_CLOCK), "src/shop/cart.py": source})
    row = shop.spec(mutant).check().rows["cap"]
    assert (row["verdict"], row["route"]) == ("survived", "fork")


def discovered(shop):
    return shop.run("discover", "src/shop/cart.py", "--format", "json", "--jobs", 1).json["mutants"]


@pytest.mark.parametrize("head", [OWN_CLOCK, "from stamps import clock"], ids=["own", "outside"])
def test_discover_judges_such_a_mutant_again(shop, head):
    (shop.site / "stamps.py").write_text("import time\ndef clock(): return time.monotonic()\n")
    shop.write({"tests/test_cart.py": TESTS.format(head=head), "src/shop/cart.py": "def floor(n):\n    assert n\n"})
    assert [mutant["verdict"] for mutant in discovered(shop)] == ["survived"]


def test_a_clock_that_collection_does_not_read_costs_discover_no_run(shop):
    unread = "import datetime\n\ndef stamp():\n    return datetime.datetime.now()\n\n"
    shop.write({"src/shop/cart.py": unread + shop.read("src/shop/cart.py")})
    first = next(each for each in discovered(shop) if each["guard"])
    assert (first["verdict"], first["route"], first["runs"]) == ("caught", "swap", 2)


def test_a_time_that_nothing_gave_away(shop):
    head = "import importlib\nclock = getattr(importlib.import_module('ti' + 'me'), 'mono' + 'tonic')"
    shop.write({"tests/test_cart.py": TESTS.format(head=head.replace("\n", "; "))})
    assert shop.spec(CAP).check().verdicts == {"cap": "survived"}


def test_a_chance_value_from_one_collection_proves_nothing(shop):
    # The draw goes wrong once: in the first collection that has the mutant.
    tests = """
        import os, uuid
        from shop.cart import limit
        uuid.uuid4()
        FIRST = os.getpid()

        def test_plain():
            if limit.__defaults__ != (99,):
                with open(os.environ["DRAWS"], "a+") as draws:
                    print(FIRST, file=draws)
                    draws.seek(0)
                    assert draws.readline() != f"{FIRST}\\n"
    """
    shop.write({"tests/test_cart.py": tests, "src/shop/cart.py": "def limit(most=99): pass\n"})
    assert shop.spec(AT_IMPORT).check(DRAWS=str(shop.folder / "draws")).verdicts == {"cap": "flaky"}
