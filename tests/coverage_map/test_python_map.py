"""The coverage map of Python projects."""

from map_support import Map, names

CART = '''
"""A cart."""
import sys


def rate():
    return 7


RATE = rate()


def total(price, qty):
    if qty < 0:
        return 0
    assert price != 13
    return [each for each in (price,) if each > 1][0] * qty if qty else None


def kind(value):
    match value:
        case 1:
            return "one"
        case int() if value > 5:
            return "many"
        case _:
            return "other"


def connect():
    return "connection"


def unused():
    return "never"


if __name__ == "__main__":
    print("from a child")
'''
TESTS = """
import subprocess, sys
import pytest
import cart

@pytest.fixture(scope="module")
def connection():
    return cart.connect()

def test_negative():
    assert cart.total(5, -1) == 0

def test_child():
    subprocess.run([sys.executable, "cart.py"], env={}, check=True)

def test_kind(connection):
    assert cart.kind(9) == "many"

def test_lazy():
    import lazy

def test_plain():
    assert cart.total(5, 2) == 10
"""
LAZY = "def table():\n    return {}\n\nTABLE = table()\n"


def test_pytest(box):
    box.write({"cart.py": CART, "lazy.py": LAZY, "test_cart.py": TESTS})
    found = Map(box, "pytest", "cart.py", "lazy.py")
    assert found.runs == 1
    assert found.reaching("return 0") == "test_negative"
    assert found.reaching('return "never"') == ""
    assert found.reaching('print("from a child")') == "test_child"
    assert found.ways("qty < 0") == ("test_negative", "test_plain")
    assert found.ways("price != 13") == ("test_plain", "")
    assert found.ways("each > 1") == ("test_plain", "")
    assert found.reaching("None") == ""
    assert found.ways("value > 5") == ("test_kind", "")
    assert found.ways("1:\n            return") == ("", "test_kind")
    assert found.reaching("return 7") == "test_child test_kind test_lazy test_negative test_plain"
    assert found.reaching('return "connection"') == "test_kind test_lazy test_plain"
    assert found.reaching("return {}") == "test_lazy test_plain"
    assert found.coverage.ran_only_in_setup(*found.line("return {}"))
    assert found.coverage.ran_only_in_setup(*found.line("TABLE ="))
    assert not found.coverage.ran_only_in_setup(*found.line("def total"))
    assert found.coverage.lines_of("test_cart.py::test_negative") == {"cart.py": {12, 13, 14}}
    assert found.coverage.tests_reaching("other.py", [1]) is None


def test_unittest_with_another_version_of_the_file(box):
    tests = """
        import unittest
        import cart

        class First(unittest.TestCase):
            def test_negative(self):
                cart.total(5, -1)

        class Second(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cart.connect()

            def test_old(self):
                cart.old()
        """
    box.write({"cart.py": CART, "test_cart.py": tests})
    found = Map(box, "unittest", "cart.py", contents={"cart.py": f"{CART}def old():\n    return 'old'\n".encode()})
    assert found.reaching("return 0") == "test_negative"
    assert found.reaching("return 'old'") == "test_old"
    assert "test_old" in found.reaching('return "connection"')


def test_a_map_is_reused_until_something_that_the_tests_read_changes(box):
    tests = """
        import pytest, cart

        @pytest.mark.parametrize("case", range(70))
        def test_qty(case):
            cart.total(5, int(open("qty.txt").read()))
        """
    box.write({"cart.py": CART, "test_cart.py": tests, "qty.txt": "1"})
    first = Map(box, "pytest", "cart.py")
    box.write({"README.md": "Nothing reads this."})
    again = Map(box, "pytest", "cart.py")
    assert again.runs == 0
    assert again.coverage == first.coverage
    box.write({"qty.txt": "-1"})
    assert Map(box, "pytest", "cart.py").reaching("assert price") == ""


def test_a_test_that_the_probes_disturb_costs_only_its_file(box):
    tests = """
        import inspect
        import cart, lazy

        def test_text():
            assert "    return 0" in inspect.getsource(cart.total)
            assert lazy.table() == {}

        def test_plain():
            assert cart.total(5, 2) == 10
        """
    box.write({"cart.py": CART, "lazy.py": f"{LAZY}def idle():\n    return 'idle'\n", "test_cart.py": tests})
    box.write({"broken.py": "def (:\n"})
    found = Map(box, "pytest", "broken.py", "cart.py", "lazy.py")
    assert found.reaching("return 'idle'") == ""
    assert names(found.coverage.tests_running(*found.line("return {}"))) == "test_text"
    assert found.reaching('return "never"') is None
    assert found.reaching("assert price") == "test_plain test_text"
    assert names(found.coverage.tests_running(*found.line("assert price"))) == "test_plain"
    assert found.coverage.file("cart.py").is_read_as_text
    assert not found.coverage.file("cart.py").is_only_run
    assert found.coverage.file("lazy.py").is_only_run
    assert found.reaching("def (:") is None
