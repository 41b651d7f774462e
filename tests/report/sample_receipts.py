"""Receipts built by hand, and a reader for what GitHub's Markdown parser makes of them."""

from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options
from msgspec.structs import replace
from support import CART, NEGATIVE, PLAIN

from falsify.model import Claim, Edit
from falsify.model.receipt import (
    AccountEntry,
    Base,
    Counts,
    Difference,
    FailureNote,
    Gate,
    MutatedFile,
    NewTest,
    Receipt,
    Row,
    Saved,
    Site,
    Unjudged,
)

FILE = "src/shop/cart.py"
COMMIT = "983b4aa5c1d2e3f405162738495a6b7c8d9e0f1a"
DIFF = f"""\
--- a/{FILE}
+++ b/{FILE}
@@ -1,4 +1,2 @@
 def total(price, qty):
-    if qty < 0:
-        return 0
     if qty > 99:
"""
DETAIL = """\
    def test_negative():
>       assert total(5, -1) == 0
E       assert -5 == 0
E        +  where -5 = total(5, -1)

tests/test_cart.py:5: AssertionError"""


def proof(id="guard", **changes):
    row = Row(
        id=id,
        verdict="proved",
        failed=[NEGATIVE],
        spec="mutants/cart.toml",
        edits=(Edit("delete_guard", ("qty < 0",), FILE),),
        claim=Claim(falsifiers=(NEGATIVE,)),
        suite=("tests/test_cart.py",),
        sites=(Site(FILE, 2, 5, 3, 17, ""),),
        files=(MutatedFile(FILE, "a" * 64, "b" * 64, (FILE,)),),
        diff=DIFF,
        baseline=Counts(passed=8),
        counts=Counts(passed=7, failed=1),
        failures=[FailureNote(NEGATIVE, "call", "assert -5 == 0", DETAIL)],
        route="fork",
        runs=2,
        seconds=0.25,
        log=f".falsify/logs/{id}.log",
    )
    return replace(row, **changes)


def survivor(id="cap", **changes):
    row = proof(
        id,
        verdict="survived",
        survival="never-true",
        failed=[],
        failures=[],
        counts=Counts(passed=8),
        edits=(Edit("delete_guard", ("qty > 99",), FILE),),
        sites=(Site(FILE, 4, 5, 5, 17, ""),),
        claim=Claim(falsifiers=(PLAIN,)),
        diff="",
        cause="Nothing failed, because `qty > 99` was never true in any test of the suite.",
        fix="Write a test in which `qty > 99` is true, and assert on what the guard then does.",
    )
    return replace(row, **changes)


def stale(id="moved", **changes):
    row = Row(
        id=id,
        verdict="stale",
        spec="mutants/cart.toml",
        edits=(Edit("replace", ("price * count", "price + count"), FILE),),
        claim=Claim(falsifiers=(PLAIN,)),
        cause=f"`price * count` matches nothing in `{FILE}`.",
        excerpt="6 |     return price * qty",
        fix="Change the snippet to match the code as it is now.",
    )
    return replace(row, **changes)


def control(id="control"):
    return proof(id, claim=Claim("green"), failed=[], failures=[], counts=Counts(passed=8))


def hang(id="spin"):
    return proof(id, claim=Claim("hang", (NEGATIVE,)), failed=[], failures=[], counts=Counts(passed=1))


def receipt(*rows, **changes):
    made = Receipt(
        commit=COMMIT,
        mutants=list(rows),
        command=["falsify", "check"],
        versions={"falsify": "0.1.0", "python": "3.11.7", "pytest": "9.2.0"},
        created="2026-01-02T03:04:05Z",
        seconds=1.5,
        tree="c" * 64,
        sources={FILE: CART},
    )
    return replace(made, **changes)


def varied():
    """One of nearly everything."""
    reroute = {"edits": (Edit("reroute", ("price", "qty"), FILE),), "sites": (Site(FILE, 6, 12, 6, 17, "qty"),)}
    return receipt(
        proof(base="survived", why="A negative quantity must not become a refund."),
        survivor(base="survived"),
        proof("reroute", base="caught", cached=True, also_failed=[PLAIN], failed=[NEGATIVE, PLAIN], **reroute),
        stale(base="new-code"),
        replace(control(), base="unknown", base_cause="The suite is red on `main`."),
        replace(hang(), base="new-code"),
        dirty=True,
        base=Base("main", "1" * 40),
        gates=[Gate("suite", "pytest -q", 0, 2.0), Gate("lint", "ruff check .", 1, 0.1, "cart.py:1:1: F401 unused\n")],
        command=["falsify", "check", "--base", "main", "--gates"],
    )


def filled_with(text, kind="check"):
    """A receipt with `text` wherever a user's text can be."""
    shared = {
        "spec": text,
        "why": text,
        "edits": (Edit("text", (text, text), text), Edit("stub", (text,), text, text)),
        "sites": (Site(text, 1, 1, 1, 2, text),),
        "claim": Claim(falsifiers=(text,)),
        "diff": text,
        "failed": [text, text + "2", text + "3"],
        "also_failed": [text + "2"],
        "failures": [FailureNote(text, "call", text, text)],
        "base": "unknown",
        "base_cause": text,
        "suite": (text,),
        "suite_key": text,
        "runner": text,
        "variables": [text],
        "cases_new": [text],
    }
    more = {"protection": text, "notes": [text], "unjudged": [Unjudged(text, text)], "suites": {text: [text]}}
    if kind != "check":
        shared |= {"spec": "", "label": text, "command": text, "accept_command": text}
        more |= {"kind": kind, "already_red": [text], "saved": [Saved(text, 1, "written", text, text)]}
    if kind == "prove":
        tests = [NewTest(id=text, base="red", base_cause=text, red_under=[text]), NewTest(id=text + "2", base="green")]
        tests.append(NewTest(id=text + "3", base="green", finding=False, note=text))
        statuses = ("pinned", "unpinned", "no-difference", "noted", "accepted", "not-judged")
        account = [AccountEntry(file=text, status=one, lines=(1, 1), reason=text, scope=text) for one in statuses]
        more |= {"tests": tests, "change": CHANGE + text, "account": account, "patch": text}
        shared |= {
            "difference": Difference(text, text, text, text, text, (text,), (text,)),
            "lost_with": [text],
            "note": text,
        }
    return receipt(
        proof(text, **shared),
        survivor(text + "!", verdict="wrong-test", cause=text, fix=text, excerpt=text, **shared),
        gates=[Gate(text, text, 1, output=text)],
        base=Base(text, text),
        command=["falsify", "check", text],
        versions={text: text},
        prefix=text,
        sources={text: text},
        complete=False,
        pending=[text + "?"],
        **more,
    )


def to_html(markdown):
    """Raw HTML is let through, as GitHub does, so that a failure to escape shows."""
    return cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES)


class Page(HTMLParser):
    """`shape` is the tags other than code, `prose` the text outside code, and `rows` the tables' cells."""

    def __init__(self, markdown):
        super().__init__()
        self.shape, self.prose, self.text, self.rows = [], "", "", []
        self._in_code = self._in_cell = False
        self.feed(to_html(markdown))
        self.close()

    def handle_starttag(self, tag, attrs):
        if tag == "code":
            self._in_code = True
            self.prose += " "
            return
        self.shape.append(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        if tag == "code":
            self._in_code = False
            return
        self.shape.append(f"/{tag}")
        self._in_cell &= tag not in ("td", "th")

    def handle_comment(self, data):
        self.shape.append("comment")

    def handle_data(self, data):
        self.text += data
        if not self._in_code:
            self.prose += data
        if self._in_cell:
            self.rows[-1][-1] += data


CHANGE = f"""\
diff --git a/{FILE} b/{FILE}
--- a/{FILE}
+++ b/{FILE}
@@ -1,3 +1,6 @@
 def total(price, qty):
-    qty = abs(qty)
+    if qty < 0:
+        return 0
+    if qty > 99:
+        qty = 99
     return price * qty
"""
IDLE = "tests/test_cart.py::test_idle"
ACCEPT = f"falsify add {FILE}:4 --accept REASON"


def generated(row, **changes):
    """The row as `prove` or `discover` would have made it."""
    claim = Claim(falsifiers=tuple(row.failed))
    commands = {"command": f"falsify add {FILE}:{row.sites[0].line}", "accept_command": "" if row.failed else ACCEPT}
    return replace(row, **{"spec": "", "claim": claim, "suite_key": "all", **commands, **changes})


def at(line, old, new):
    return {"edits": (Edit("replace", (old, new), FILE),), "sites": (Site(FILE, line, 5, line, 9, new),)}


def proven(*rows, **changes):
    """A receipt of `prove` as it was before the account: by default, with one finding and one proof of each kind."""
    gap = DIFF.replace("< 0", "> 99").replace("return 0", "qty = 99")
    rows = rows or (generated(proof()), generated(survivor(diff=gap)))
    tests = [
        NewTest(id=NEGATIVE, base="red", base_cause="`assert 5 == 0`", red_under=["guard"], tried=2),
        NewTest(id=IDLE, base="green", tried=14),
    ]
    fields = {"kind": "prove", "tests": tests, "change": CHANGE, "base": Base("main", "1" * 40)}
    fields |= {"suites": {"all": [NEGATIVE, PLAIN, IDLE]}, "command": ["falsify", "prove", "main"]}
    return receipt(*rows, **fields | changes)


TESTS_CHANGE = """\
diff --git a/tests/test_cart.py b/tests/test_cart.py
--- a/tests/test_cart.py
+++ b/tests/test_cart.py
@@ -9,0 +10,2 @@
+def test_idle_too(): ...
+def test_idle(): ...
"""
PATCH = "--- /dev/null\n+++ b/tests/test_more.py\n@@ -0,0 +1 @@\n+def test_total(): assert total(5, 100) == 495\n"


def unnoticed(id="cap", **changes):
    """A finding of `prove`, with an input that shows it."""
    fields = {
        "origin": "change",
        "finding": True,
        "cause": "The guard `qty > 99` can be deleted.",
        "diff": DIFF.replace("< 0", "> 99").replace("return 0", "qty = 99"),
        "difference": Difference("total(5, 100)", "495", "500", "assert total(5, 100) == 495", "test_total"),
    }
    return generated(survivor(id), **fields | changes)


def place(status, lines=None, *rows, file=FILE, **more):
    return AccountEntry(file=file, status=status, lines=lines, rows=list(rows), **more)


def accounted(*rows, **changes):
    """A receipt of `prove`: by default, an ordinary pull request with two findings."""
    rows = rows or (generated(proof(), origin="change", finding=False, base="survived"), unnoticed())
    account = [
        place("pinned", (2, 3), "guard", scope="total"),
        place("unpinned", (4, 5), "cap", scope="total"),
        place("noted", reason="It removes code that nothing calls."),
        place("test", (10, 11), file="tests/test_cart.py"),
        place("not-judged", file="setup.cfg", reason="It is configuration."),
    ]
    return proven(*rows, **{"account": account, "patch": PATCH, "change": CHANGE + TESTS_CHANGE} | changes)


def discovered(*rows, **changes):
    """A receipt of `discover`: by default, with one of nearly everything."""
    rows = rows or (
        generated(proof()),
        generated(survivor("edge", survival=None, **at(4, "qty > 99", "qty >= 99"))),
        generated(survivor(diff=DIFF)),
        generated(survivor("sum", survival="unnoticed", **at(6, "price * qty", "price / qty"))),
        generated(survivor("spin", verdict="timeout", cause="It overran.", fix="", **at(2, "0", "1"))),
        generated(survivor("same", **at(2, "<", "<=")), accepted=True, why="Zero costs nothing either way."),
        *(generated(survivor(f"dead-{n}", **at(10 + n, "a", "b")), dead_function="Cart.unused") for n in range(3)),
    )
    fields = {"kind": "discover", "suites": {"all": [NEGATIVE, PLAIN, IDLE]}, "command": ["falsify", "discover"]}
    return receipt(*rows, **fields | changes)
