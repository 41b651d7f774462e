import contextlib
import json
import os
import pty
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import pytest
from sample_receipts import proof, receipt, stale, survivor, varied

from falsify.report import text
from falsify.report.progress import Progress
from falsify.report.terminal import Screen

PRELUDE = """\
import sys
from sample_receipts import *
from falsify.report import save
from falsify.report import show
from falsify.report.progress import Progress
"""


def python(program, **env):
    here = Path(__file__).parent
    base = {"PYTHONPATH": f"{here}{os.pathsep}{here.parent}", "PYTHONUTF8": "1", "TERM": "xterm"}
    kept = {key: value for key, value in os.environ.items() if "COLOR" not in key and not key.startswith("TTY_")}
    return {"args": [sys.executable, "-c", PRELUDE + program], "env": kept | base | env}


def on_terminal(program, **env):
    ours, theirs = pty.openpty()
    seen = b""
    with subprocess.Popen(**python(program, **env), stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 65536):
                seen += chunk
    os.close(ours)
    assert process.returncode == 0, seen
    return seen.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("width", [60, 80, 120, 200])
def test_it_fits_and_says_what_to_do(width):
    said = text.render(varied(), width)
    assert max(map(len, said.splitlines())) <= width
    flat = " ".join(said.split())
    for fact in (survivor().cause, survivor().fix, ".falsify/logs/cap.log", "F401", "(reused)", "new code"):
        assert fact in flat
    assert said.index("survived") < said.index("proved")


def test_a_wide_screen_has_one_line_a_mutant():
    header, row, *_ = text.render(receipt(proof()), 200).splitlines()
    assert re.split("  +", header) == ["verdict", "mutant", "edit", "must go RED", "observed"]
    assert row[header.index("observed") :] == "1 failed, 7 passed: `assert -5 == 0`"


def test_what_is_copied_is_never_broken():
    long_id, line, span = "a long id " * 12 + "end", f'also_fails = ["{"test " * 30}"]', f"`{'falsify pin ' * 9}x`"
    said = text.render(receipt(stale(long_id, excerpt=line, fix=f"Run {span} now."), proof()), 80)
    assert f"\n{long_id}: stale" in said
    assert line in said
    assert span in said


def test_wide_characters_keep_the_columns_straight():
    out = Screen(80)
    out.table("ab", [[["語語"], ["x"]], [["e\u0301"], ["y"]]])
    assert out.plain() == "a     b\n語語  x\ne\u0301     y\n"


def test_a_table_crops_nothing():
    out = Screen(20)
    out.table("ab", [[["x" * 30], ["one two three"]]])
    assert (out.plain().count("x"), "three" in out.plain()) == (30, True)


def test_one_mutant_fits_on_two_screens_however_many_tests_fail():
    tests = [f"tests/test_cart.py::test_many[{number}]" for number in range(500)]
    row = proof(verdict="extra-failures", failed=tests, also_failed=tests, excerpt="\n".join(tests))
    said = text.render(receipt(row))
    assert said.count("\n") < 100
    assert "and 480 more" in said


def test_colour_only_adds_colour():
    program = "show(receipt(survivor('[bold]x[/] :smile: ' * 9)), 'text')"
    coloured, plain = on_terminal(program, COLUMNS="80"), on_terminal(program, COLUMNS="80", NO_COLOR="1")
    assert "\x1b[1;31msurvived" in coloured
    assert re.sub("\x1b\\[[0-9;]*m", "", coloured) == plain
    assert "[bold]x[/] :smile: " * 9 in plain


def test_a_pipe_gets_plain_text(tmp_path):
    program = f"""
from pathlib import Path
with Progress(1) as progress:
    progress.advance("guard", "proved")
save(varied(), Path({str(tmp_path)!r}))
show(varied(), "text")
assert not {{"jinja2", "markdown_it"}} & set(sys.modules)
"""
    done = subprocess.run(**python(program, COLUMNS="80"), capture_output=True, encoding="utf-8")
    assert done.stderr == "[1/1] guard: proved\n"
    assert done.stdout == text.render(varied(), 80)


def test_the_bar_shows_names_as_text():
    seen = on_terminal("with Progress(2) as bar:\n    bar.advance('[/x]\\x1b]0;', 'proved')", COLUMNS="80")
    assert "1/2" in seen
    assert "[/x]\\x1b]0;: proved" in seen


def test_progress_counts_each_result_once_across_threads(capsys):
    with Progress(200) as progress, ThreadPoolExecutor(8) as pool:
        list(pool.map(progress.advance, ["a\nb"] * 200, ["proved"] * 200))
    assert capsys.readouterr() == ("", "".join(f"[{n}/200] a\\nb: proved\n" for n in range(1, 201)))


def test_a_command_in_which_nothing_finishes_keeps_saying_so(shop):
    go_on = shop.folder / "go-on"
    shop.write({"conftest.py": f"import os, time\nwhile not os.path.exists({str(go_on)!r}):\n    time.sleep(0.05)\n"})
    program = """
from falsify import cli
from falsify.report import progress
progress.FIRST_SILENCE = progress.LONGEST_SILENCE = 0.05
sys.exit(cli.main(["check", "--format", "json"]))
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(**python(program, **shop.env), cwd=shop.root, **pipes) as process:
        waiting = list(islice((line for line in process.stderr if "0/1 done" in line), 3))
        go_on.touch()
        out, _ = process.communicate()
    assert [line.startswith("falsify: ") for line in waiting] == [True] * 3
    assert json.loads(out)["mutants"][0]["verdict"] == "proved"
