"""Outside the temp folders, a mutant may change only what its baseline does. Each test has a made-up home folder."""

import json
import os
import sys
import threading
from pathlib import Path

import pytest

from falsify.probe.outside import CREATE, LINK, MODE, MOVE, REFUSALS, REMOVE, UNMUTATED, WRITE, Ledger, read_records
from falsify.system import process
from falsify.system.process import OutsideRules, Restriction
from falsify.system.protection import LANDLOCK

NOTES = """
import os, shutil, subprocess
from pathlib import Path


def clear(folder=None):
    if folder is None:
        folder = Path.home() / ".notes"
    shutil.rmtree(folder)


def tidy(dry_run):
    if dry_run:
        return 0
    return subprocess.run('rm "$HOME/letter" 2>/dev/null', shell=True).returncode


def double(number):
    if os.environ.get("KEEP_HISTORY"):
        with open(Path.home() / ".history", "a") as history:
            history.write(".")
    if number < 0:
        return 0
    return 2 * number
"""
TESTS = """
import notes


def test_clear(tmp_path):
    notes.clear(tmp_path)


def test_tidy():
    assert notes.tidy(dry_run=True) == 0


def test_double():
    assert notes.double(-1) == 0
"""
EDITS = {
    "clear": 'replace = { from = "folder is None", to = "folder is not None" }',
    "tidy": 'delete_guard = "dry_run"',
    "double": 'delete_guard = "number < 0"',
}
# Each line would change the user's files, by a call or a path of its own.
DAMAGE = """
cd "$HOME"; echo x > letter; echo x >> letter; rm -rf .notes; mv .notes "$TMPDIR/taken"; chmod 600 letter; mkdir new
echo x > "$TMPDIR/x"; mv "$TMPDIR/x" letter; ln letter "$TMPDIR/hard"; echo x > "$TMPDIR/hard"; ln -s x link
ln -s "$HOME/letter" "$TMPDIR/soft"; echo x > "$TMPDIR/soft"; exec 7< letter; echo x > /dev/fd/7
touch -d 2001-01-01 letter
echo x > "$TMPDIR/../../../home/letter"; find . -delete; mv "$HOME/../home" "$HOME/../gone"
"""


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home/.notes").mkdir(parents=True)
    (tmp_path / "home/.notes/today").write_text("kept")
    (tmp_path / "home/letter").write_text("kept")
    return tmp_path / "home"


@pytest.fixture
def notes(shop, home):
    shop.env["HOME"] = str(home)
    return shop.write({"src/notes.py": NOTES, "tests/test_notes.py": TESTS})


def declare(notes, *names):
    mutants = (f'id = "{name}"\n{EDITS[name]}\nfalsifier = "tests/test_notes.py::test_{name}"' for name in names)
    return notes.spec(*mutants, top='file = "src/notes.py"')


def contents(folder):
    files = (path for path in folder.rglob("*") if path.name != ".history")
    return {path: path.is_file() and (path.read_text(), path.stat().st_mode, path.stat().st_mtime) for path in files}


def filtered(tmp_path, home):
    """A restriction with only the filter, and the folder of a worker under it."""
    (worker := tmp_path / "space/1").mkdir(parents=True)
    (worker / "tmp").mkdir()
    rules = OutsideRules(str(tmp_path / "space/outside"), [str(tmp_path), "/proc"], [str(home)], str(home))
    restriction = Restriction("", [], [], str(worker), rules)
    if sys.platform != "linux" or not process.works(restriction):
        pytest.skip("this kernel refuses a seccomp listener")
    return restriction, worker


def run_under(restriction, argv, env, folder):
    supervisor = process.Supervisor(argv, env, folder, restricted=[restriction])
    try:
        return supervisor.finish(process.Limits(240, 1 << 32, threading.Event()))
    finally:
        supervisor.close()


def test_a_mutant_keeps_to_what_the_baseline_wrote_and_a_refusal_is_no_catch(notes, home, tmp_path):
    filtered(tmp_path, home)
    before = contents(home)
    done = declare(notes, *EDITS).check(KEEP_HISTORY="1")
    assert contents(home) == before
    assert done.verdicts == {"clear": "crashed", "tidy": "crashed", "double": "proved"}
    assert "~/letter" in done.rows["tidy"]["cause"]
    assert len((home / ".history").read_text()) > 2
    assert not done.json.get("notes")


def test_a_linked_folder_is_held_to_the_baselines_writes_too(notes, home, tmp_path):
    filtered(tmp_path, home)
    notes.write({"falsify.toml": 'link = ["corpus"]', "corpus/a": "kept"})
    notes.edit("src/notes.py", 'Path.home() / ".notes"', 'Path("corpus").resolve()')
    assert declare(notes, "clear").check().verdicts == {"clear": "crashed"}


def test_without_the_kernel_pythons_own_writes_are_guarded_and_the_report_says_so_once(notes, home):
    before = contents(home)
    done = declare(notes, "clear", "double").check(KEEP_HISTORY="1", FALSIFY_PORTABLE="1")
    assert contents(home) == before
    assert done.verdicts == {"clear": "crashed", "double": "proved"}
    assert notes.read("reports/falsify.md").count("The kernel did not guard") == 1


def test_with_no_filter_landlock_guards_for_as_long_as_the_baseline_needs_no_more(notes, home, tmp_path):
    """A process can have only one listener, so a filter around falsify keeps it from having its own."""
    around, worker = filtered(tmp_path, home)
    if not process.works(Restriction(LANDLOCK, [str(worker)], [], str(worker))):
        pytest.skip("this kernel has no Landlock")
    (worker / UNMUTATED).touch()
    # Landlock cannot spare a folder within a temp folder, so here the machine has no other than TMPDIR.
    entry = "from falsify.scratch import outside; outside._TEMP_FOLDERS = ('/proc',)"
    entry += "; from falsify.__main__ import start; start()"
    argv = [sys.executable, "-c", entry, "-C", str(notes.root), "check"]
    before = contents(home)

    def check(**variables):
        run_under(around, argv, notes.env | variables, worker)
        receipt = json.loads(notes.read("reports/falsify.json"))
        return {row["id"]: row["verdict"] for row in receipt["mutants"]}, bool(receipt.get("notes"))

    declare(notes, "clear", "double").edit("src/notes.py", " 2>/dev/null'", "', check=True")
    assert check(KEEP_HISTORY="1") == ({"clear": "crashed", "double": "proved"}, True)
    declare(notes, "tidy")
    assert check() == ({"tidy": "crashed"}, False)
    assert contents(home) == before


def test_a_mutant_is_held_in_its_build_and_in_the_tests_of_what_was_built(box, home, tmp_path):
    filtered(tmp_path, home)
    spec = """
        [runner]
        build = ["sh", "build.sh"]
        test = ["sh", "built.sh"]
        results = "tap"
        [[mutant]]
        id = "in-test"
        file = "source.sh"
        text = { from = "true ||", to = "" }
        falsifier = "tidies"
        [[mutant]]
        id = "in-build"
        file = "build.sh"
        text = { from = "true ||", to = "" }
        falsifier = "tidies"
        """
    source = 'echo 1..1; true || rm "$HOME/letter" && echo "ok 1 - tidies" || echo "not ok 1 - tidies"'
    build = 'mkdir -p "$HOME/cache"; date > "$HOME/cache/$$"; cp source.sh built.sh; true || rm -r "$HOME/.notes"'
    done = box.write({"mutants/m.toml": spec, "source.sh": source, "build.sh": build}).check(HOME=str(home))
    assert done.verdicts == {"in-test": "crashed", "in-build": "crashed"}
    assert (home / "letter").exists()
    assert (home / ".notes/today").exists()
    assert len(list((home / "cache").iterdir())) > 2


def test_no_call_and_no_path_gets_past_the_filter(tmp_path, home):
    restriction, worker = filtered(tmp_path, home)
    before, env = contents(home), {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(worker / "tmp")}
    end = run_under(restriction, ["sh", "-c", f"{DAMAGE}echo alive > /dev/stdout"], env, worker)
    assert contents(home) == before
    assert end.output.endswith("alive\n")


def test_what_a_baseline_allows_a_mutant(tmp_path):
    ledger = Ledger(str(tmp_path / "ledger"), ["/tmp"], ["/tmp/project"], "/home/ada")

    def permits(kind, path, source=""):
        return ledger.permits(str(tmp_path), kind, os.path.join("/home/ada", path), source)

    (tmp_path / UNMUTATED).touch()
    for change in [(WRITE, "app/log"), (CREATE, ".first"), (CREATE, "made"), (WRITE, "cache/3f/entry")]:
        assert permits(*change)
    assert permits(REMOVE, "logs/1-debug.log")
    assert permits(MOVE, "settings")
    assert permits(CREATE, "settings.old", "/home/ada/settings")
    assert permits(CREATE, "settings")
    (tmp_path / UNMUTATED).unlink()
    for change in [(WRITE, "app/log"), (REMOVE, ".first"), (MOVE, "made"), (REMOVE, "made/a/b"), (CREATE, ".fir42")]:
        assert permits(*change), change
    assert permits(CREATE, "cache/a0/new")
    assert permits(REMOVE, "cache/a0/new")
    assert permits(REMOVE, "/tmp/a")
    refused = [(REMOVE, "app/log"), (WRITE, "app/data"), (CREATE, "app/new"), (MOVE, "app"), (LINK, "app/data")]
    refused += [(REMOVE, "letter"), (MODE, "letter"), (CREATE, ".profile"), (REMOVE, "settings/a")]
    refused += [(REMOVE, "settings.old/a"), (WRITE, "/tmp/project/a"), (MOVE, "/tmp"), (REMOVE, "logs/diary")]
    routine = [(REMOVE, "logs/2-debug.log"), (WRITE, "cache/a0/old")]
    for change in refused + routine:
        assert not permits(*change), change
    noted = [is_housekeeping for _, (_, is_housekeeping) in read_records(str(Path(tmp_path, REFUSALS)))]
    assert noted == [False] * len(refused) + [True] * len(routine)


def test_a_tagged_cache_is_open_to_mutants_once_a_baseline_has_written_to_it(tmp_path, home):
    ledger = Ledger(str(tmp_path / "ledger"), [], [str(home)], str(home))
    for name in ("target/CACHEDIR.TAG", "unused/CACHEDIR.TAG", "env/CACHEDIR.TAG", "env/pyvenv.cfg", "CACHEDIR.TAG"):
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).touch()
    (tmp_path / UNMUTATED).touch()
    assert ledger.permits(str(tmp_path), WRITE, f"{home}/target/debug/.cargo-lock")
    assert ledger.permits(str(tmp_path), WRITE, f"{home}/env/lock")
    (tmp_path / UNMUTATED).unlink()
    assert ledger.permits(str(tmp_path), REMOVE, f"{home}/target/debug/deps/old")
    assert not ledger.permits(str(tmp_path), REMOVE, f"{home}/unused/entry")
    assert not ledger.permits(str(tmp_path), REMOVE, f"{home}/env/library")
    assert not ledger.permits(str(tmp_path), REMOVE, f"{home}/letter")
