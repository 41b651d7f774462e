"""Pairing the defs of two versions."""

from falsify import languages
from falsify.changes.definitions import definitions, pair


def changes(before, after):
    old, new = (
        [each for path, text in files.items() for each in definitions(path, languages.outline(path, text.encode()))]
        for files in (before, after)
    )
    return {
        tuple(each and f"{each.path}:{each.dotted}" for each in (one.old, one.new)): one.change
        for one in pair(old, new)
    }


def test_each_def_is_paired_once_with_what_it_became():
    before = """
def stays(x): return x + 1
def edited(x): return x - 1
def moves(text): return text.strip()
def old_name(n): return n * old_name(n - 1) if n else 1
def parse_port(url): return int(url.rsplit(":", 1)[1])
def goes(): raise SystemExit
"""
    after = """
def stays(x):  # a comment
    return (x + 1)
def edited(y): print("all new")
def factorial(n): return n * factorial(n - 1) if n else 1
def port_of(url): return int(url.rsplit(":", 1)[1] or 80)
def comes(a, b): yield from zip(a, b)
"""
    assert changes({"a.py": before}, {"a.py": after, "b.py": "def moves(text): return text.strip()"}) == {
        ("a.py:stays", "a.py:stays"): "unchanged",
        ("a.py:edited", "a.py:edited"): "reworked",
        ("a.py:moves", "b.py:moves"): "moved",
        ("a.py:old_name", "a.py:factorial"): "renamed",
        ("a.py:parse_port", "a.py:port_of"): "reworked",
        ("a.py:goes", None): "removed",
        (None, "a.py:comes"): "added",
    }


def test_a_def_that_was_already_there_does_not_stand_in_for_one_that_went():
    both = "function a(x) { return x > 0 }\nfunction b(x) { return x > 0 }\n"
    assert changes({"m.js": both}, {"m.js": both.splitlines()[1]}) == {
        ("m.js:b", "m.js:b"): "unchanged",
        ("m.js:a", None): "removed",
    }


def test_methods_move_with_a_renamed_class():
    text = "class {}:\n    def size(self):\n        return len(self.items)\n"
    assert changes({"a.py": text.format("Cart")}, {"a.py": text.format("Basket")}) == {
        ("a.py:Cart", "a.py:Basket"): "renamed",
        ("a.py:Cart.size", "a.py:Basket.size"): "moved",
    }
