"""What a warm process, a fixed seed or a changing id does to a test is not put down to the mutant."""

from support import CAP, GUARD, PLAIN

POOL = """
    import os

    PID = os.getpid()

    def total(price, qty):
        if os.getpid() != PID:
            return price * qty  # after a fork
        return price * qty
"""


def test_a_failure_that_only_a_fork_shows_is_no_proof(shop):
    tests = "from shop.cart import total\ndef test_plain():\n    assert total(5, 2) == 10\n"
    edit = f'id = "m"\ntext = {{ from = "* qty  #", to = "+ qty  #" }}\nfalsifier = "{PLAIN}"'
    row = shop.write({"src/shop/cart.py": POOL, "tests/test_cart.py": tests}).spec(edit).check().rows["m"]
    assert (row["verdict"], row["route"]) == ("survived", "fork")


def test_a_time_from_an_old_collection_is_no_catch_here_or_on_the_base(shop):
    tests = """
        import time
        import shop.cart
        EXPIRY = time.monotonic() + 2

        def test_plain():
            assert time.monotonic() < EXPIRY

        def test_slow():
            time.sleep(2)
    """
    shop.write({"tests/test_cart.py": tests}).spec(CAP).commit()
    row = shop.check("--base", "HEAD").rows["cap"]
    assert (row["verdict"], row["route"], row["base"]) == ("survived", "fork", "survived")


def test_repeats_get_other_seeds_unless_the_user_has_set_one(shop):
    note = "print(os.environ['PYTHONHASHSEED'], random.random(), file=open(os.environ['SEEN'], 'a'))"
    shop.edit("tests/test_cart.py", "def test_plain():", f"def test_plain():\n    import os, random; {note}")

    def seen(name, **env):
        assert shop.check("--repeat", 2, SEEN=str(shop.folder / name), **env).status == 0
        return [line.split() for line in (shop.folder / name).read_text().splitlines()]

    first_baseline, second_baseline, first, second = seen("free", PYTHONHASHSEED="")
    assert (first, second) == (first_baseline, second_baseline)
    assert first[0] != second[0] and first[1] != second[1]
    assert {hash_seed for hash_seed, _ in seen("set", PYTHONHASHSEED="7")} == {"7"}


def test_cases_whose_ids_come_from_the_clock_are_proved_and_listed(shop):
    tests = """
        import time, pytest
        from shop.cart import total

        @pytest.mark.parametrize("now", [time.time_ns()])
        def test_negative(now):
            assert total(5, -1) == 0

        def test_plain():
            pass
    """
    row = shop.write({"tests/test_cart.py": tests}).check("--isolation", "fresh").rows["guard"]
    assert (row["verdict"], row["runs"], len(row["cases_gone"]), len(row["cases_new"])) == ("proved", 3, 1, 1)


def test_a_falsifier_that_needs_another_modules_import_is_proved(shop):
    shop.write({"tests/test_a.py": "import shop\nshop.ready = True\ndef test_a(): pass\n"})
    shop.edit("tests/test_cart.py", "def test_negative():", "def test_negative():\n    assert __import__('shop').ready")
    assert shop.spec(f'{GUARD}\nsuite = ["tests"]').check().verdicts == {"guard": "proved"}


def test_a_survivor_names_the_outside_file_that_answered_for_it(shop):
    tests = """
        import os, pathlib
        from shop.cart import total

        def test_negative():
            cache = pathlib.Path(os.environ["CACHE"], "answer")
            if not cache.exists():
                cache.write_text(str(total(5, -1)))
            assert cache.read_text() == "0"
    """
    (shop.folder / "kernels").mkdir()
    row = shop.write({"tests/test_cart.py": tests}).check(CACHE=str(shop.folder / "kernels")).rows["guard"]
    assert (row["verdict"], row["excerpt"].endswith("/kernels/answer")) == ("survived", True)


def test_a_doctest_fails_with_what_it_got(shop):
    shop.edit("src/shop/cart.py", "    if qty < 0", '    """\n    >>> total(7, -111)\n    0\n    """\n    if qty < 0')
    claim = 'suite = ["--doctest-modules", "src"]\nfalsifier = "*::shop.cart.total"\nfails_with = "Got: -777"'
    assert shop.spec(f'id = "guard"\ndelete_guard = "qty < 0"\n{claim}').check().verdicts == {"guard": "proved"}


def test_debug_logs_each_run_and_its_purpose(shop):
    log = shop.check("--debug").err
    purposes = ["which must be green", "under the mutant", "in a cold process", "proved"]
    places = [log.index(purpose) for purpose in purposes]
    assert places == sorted(places)


def test_code_that_looks_for_a_debugger_sees_none(shop):
    shop.edit("src/shop/cart.py", "    if qty < 0", "    assert __import__('sys').gettrace() is None\n    if qty < 0")
    assert shop.check().verdicts == {"guard": "proved"}


def test_a_function_that_also_runs_at_import_is_confirmed_in_turn(shop):
    shop.write({"src/shop/cart.py": shop.read("src/shop/cart.py") + "\nSAMPLE = total(1, 1)\n"})
    done = shop.check("--debug")
    assert (done.rows["guard"]["verdict"], done.rows["guard"]["route"]) == ("proved", "fork")
    assert "with the mutant off, on and off" in done.err
    assert "the falsifiers again" not in done.err
