"""Survivors come with an input, and with a test that plain pytest passes now and fails under the mutant."""

import subprocess
import sys

import pytest
from support import Sandbox

SHOP = """\
import asyncio
import itertools
import random
import re
import time
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

HOST = re.compile(r"host: ([a-z.]+)", re.IGNORECASE)
LIMIT = 40
tickets = itertools.count()


def total(price, qty):
    if qty > 99:
        qty = 99
    return price * qty


def host(line):
    return (found := HOST.match(line)) and found[1]


@dataclass
class Item:
    name: str
    price: Decimal


class Cart:
    def __init__(self, owner):
        self.owner = owner
        self.items = []

    def add(self, item):
        if item.price < 0:
            raise ValueError("a price is never negative")
        self.items.append(item.name)

    @property
    def label(self):
        return self.owner.strip() + str(len(self.items))


async def fetch(name):
    await asyncio.sleep(0)
    return name[:LIMIT]


def evens(numbers):
    for number in numbers:
        if number % 2 == 0:
            yield number


def tidy(rows, unique=False):
    rows.sort()
    return len(set(rows) if unique else rows)


@lru_cache
def sign(number):
    return 0 if number == 0 else 1


def stamp(level):
    return {"at": time.time(), "level": max(level, 0)}


def noise(level):
    return [int(time.time()) // 86400 + 1, random.randint(0, 1) + 2, id(object()) + 4, next(tickets) + 8, level]


def call(function, value):
    return function(abs(value))
"""
TESTS = """\
import asyncio
from decimal import Decimal

import shop
from shop import Cart, Item, total


def test_all():
    assert total(5, 2) == 10
    assert shop.host("host: example.com") == "example.com"
    assert asyncio.run(shop.fetch("ash")) == "ash"
    assert list(shop.evens([2, 4])) == [2, 4]
    assert shop.tidy([1, 2]) == 2
    assert shop.sign(3) == 1
    assert shop.stamp(1)["level"] == 1
    assert shop.noise(1)
    assert shop.call(lambda value: value, 1) == 1


class TestCart:
    def test_label(self):
        cart = Cart("ash")
        cart.add(Item("pen", Decimal("1.5")))
        assert cart.label == "ash1"
"""
EDITS = {
    "cap": 'delete_guard = "qty > 99"',
    "case": 'delete = "re.IGNORECASE"',
    "negative": 'delete_guard = "item.price < 0"',
    "strip": 'replace = { from = "self.owner.strip()", to = "self.owner" }',
    "cut": 'replace = { from = "name[:LIMIT]", to = "name" }',
    "odd": 'replace = { from = "number % 2 == 0", to = "True" }',
    "sort": 'delete = "rows.sort()"',
    "unique": 'delete_guard = "unique"',
    "cached": 'delete_guard = "number == 0"',
    "beside-a-clock": 'replace = { from = "max(level, 0)", to = "level" }',
    "closure": 'replace = { from = "abs(value)", to = "value" }',
    "clock": 'in = "noise"\nreplace = { from = "86400", to = "86000" }',
    "random": 'in = "noise"\nreplace = { from = "2", to = "3" }',
    "address": 'in = "noise"\nreplace = { from = "4", to = "5" }',
    "counter": 'in = "noise"\nreplace = { from = "8", to = "9" }',
}
UNSTEADY = ("clock", "random", "address", "counter")


def declare(box, edits, falsifier="test_shop.py::test_all"):
    tables = (f'id = "{name}"\n{edit}\nfalsifier = "{falsifier}"' for name, edit in edits.items())
    return box.spec(*tables, top='file = "shop.py"')


def plain_pytest(box, *args):
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *args]
    return subprocess.run(command, cwd=box.root, env=box.env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    box = declare(Sandbox(tmp_path_factory.mktemp("inputs")).write({"shop.py": SHOP, "test_shop.py": TESTS}), EDITS)
    box.commit()
    done = box.check()
    assert set(done.verdicts.values()) == {"survived"}
    return box, done.json, {name: row["difference"] for name, row in done.rows.items()}


def test_a_boundary_is_found_with_the_tests_own_other_values(checked):
    cap = checked[2]["cap"]
    assert (cap["call"], cap["now"], cap["mutant"]) == ("total(5, 100)", "495", "500")
    assert cap["assertion"] == "assert total(5, 100) == 495"


@pytest.mark.parametrize("name", [name for name in EDITS if name not in (*UNSTEADY, "closure")])
def test_each_kind_of_call_gets_a_test(checked, name):
    assert checked[2][name]["test"].startswith("test_shop.py::")


def test_a_method_is_tested_in_the_class_that_called_it(checked):
    assert checked[2]["strip"]["test"].startswith("test_shop.py::TestCart::test_")


def test_a_value_that_cannot_be_written_gives_the_difference_alone(checked):
    assert checked[2]["closure"]["call"] == "shop.call(<function>, -1)"
    assert checked[2]["closure"]["test"] == ""


@pytest.mark.parametrize("name", UNSTEADY)
def test_what_varies_by_itself_is_no_difference(checked, name):
    assert checked[2][name] is None


def test_the_patch_is_cached_and_passes_plain_pytest(checked):
    box, receipt, differences = checked
    again = box.check().json
    assert again["patch"] == receipt["patch"]
    assert all(row["cached"] for row in again["mutants"])
    box.git("apply", "reports/falsify.patch")
    added = {each["test"] for each in differences.values() if each and each["test"]}
    assert f"{len(added) + 2} passed" in plain_pytest(box).stdout
    box.edit("shop.py", "qty > 99", "False")
    assert "1 failed" in plain_pytest(box).stdout


def test_a_unittest_project_gets_a_method_in_its_own_style(box):
    tests = (
        "import unittest\r\n\r\nimport shop\r\n\r\n\r\nclass Totals(unittest.TestCase):\r\n\tdef test_all(self):\r\n"
        "\t\tself.assertEqual(shop.total(5, 2), 10)\r\n\r\n\r\nif __name__ == '__main__':\r\n\tunittest.main()"
    )
    box.write({"shop.py": SHOP, "test_shop.py": tests.encode()})
    declare(box, {"cap": EDITS["cap"] + '\nrunner = "unittest"'}, "test_shop.py::Totals::test_all").commit()
    box.check()
    box.git("apply", "reports/falsify.patch")
    assert b"(self):\r\n\t\tself.assertEqual(shop.total(5, 100), 495)\r\n" in (box.root / "test_shop.py").read_bytes()
