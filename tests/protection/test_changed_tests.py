"""Which tests count as changed, from two versions of the test code and the ids that each side reports."""

from textwrap import dedent

from falsify.changes.files import File
from falsify.commands.prove.protection.alterations import Alterations
from falsify.commands.prove.protection.index import TestIndex, has_check
from falsify.model.run import Result, Run
from falsify.runners import registry


def compare(before, edits, ids, ids_now=None, runner="pytest", sources=(), skipped=()):
    """`edits` has an (old, new) pair for each changed file. Returns the listed tests, the risks, and the object."""
    old = {path: dedent(text).encode() for path, text in before.items()}
    new = old | {path: old[path].replace(*map(str.encode, edit)) for path, edit in edits.items()}
    assert all(new[path] != old[path] for path in edits)
    reader, paths = registry.framework(runner).ids, old.keys() - set(sources)
    base, now = (
        Run(results={test: Result("skipped" if test in left else "passed") for test in tests}, ids=reader)
        for tests, left in ((ids, ()), (ids_now or ids, skipped))
    )
    files = [File(path, old[path], new[path]) for path in edits]
    changed = Alterations(files, TestIndex(old.get, paths, reader), TestIndex(new.get, paths, reader), now)
    needs_base = changed.needs_base()
    changed.compare(base if needs_base else None)
    risks = {test.rpartition("::")[2]: effect.risk.name for test, effect in changed.at_risk.items()}
    return [test.rpartition("::")[2] for test in changed.listed], risks, needs_base


PYTHON = {
    "tests/conftest.py": """
        @pytest.fixture
        def price():
            return 5
        """,
    "tests/test_cart.py": """
        from cart import total

        def check(qty, wanted):
            assert total(1, qty) == wanted

        def test_plain(price):
            cart = total(price, 2)
            assert cart == 10

        def test_bulk():
            check(500, 99)

        @pytest.mark.parametrize("qty,wanted", [
            (1, 1),
            (2, 2),
        ])
        def test_table(qty, wanted):
            assert total(1, qty) == wanted
        """,
}
CART = "tests/test_cart.py"
IDS = [f"{CART}::{name}" for name in ("test_plain", "test_bulk", "test_table[1-1]", "test_table[2-2]")]


def python(old, new, ids_now=None, path=CART, **more):
    return compare(PYTHON, {path: (old, new)}, IDS, ids_now, **more)


def test_a_new_or_longer_test_needs_no_run_of_the_base():
    added = python("def test_bulk", "def test_new():\n    check(1, 1)\n\ndef test_bulk", [*IDS, f"{CART}::test_new"])
    assert added == (["test_new"], {}, False)
    assert python("cart == 10", "cart == 10\n    assert cart") == (["test_plain"], {}, False)


def test_what_may_be_lost_depends_on_how_a_test_was_altered():
    assert python("== 10", "> 0")[:2] == (["test_plain"], {"test_plain": "ANY"})
    assert python("== 10", "== 10 or True")[1] == {"test_plain": "ANY"}
    assert python("    assert cart", "    return\n    assert cart")[1] == {"test_plain": "UNREACHED"}
    assert python("    assert cart", "    cart = 10\n    assert cart")[1] == {"test_plain": "ANY"}
    assert python("== 10", "> 0\n    assert cart < 11")[1] == {"test_plain": "SOME"}


def test_a_helper_or_a_fixture_alters_the_tests_that_use_it():
    assert python("qty) == wanted\n\ndef", "qty)\n\ndef")[:2] == (["test_bulk"], {"test_bulk": "ANY"})
    assert python("return 5", "return 6", path="tests/conftest.py")[0] == ["test_plain"]
    assert len(python("fixture\ndef price", "fixture(autouse=True)\ndef price", path="tests/conftest.py")[1]) == 4


def test_only_the_new_cases_of_a_table_count():
    assert python("(2, 2),", "(2, 2),\n    (3, 3),", [*IDS, f"{CART}::test_table[3-3]"])[:2] == (
        ["test_table[3-3]"],
        {},
    )
    assert python('"qty,wanted"', '("qty", "wanted")')[0] == []
    assert python("    (2, 2),\n", "", IDS[:3])[1]["test_table[2-2]"] == "ANY"


def test_a_renamed_test_is_not_new_and_one_that_no_longer_runs_is_at_risk():
    others = [IDS[0], *IDS[2:]]
    assert python("test_bulk", "test_many", [*others, f"{CART}::test_many"])[:2] == ([], {"test_bulk": "UNREACHED"})
    assert python("test_bulk", "bulk", others)[1]["test_bulk"] == "ANY"
    skipping = python("def test_bulk", "@pytest.mark.skip\ndef test_bulk", skipped=IDS[1:2])
    assert skipping[1] == {"test_bulk": "ANY"}


def test_a_method_alters_the_classes_that_inherit_it():
    files = {
        "tests/__init__.py": "class Mixin:\n    def test_size(self):\n        assert self.size == 1\n",
        "tests/test_a.py": """
            class TestA(Mixin):
                def setUp(self):
                    self.size = 1
                def test_own(self):
                    assert self.size
            class TestB:
                def test_other(self):
                    assert 1
            """,
    }
    ids = [f"tests/test_a.py::{name}" for name in ("TestA::test_size", "TestA::test_own", "TestB::test_other")]
    assert compare(files, {"tests/__init__.py": ("== 1", "> 0")}, ids)[0] == ["test_size"]
    assert compare(files, {"tests/test_a.py": ("size = 1", "size = 2")}, ids)[0] == ["test_size", "test_own"]


def test_a_changed_example_alters_a_doctest_and_changed_prose_does_not():
    files = {"cart.py": 'def total(n):\n    """Doubles.\n\n    >>> total(2)\n    4\n    """\n    return 2 * n\n'}
    ids = ["cart.py::cart.total"]
    assert compare(files, {"cart.py": ("(2)\n    4", "(0)\n    0")}, ids, sources=files)[0] == ["cart.total"]
    assert compare(files, {"cart.py": ("Doubles", "Twice")}, ids, sources=files) == ([], {}, False)


def test_a_row_of_a_go_table_alters_its_test():
    files = {
        "sign_test.go": """
            package sign
            var rows = []row{
            \t{5, 1},
            }
            func TestOf(t *testing.T) { each(t, rows) }
            func TestOther(t *testing.T) { t.Log(1) }
            func BenchmarkOf(b *testing.B) { Of(7) }
            """
    }
    ids = [".::TestOf", ".::TestOther"]
    assert compare(files, {"sign_test.go": ("1},", "1},\n\t{0, 0},")}, ids, runner="go") == (["TestOf"], {}, False)
    assert compare(files, {"sign_test.go": ("{5, 1}", "{6, 1}")}, ids, runner="go")[1] == {"TestOf": "ANY"}
    assert compare(files, {"sign_test.go": ("Of(7)", "Of(8)")}, ids, runner="go")[0] == []


def test_javascript_tests_are_found_in_any_form():
    files = {
        "a.test.js": """
            const { mean } = require("./mean");
            describe("mean", () => {
              beforeEach(() => { reset(1); });
              it("arrow", () => assert.equal(mean([1]), 1));
              it("made", gives([2], 2));
              it("mean", () => { assert(mean([3])); });
            });
            it("outside", () => { assert(mean([4])); });
            """
    }
    ids = [*(f"a.test.js::mean::{title}" for title in ("arrow", "made", "mean")), "a.test.js::outside"]

    def listed(old, new):
        return compare(files, {"a.test.js": (old, new)}, ids, runner="node")[0]

    assert listed("[1]", "[5]") == ["arrow"]
    assert listed("[2]", "[5]") == ["made"]
    assert listed("[3]", "[5]") == ["mean"]
    assert listed("reset(1)", "reset(2)") == ["arrow", "made", "mean"]
    assert listed("{ mean }", "{ mean, sum }") == []


def test_a_title_may_have_the_separator_of_ids_in_it():
    old, new = 'TEST_CASE("std::vector") { CHECK(1); }\n', 'TEST_CASE("empty std::vector") { CHECK(2); }\n'
    ids = ["std::vector"]
    found = compare({"t.cpp": old}, {"t.cpp": (old, old + new)}, ids, [*ids, "empty std::vector"], runner="cmake")
    assert found == (["vector"], {}, False)


def test_rust_tests_among_the_code_are_found():
    text = "/// ```\n/// assert!(one() > 0);\n/// ```\npub fn one() -> u8 { 1 }\n"
    files = {"src/lib.rs": text + "#[cfg(test)]\nmod tests {\n#[test]\nfn is_one() { assert_eq!(one(), 1); }\n}\n"}
    ids = ["tests::is_one", "src/lib.rs - one (line 1)"]

    def listed(old, new):
        return compare(files, {"src/lib.rs": (old, new)}, ids, runner="cargo", sources=files)[0]

    assert listed("one(), 1", "1, one()") == ["is_one"]
    assert listed("> 0", "== 1") == ids[1:]
    assert listed("{ 1 }", "{ 2 - 1 }") == []


def test_a_name_is_no_check():
    assert not has_check('it("should cap", () => { clamp(500); })')
    assert not has_check("def test_raises():\n    total(1)")
    assert has_check('func TestOne(t *testing.T) { if One() != 1 { t.Errorf("no") } }')


def test_a_rust_doc_test_does_not_change_with_a_helper_of_the_same_name():
    source = """
        /// ```
        /// let n: u8 = "1".parse().unwrap();
        /// ```
        pub fn one() -> u8 { 1 }
        #[cfg(test)]
        mod tests {
            fn parse() -> u8 { 1 }
            #[test]
            fn is_one() { assert_eq!(super::one(), parse()); }
        }
    """
    ids, edit = ["tests::is_one", "src/lib.rs - one (line 2)"], ("parse() -> u8 { 1 }", "parse() -> u8 { 2 - 1 }")
    listed, _, _ = compare({"src/lib.rs": source}, {"src/lib.rs": edit}, ids, runner="cargo", sources=["src/lib.rs"])
    assert listed == ["is_one"]
