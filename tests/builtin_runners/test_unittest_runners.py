"""unittest and Django's `manage.py test`."""

import venv

import pytest
from running import outcomes, runner
from support import CART

ZOO = """
import os, unittest

def boom(*_):
    raise KeyError("boom")

class A(unittest.TestCase):
    def test_exits(self):
        os._exit(3)
    def test_fails(self):
        self.assertTrue(1)
        self.assertEqual(1, 2)
    def test_subtests(self):
        for n in range(3):
            with self.subTest(n):
                self.assertNotEqual(n, 1)
    @unittest.skip("later")
    def test_skipped(self): ...
    @unittest.expectedFailure
    def test_known(self):
        boom()

def case(name, hook):
    return type(name, (unittest.TestCase,), {hook: classmethod(boom), "test_it": lambda self: None})

B, C, D, E = map(case, "BCDE", ["setUp", "tearDown", "setUpClass", "tearDownClass"])
"""
MANAGE = """
import sys
from django.conf import settings
from django.core.management import execute_from_command_line
settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3"}})
execute_from_command_line(sys.argv)
"""
TESTS = """
from {} import TestCase
from shop.cart import total

class Totals(TestCase):
    def test_negative(self):
        self.assertEqual(total(5, -1), 0)

    def test_plain(self):
        total(5, 2)
"""


def test_outcomes_phases_and_chosen_tests(box):
    box.write({"falsify.toml": "", "tests/test_zoo.py": ZOO, "tests/test_broken.py": "import absent"})
    box.write({"lab/__init__.py": "", "lab/testing.py": "import absent"})  # it must not hide the folder of tests
    with runner(box, "unittest") as run:
        whole = run(keep_going=True, statements=True)
        chosen = run(only=frozenset({"tests/test_zoo.py::A::test_known"}))
    assert outcomes(whole, "tests/test_zoo.py::") == {
        "A::test_exits": "call",
        "A::test_fails": "call",
        "A::test_subtests": "call",
        "A::test_skipped": "skipped",
        "A::test_known": "xfailed",
        "B::test_it": "setup",
        "C::test_it": "teardown",
        "D::test_it": "setup",
        "E::test_it": "teardown",
    }
    failure = whole.results["tests/test_zoo.py::A::test_fails"].failures[0]
    assert (failure.text, failure.statement.split("\n")[0]) == ("AssertionError: 1 != 2", "self.assertEqual(1, 2)")
    assert list(whole.broken_modules) == ["lab/testing.py", "tests/test_broken.py"]
    assert list(chosen.results) == ["tests/test_zoo.py::A::test_known"]


@pytest.mark.parametrize("module", ["unittest", "django.test"])
def test_verdicts_with_an_interpreter_that_has_no_pytest(box, module):
    venv.create(box.folder / "bare", symlinks=True)
    if module == "django.test":
        site = next((box.folder / "bare").glob("lib/python*/site-packages"))
        for package in ("django", "asgiref", "sqlparse"):
            (site / package).symlink_to(pytest.importorskip(package).__path__[0])
        box.write({"site/manage.py": MANAGE})
    box.write({"site/shop/__init__.py": "", "site/shop/cart.py": CART, "site/shop/tests.py": TESTS.format(module)})
    box.spec(
        'id = "guard"\ndelete_guard = "qty < 0"\nfalsifier = "site/shop/tests.py::Totals::test_negative"',
        'id = "typo"\nreplace = { from = "price * qty", to = "price.times(qty)" }\nfalsifier = "*::test_plain"',
        top='file = "site/shop/cart.py"',
    )
    assert box.check("--python", box.folder / "bare").verdicts == {"guard": "proved", "typo": "unviable"}
    if module == "unittest":
        assert box.check("--python", box.folder / "bare", "guard").rows["guard"]["cached"]
        box.edit("site/shop/tests.py", "-1), 0", "+0), 0")
        assert box.check("--python", box.folder / "bare", "guard").verdicts == {"guard": "survived"}


def test_one_process_confirms_the_mutants_in_functions_even_if_a_test_imports_them(box):
    tests = """
        import unittest
        class Totals(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                from shop import cart
                cls.cart = cart
            @classmethod
            def tearDownClass(cls):
                del cls.cart
            def test_negative(self): self.assertEqual(self.cart.total(5, -1), 0)
            def test_cap(self): self.assertEqual(self.cart.total(1, 100), 99)
            def test_rate(self): self.assertEqual(self.cart.RATE, 2)
    """
    box.write({"falsify.toml": "", "shop/__init__.py": "", "shop/cart.py": f"RATE = 2\n{CART}", "test_cart.py": tests})
    edits = {"negative": 'delete_guard = "qty < 0"', "cap": 'delete_guard = "qty > 99"'}
    edits["rate"] = 'replace = { from = "2", to = "3" }'
    common = 'file = "shop/cart.py"\nrunner = "unittest"\nfalsifier = "test_cart.py::Totals::test_'
    box.spec(*(f'id = "{name}"\n{edit}\n{common}{name}"' for name, edit in edits.items()))
    done = box.check("--jobs", "1", "--debug")
    assert done.verdicts == dict.fromkeys(edits, "proved")
    assert {name: row["runs"] for name, row in done.rows.items()} == {"negative": 2, "cap": 2, "rate": 4}
    assert "2 mutants: the falsifiers in a cold process" in done.err
