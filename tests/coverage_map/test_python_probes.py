"""Random Python programs do the same with probes in, and the probes agree with Python's own tracing."""

import ast
import random
import sys
from pathlib import Path

import pytest

from falsify.coverage.instrument import Instrumenter

EXPRESSIONS = (
    "{e} and {e}", "{e} or {e}", "not {e}", "({e} if {e} else {e})", "(lambda: {e})()", "({e},\n {e})[1]",
    "[v(0) for _ in 'ab' if ({e})]", "any(v(1) for _ in 'ab' if v(0) or v(1))", "f'{{v(1) and v(0)!r:>3}}'",
    "(z := v(1))", "[*({e},)][0]", "('é' and {e})",
)  # fmt: skip
SIMPLE = ("x = {e}", "note({e})", "assert {e}", "pass", "'text'", "note({e}); note({e})", "x: int = {e}", "return {e}")
COMPOUND = (
    "if {e}:§", "if({e}):§\nelif {e}:§\nelse:§", "while fuel() and ({e}):§\nelse:§", "for _ in v(0), v(1):§",
    "try:§\nexcept AssertionError:§\nfinally:§", "with manager({e}), manager(0):§",
    "def f(a=v(1)):§\nnote(f(), f.__doc__)",
    "@keep\ndef g():§\nnote(g(), g.__doc__)", "def unused():§", "class C:\n 'doc'\n y = v(1)\nnote(C.__doc__)",
    "match int(bool({e})):\n case 0 if {e}:§§\n case 1:§§",
)  # fmt: skip
PRELUDE = """
from contextlib import nullcontext as manager
class v:
    def __init__(self, truth): self.truth = truth
    def __bool__(self):
        note("asked", self.truth)
        return bool(self.truth)
    def __repr__(self): return f"v{self.truth}"
keep = lambda function: function
fuel = iter([1, 1, 0] * 999).__next__
"""


def filled(form, rng, depth):
    parts = form.replace("{{", "{").replace("}}", "}").split("{e}")
    return parts[0] + "".join(expression(rng, depth) + part for part in parts[1:])


def expression(rng, depth):
    return filled(rng.choice(EXPRESSIONS), rng, depth - 1) if rng.random() < depth / 3 else f"v({rng.randrange(2)})"


def block(rng, depth, indent):
    if rng.random() < 0.2:
        return " " + filled(rng.choice(SIMPLE), rng, 1)
    lines = []
    for _ in range(rng.randint(1, 3)):
        form = rng.choice(COMPOUND if depth and rng.random() < 0.6 else SIMPLE)
        code = f"\n{filled(form, rng, 2)}".replace("\n", f"\n{indent}")
        while "§" in code:
            mark = "§§" if code[code.index("§") :].startswith("§§") else "§"
            code = code.replace(mark, block(rng, depth - 1, indent + " " * len(mark)), 1)
        lines.append(code)
    return "".join(lines)


class Hits(dict):
    def __missing__(self, slot):
        self[slot] = None


def observe(data):
    """What a program notes, the lines that it runs, and the slots that it hits."""
    notes, lines, hits = [], set(), Hits()
    names = {"note": lambda *values: notes.append(repr(values)), "__falsify_hit__": hits}
    exec(PRELUDE, names)

    def trace(frame, event, argument):
        if event == "line" and frame.f_code.co_filename == "program.py":
            lines.add(frame.f_lineno)
        return trace

    code, earlier = compile(data, "program.py", "exec"), sys.gettrace()
    sys.settrace(trace)
    try:
        exec(code, names)
    except AssertionError as error:
        notes.append(f"failed at {error.__traceback__.tb_next.tb_lineno}")
    finally:
        sys.settrace(earlier)
    return notes, lines, set(hits)


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_probes_change_nothing_and_miss_nothing():
    unreached = 0
    for seed in range(200):
        rng = random.Random(seed)
        text = f"'doc'\nfrom __future__ import annotations\ndef main():{block(rng, 3, ' ')}\nnote(main(), __doc__)"
        data = text.replace("\n", rng.choice(["\n", "\r\n"])).encode(rng.choice(["utf-8", "utf-8-sig"]))
        probes = Instrumenter(Path(), {"program.py": data}.get)
        probes.probe(["program.py"], {})
        assert not probes.refused, text
        notes, lines, _ = observe(data)
        probed_notes, _, hits = observe(probes.contents["program.py"])
        assert probed_notes == notes, text
        layout = probes.probed["program.py"].layout
        hits.add(probes.probed["program.py"].loaded)
        reached = {line for line, slots in layout.lines.items() if not hits.isdisjoint(slots) or -1 in slots}
        statements = [node for node in ast.walk(ast.parse(data)) if isinstance(node, ast.stmt)]
        starts = {node.lineno for node in statements}
        assert lines & starts <= reached, text
        assignments = {number for number, line in enumerate(text.split("\n"), 1) if line.lstrip().startswith("x =")}
        assert reached & assignments <= lines, text
        unreached += len(starts - reached)
    assert unreached > 200


def test_an_empty_file_can_be_probed(tmp_path):
    probes = Instrumenter(tmp_path, lambda path: b"")
    probes.probe(["shop/__init__.py"], {})
    assert probes.probed["shop/__init__.py"].layout.lines == {}
