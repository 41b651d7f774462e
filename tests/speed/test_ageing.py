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


def test_a_time_that_an_outside_package_gave(shop):
    (shop.site / "stamps.py").write_text("import time\ndef clock(): return time.monotonic()\n")
    shop.write({"tests/test_cart.py": TESTS.format(head="from stamps import clock")})
    assert shop.spec(CAP).check().verdicts == {"cap": "survived"}


def test_discover_judges_such_a_mutant_again(box):
    source = "def floor(n):\n    assert n\n"
    box.with_shop().write({"tests/test_cart.py": TESTS.format(head=OWN_CLOCK), "src/shop/cart.py": source})
    found = box.run("discover", "src/shop/cart.py", "--format", "json", "--jobs", 1).json["mutants"]
    assert [mutant["verdict"] for mutant in found] == ["survived"]


def test_a_clock_that_collection_does_not_read_costs_no_run(shop):
    unread = "import datetime\n\ndef stamp():\n    return datetime.datetime.now()\n\n"
    row = shop.write({"src/shop/cart.py": unread + shop.read("src/shop/cart.py")}).check().rows["guard"]
    assert (row["verdict"], row["route"], row["runs"]) == ("proved", "swap", 2)
