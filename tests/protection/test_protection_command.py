"""`falsify prove` on branches that change their tests."""

from support import require

CODE = """
def total(price, qty):
    if qty < 0:
        return 0
    if qty > 99:
        qty = 99
    return price * qty


def label(name):
    if not name:
        return "none"
    if name == "admin":
        return "staff"
    return name


def find(names):
    for name in names:
        return name
    return None
"""
TESTS = """
import pytest

from cart import find, label, total


def test_plain():
    assert total(5, 2) == 10


def test_bulk():
    assert total(1, 500) == 99


def test_label():
    assert label("a") == "a"
"""


def branch(box, files):
    box.write({".gitignore": "reports/\n", **files}).commit()
    box.git("checkout", "-qb", "work")


def prove(box):
    done = box.run("prove", "main", "--format", "json")
    return done, {test["id"].rpartition("::")[2]: test for test in done.json["tests"]}


def removed(done, ids):
    return " ".join(line for name in ids for line in done.rows[name]["diff"].splitlines() if line.startswith("- "))


def test_new_tests_are_shown_to_add_protection_to_repeat_others_or_to_check_nothing(box):
    branch(box, {"cart.py": CODE, "test_cart.py": TESTS})
    more = """
    assert label("") == "none"
    assert label("admin") == "staff"


def test_again():
    assert total(1, 200) == 99


def test_nothing_found():
    assert find([]) is None


def test_hollow():
    print(find(["a"]).upper())
"""
    box.write({"test_cart.py": (TESTS + more[1:]).encode()})
    done, tests = prove(box)
    gains = [name for name in tests["test_label"]["red_under"] if done.rows[name]["base"] == "survived"]
    assert done.status == 1
    assert tests.keys() == {"test_label", "test_again", "test_nothing_found", "test_hollow"}
    assert "not name" in removed(done, gains)
    assert '"admin"' in removed(done, gains)
    assert tests["test_again"]["adds"] == "nothing"
    assert tests["test_nothing_found"]["red_under"]
    assert [name for name, test in tests.items() if test["finding"]] == ["test_hollow"]


def test_a_loosened_or_deselected_test_loses_its_protection_and_a_renamed_one_does_not(box):
    negative = "\n\ndef test_negative():\n    assert total(5, -1) == 0\n"
    branch(box, {"cart.py": CODE, "test_cart.py": TESTS + negative, "pytest.ini": "[pytest]\n"})
    box.edit("test_cart.py", "== 99", "> 0")
    box.edit("test_cart.py", "test_label", "test_plain_label")
    box.write({"pytest.ini": '[pytest]\naddopts = -k "not negative"\n'})
    done, tests = prove(box)
    lost = {test: row["id"] for row in reversed(done.rows.values()) if row["finding"] for test in row["lost_with"]}
    assert done.status == 1
    assert tests.keys() == {"test_bulk"}
    assert lost.keys() == {"test_cart.py::test_bulk", "test_cart.py::test_negative"}
    assert "qty > 99" in removed(done, [lost["test_cart.py::test_bulk"]])
    assert done.rows[lost["test_cart.py::test_bulk"]]["base"] == "caught"


def test_a_test_and_its_spec_may_go_with_their_code_and_not_without_it(box):
    spec = (
        '[[mutant]]\nid = "cap"\nfile = "cart.py"\ndelete_guard = "qty > 99"\nfalsifier = "test_cart.py::test_bulk"\n'
    )
    branch(box, {"cart.py": CODE, "test_cart.py": TESTS, "mutants/cart.toml": spec})
    box.git("rm", "-q", "mutants/cart.toml")
    box.edit("test_cart.py", "def test_bulk():\n    assert total(1, 500) == 99\n", "")
    box.edit("test_cart.py", 'def test_label():\n    assert label("a") == "a"\n', "")
    box.edit("test_cart.py", "label, ", "")
    box.edit("cart.py", CODE[CODE.index("def label") : CODE.index("def find")], "")
    done, _ = prove(box)
    assert done.status == 1
    assert done.rows["cap"]["lost_with"] == ["test_cart.py::test_bulk"]
    assert {test for row in done.rows.values() for test in row["lost_with"]} == {"test_cart.py::test_bulk"}


def test_a_go_table_gains_one_row_and_loses_another(box):
    require("go")
    code = "package sign\n\nfunc Of(n int) int {\n\tif n < 0 { return -1 }\n\tif n == 0 { return 0 }\n\treturn 1\n}\n"
    test = """
        package sign

        import "testing"

        var rows = []struct{ n, want int }{
            {5, 1},
            {-5, -1},
        }

        func TestOf(t *testing.T) {
            for _, row := range rows {
                if got := Of(row.n); got != row.want {
                    t.Errorf("Of(%d) = %d", row.n, got)
                }
            }
        }
        """
    branch(box, {"go.mod": "module example.invalid/sign\n\ngo 1.19\n", "sign.go": code, "sign_test.go": test})
    box.edit("sign_test.go", "{-5, -1}", "{0, 0}")
    done, tests = prove(box)
    diffs = {(row["origin"], row["base"]): row["diff"] for row in reversed(done.rows.values())}
    assert done.status == 1
    assert tests["TestOf"]["adds"] == "protection"
    assert "-\tif n == 0" in diffs["search", "survived"]
    assert "-\tif n < 0" in diffs["lost", "caught"]


def test_a_dropped_test_is_searched_to_the_last_break_and_a_grown_one_says_what_was_left_out(box):
    steps = "".join(f"    value += {number}\n" for number in range(2, 60))
    code = f'def walk(value):\n{steps}    return value, "{{}} steps".format(value)\n'
    tests = """
        from path import walk

        def test_value():
            assert walk(0)[0] == 1769

        def test_text():
            assert walk(0)[1] == "1769 steps"
        """
    branch(box, {"path.py": code, "test_path.py": tests})
    box.edit("test_path.py", "assert walk(0)[0] == 1769", "value, _ = walk(0)\n    assert value == 1769")
    done, _ = prove(box)
    assert done.status == 0
    assert done.json["tried_for_losses"] == 20
    assert any("20 breaks of" in note for note in done.json["notes"])
    box.git("checkout", "test_path.py")
    box.edit("test_path.py", 'def test_text():\n    assert walk(0)[1] == "1769 steps"\n', "")
    done, _ = prove(box)
    assert {test for row in done.rows.values() for test in row["lost_with"]} == {"test_path.py::test_text"}


def test_a_weakened_test_loses_what_it_caught_in_a_class_that_inherits_it(box):
    tests = """
        class TestLabel:
            name, wanted = "a", "a"

            def test_label(self):
                from cart import label

                assert label(self.name) == self.wanted
        """
    heir = 'import test_label\n\nclass TestAdmin(test_label.TestLabel):\n    name, wanted = "admin", "staff"\n'
    plain = 'from cart import label\n\ndef test_plain():\n    assert label("a") == "a"\n'
    branch(box, {"cart.py": CODE, "test_label.py": tests, "test_admin.py": heir, "test_plain.py": plain})
    box.edit("test_label.py", " == self.wanted", "")
    done, _ = prove(box)
    assert "test_admin.py::TestAdmin::test_label" in {test for row in done.rows.values() for test in row["lost_with"]}


def test_the_output_of_a_build_is_not_broken(box):
    tests = "import lib, made\n\ndef test_old():\n    assert lib.one() == 1\n"
    branch(box, {"lib.py": "def one():\n    return 1\n", "test_lib.py": tests})
    box.write({".git/info/exclude": "made.py\n", "made.py": "def two():\n    return 2\n"})
    box.write({"test_lib.py": f"{tests}\ndef test_new():\n    assert made.two() + lib.one() == 3\n"})
    done, _ = prove(box)
    assert {file["path"] for row in done.rows.values() for file in row["files"]} == {"lib.py"}
