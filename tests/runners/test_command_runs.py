"""How a test command's run is judged, through the real command."""

import sys

import pytest
from support import require
from toolchains import mutant

ROWS = r"results = { passed = '^ok (\S+)', failed = '^FAIL (\S+)' }"
TABLE = """
    row() { if [ "$(sh sign.sh "$2")" = "$3" ]; then echo "ok $1"; else echo "FAIL $1"; fi; sleep 0.02; }
    row negative -1 minus
    row positive 1 plus
"""
SIGN = 'if [ "$1" -lt 0 ]; then echo minus; else echo plus; fi\n'
MINUS = mutant("minus", "echo minus", "echo plus", "negative")


def project(box, *mutants, test="['sh', 'table.sh']", results=ROWS, table=TABLE):
    box.write({"sign.sh": SIGN, "table.sh": table})
    return box.spec(*mutants, top=f"file = 'sign.sh'\n[runner]\ntest = {test}\n{results}")


def test_script_that_no_longer_parses_is_unviable(box):
    row = project(box, mutant("cut", "; fi", "", ["negative", "positive"])).check().rows["cut"]
    assert row["verdict"] == "unviable"
    assert "cannot parse `sign.sh`" in row["cause"]


def test_death_by_signal_is_no_proof(box):
    table = TABLE + '    [ "$(sh sign.sh -1)" = minus ] || kill -SEGV $$\n'
    row = project(box, MINUS, table=table).check().rows["minus"]
    assert row["verdict"] == "crashed"
    assert "Segmentation fault" in row["cause"]


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ("['no-such-runner']", "`no-such-runner` cannot be started (not found on PATH)"),
        ("['true']", "was reported in a line that matches"),
        ("['sh', '-c', 'echo ok negative; echo ok negative']", "have the id `negative`"),
    ],
)
def test_unusable_baseline_names_its_cause(box, test, cause):
    done = project(box, MINUS, test=test).check()
    assert (done.status, done.verdicts) == (3, {"minus": "baseline-red"})
    assert cause in done.rows["minus"]["cause"]


def test_old_results_file_is_never_read(box):
    xml = "<testsuite><testcase name='negative'>%s</testcase></testsuite>"
    table = f'[ "$(sh sign.sh -1)" = minus ] && echo "{xml % ""}" > out.xml\n'
    project(box, MINUS, results="results = { junit = 'out.xml' }", table=table).write({"out.xml": xml % "<failure/>"})
    row = box.check().rows["minus"]
    assert row["verdict"] == "crashed"
    assert "did not write `out.xml`" in row["cause"]


HANG = "expect = 'hang'\ntimeout = 1.5"


def test_hang_is_placed_by_the_order_of_results(box):
    project(
        box,
        mutant("first", "echo minus", "sleep 60", "negative", HANG),
        mutant("misnamed", "echo plus", "sleep 60", "negative", HANG),
    )
    done = box.check()
    assert done.verdicts == {"first": "proved", "misnamed": "timeout"}
    assert "in `positive`" in done.rows["misnamed"]["cause"]


def test_hang_behind_a_buffer_is_not_blamed_on_the_first_test(box):
    test = """['sh', '-c', 'echo "$(sh table.sh)"']"""
    project(box, mutant("second", "echo plus", "sleep 60", "negative", HANG), test=test)
    assert box.check().verdicts == {"second": "timeout"}


@pytest.mark.parametrize(
    ("test", "results"), [("['true']", "{ junit = 'out.xml' }"), ("['node', '--test']", "'tap'")], ids=["junit", "node"]
)
def test_hang_is_refused_where_no_test_can_be_named(box, test, results):
    project(box, mutant("hang", "echo plus", "sleep 60", "positive", HANG), test=test, results=f"results = {results}")
    done = box.run("check")
    assert done.status == 2
    assert "cannot tell which test hung" in " ".join(done.err.split())


def test_python_child_is_seen_to_load_the_mutant(box):
    check = "import cap\nprint('ok' if cap.LIMIT < 100 else 'FAIL', 'limit')\n"
    box.write({"cap.py": "LIMIT = 99\n", "unused.py": "LIMIT = 99\n", "check.py": check})
    mutants = (mutant(name, "99", "100", "limit", f"file = '{name}.py'") for name in ("cap", "unused"))
    box.spec(*mutants, top=f"[runner]\ntest = ['{sys.executable}', 'check.py']\n{ROWS}")
    assert box.check().verdicts == {"cap": "proved", "unused": "not-loaded"}


def test_cargo_hang_abort_and_shared_target_folder(box):
    require("cargo")
    library = """
        pub fn step() -> u32 { 1 }
        #[test] fn a_first() {}
        #[test] fn b_counts() { let mut n = 0; while n < 3 { n += step(); } }
    """
    box.write({"Cargo.toml": "[package]\nname = 'count'\nedition = '2021'\n", "src/lib.rs": library}).spec(
        mutant("spin", "{ 1 }", "{ 0 }", "b_counts", "expect = 'hang'"),
        mutant("abort", "{ 1 }", "{ std::process::abort() }", "b_counts"),
        top="file = 'src/lib.rs'\nrunner = 'cargo'\nsuite = ['--lib', '-q']\ntimeout = 3",
    )
    done = box.check("--jobs", "1", CARGO_TARGET_DIR=str(box.folder / "shared"))
    assert done.verdicts == {"spin": "proved", "abort": "crashed"}
    assert not (box.folder / "shared").exists()
