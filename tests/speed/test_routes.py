"""The warm route is taken only where it is sound."""

import iniconfig
import pytest
from support import CAP, GUARD, NEGATIVE

SOURCE = """
    import functools, inspect, types

    RATE = 20

    def plain(n):
        if n < 0:
            return 0
        return n

    def at_import(n):
        if n > 3:
            return 3
        return n

    def scaler(k):
        def scale(n):
            if n < -1:
                return 0
            return n * k
        return scale

    def copied(n):
        if n < -2:
            return 0
        return n

    def waiting(n):
        if n < -3:
            n = 0
        yield n

    def default(n=4):
        return n

    def documented():
        "Old words."

    def last():
        return inspect.currentframe().f_lineno

    TABLE = [at_import(n) for n in range(6)]
    double = scaler(2)
    clone = types.FunctionType(copied.__code__.replace(co_name="clone"), globals())
    pending = waiting(-9)
"""
TESTS = """
    import linecache
    from shop import cart

    def test_plain(): assert cart.plain(-9) == 0
    def test_table(): assert cart.TABLE[5] == 3
    def test_closure(): assert cart.double(-9) == 0
    def test_copy(): assert cart.clone(-9) == 0
    def test_generator(): assert next(cart.pending) == 0
    def test_default(): assert cart.default() == 4
    def test_constant(): assert cart.RATE == 20
    def test_doc(): assert cart.documented.__doc__ == "Old words."
    def test_lines(): assert "currentframe" in linecache.getline(cart.__file__, cart.last())
"""
MUTANTS = {
    "plain": ('delete_guard = "n < 0"', "swap"),
    "closure": ('delete_guard = "n < -1"', "swap"),
    "table": ('delete_guard = "n > 3"', "fork"),
    "copy": ('delete_guard = "n < -2"', "fork"),
    "generator": ('delete_guard = "n < -3"', "fork"),
    "default": ('replace = { from = "4", to = "5" }', "fork"),
    "constant": ('replace = { from = "20", to = "10" }', "fork"),
    "doc": ('text = { from = "Old words", to = "New words" }', "fork"),
}


@pytest.fixture
def varied(shop):
    shop.write({"src/shop/cart.py": SOURCE, "tests/test_cart.py": TESTS})
    return shop.spec(
        *(f'id = "{n}"\n{edit}\nfalsifier = "tests/test_cart.py::test_{n}"' for n, (edit, _) in MUTANTS.items())
    )


def test_each_mutant_takes_the_cheapest_sound_route(varied):
    rows = varied.check("--jobs", 1).rows
    assert {name: (row["verdict"], row["route"]) for name, row in rows.items()} == {
        name: ("proved", route) for name, (_, route) in MUTANTS.items()
    }


def test_isolation_fresh_forces_a_new_interpreter(shop):
    row = shop.check("--isolation", "fresh").rows["guard"]
    assert (row["verdict"], row["route"]) == ("proved", "fresh")


@pytest.mark.parametrize(
    ("at_import", "in_test"),
    [
        ("threading.Thread(target=time.sleep, args=(99,), daemon=True).start()", "threading.active_count() == 2"),
        ("log = open('pytest.ini')", "log.read()"),
        ("open('made', 'w').close()", "os.path.exists('made')"),
        ("child = subprocess.Popen(['sleep', '99'])", "child.poll() is None"),
        ("shared = mmap.mmap(-1, 1)", "shared.read_byte() == 0 and not shared.__setitem__(0, 1)"),
        ("pid = os.getpid()", "pid == os.getpid()"),
    ],
    ids=["thread", "open-file", "written-file", "child", "shared-memory", "red-when-warm"],
)
def test_state_that_a_fork_would_lose_or_share(shop, at_import, in_test):
    head = f"import mmap, os, subprocess, threading, time\n{at_import}\n"
    shop.write({"tests/test_cart.py": f"{head}{shop.read('tests/test_cart.py')}    assert {in_test}\n"})
    rows = shop.spec(GUARD, CAP).check("--jobs", 1).rows
    assert [(row["verdict"], row["route"]) for row in rows.values()] == [("proved", "fork"), ("survived", "fork")]


def test_source_that_was_read_at_import_is_not_swapped(shop):
    read = "import inspect\nSOURCE = inspect.getsource(total)\n\ndef test_source():\n    assert 'qty < 0' in SOURCE\n"
    shop.write({"tests/test_cart.py": shop.read("tests/test_cart.py") + read})
    assert shop.check().verdicts == {"guard": "extra-failures"}


def test_data_that_was_read_at_import(shop):
    shop.edit("src/shop/cart.py", "def total(price, qty):", "FLOOR = int(open('floor').read())\ndef total(price, qty):")
    shop.edit("src/shop/cart.py", "return 0", "return FLOOR")
    edit = 'file = "floor"\ntext = { from = "0", to = "1" }'
    assert shop.write({"floor": "0"}).spec(GUARD.replace('delete_guard = "qty < 0"', edit)).check().status == 0


def test_a_seed_set_at_import_survives_the_fork(shop):
    seeded = (
        "import random\nrandom.seed(7)\n\ndef test_seed():\n    assert random.random() == random.Random(7).random()\n"
    )
    shop.write({"tests/test_cart.py": shop.read("tests/test_cart.py") + seeded})
    assert shop.check().rows["guard"]["route"] == "swap"


def test_a_project_that_pytest_itself_imports(shop):
    shop.edit("tests/test_cart.py", "shop.cart", "iniconfig.cart")
    copy = f"import iniconfig.cart\n__path__.append({iniconfig.__path__[0]!r})\n"
    copy += f"exec(open({iniconfig.__file__!r}).read())\n"
    shop.write({"iniconfig/__init__.py": copy, "iniconfig/cart.py": shop.read("src/shop/cart.py")})
    row = shop.spec(GUARD, top='file = "iniconfig/cart.py"').check().rows["guard"]
    assert (row["verdict"], row["route"]) == ("proved", "fresh")


def test_a_project_that_freezes_the_collector(shop):
    row = shop.write({"tests/conftest.py": "import gc, shop.cart\ngc.freeze()\n"}).check().rows["guard"]
    assert (row["verdict"], row["route"]) == ("proved", "swap")


def test_a_confirming_run_makes_no_cases_of_other_tests_and_pytests_modules_look_as_usual(shop):
    tests = """
        import _pytest.tmpdir, pytest
        from shop.cart import total

        def test_negative(tmp_path):
            assert "TempPathFactory" in dir(_pytest.tmpdir)
            assert total(5, -1) == 0

        @pytest.mark.parametrize("qty", [1, 2], ids=lambda qty: print("making a case"))
        def test_plain(qty):
            pass
    """
    shop.write({"tests/test_cart.py": tests})
    shop.spec(f'id = "guard"\ndelete_guard = "qty < 0"\nsuite = ["tests", "-s"]\nfalsifier = "{NEGATIVE}"')
    assert shop.check("--isolation", "fresh").verdicts == shop.check("--no-cache").verdicts == {"guard": "proved"}
    assert "making a case" not in shop.read(".falsify/logs/guard.log").partition("the falsifiers again")[2]


def with_plugin(shop, code):
    """A pytest plugin outside the project, and two mutants that each need cold runs of their own."""
    (shop.site / "outside_plugin.py").write_text(code)
    shop.write({"src/shop/cart.py": "LOW, HIGH = 0, 9\n"})
    tests = "from shop import cart\ndef test_low(): assert cart.LOW == 0\ndef test_high(): assert cart.HIGH == 9\n"
    shop.write({"tests/test_cart.py": tests})
    mutants = (
        f'id = "{name}"\nreplace = {{ from = "{value}", to = "5" }}\nfalsifier = "tests/test_cart.py::test_{name}"'
        for name, value in (("low", 0), ("high", 9))
    )
    return shop.spec(*mutants, top='file = "src/shop/cart.py"\nsuite = ["-p", "outside_plugin", "tests"]')


def test_cold_runs_share_the_import_of_pytests_plugins(shop):
    done = with_plugin(shop, "print('importing the plugin')\n").check("--jobs", 1)
    assert done.verdicts == {"low": "proved", "high": "proved"}
    assert "importing the plugin" not in shop.read(".falsify/logs/high.log")


def test_cold_runs_do_not_share_a_file_that_a_plugin_has_open(shop):
    plugin = "def pytest_configure(config):\n    config.log = open(__file__, 'rb', buffering=0)\n"
    plugin += "def pytest_runtestloop(session):\n    assert session.config.log.read()\n"
    assert with_plugin(shop, plugin).check("--jobs", 1).verdicts == {"low": "proved", "high": "proved"}


def test_what_a_killed_run_printed_is_not_in_the_next_runs_log(shop):
    noisy = "print('left' + 'over', flush=True) or __import__('os')._exit(1)"
    shop.spec(f'id = "dies"\nreplace = {{ from = "qty > 99", to = "{noisy}" }}\nfalsifier = "{NEGATIVE}"', GUARD)
    assert shop.check("--jobs", 1).verdicts == {"dies": "crashed", "guard": "proved"}
    assert "leftover" not in shop.read(".falsify/logs/guard.log")


def test_hypothesis_may_read_the_source_for_its_literals(shop):
    test = "from hypothesis import given, strategies\n@given(strategies.integers(0, 9))\ndef test_any(n): total(1, n)\n"
    shop.write({"tests/test_cart.py": shop.read("tests/test_cart.py") + test})
    row = shop.spec(f'{GUARD}\nsuite = ["-p", "_hypothesis_pytestplugin", "tests"]').check().rows["guard"]
    assert (row["verdict"], row["route"]) == ("proved", "swap")
