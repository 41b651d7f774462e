"""Compiling one def gives the functions that compiling the whole file does."""

import random
import textwrap
from pathlib import Path

import pytest

from falsify.probe.fragments import Fragments
from falsify.probe.usage import walk


@pytest.mark.filterwarnings("ignore:invalid escape")
def test_a_fragment_agrees_with_a_whole_compile():
    source = Path(textwrap.__file__).read_text(encoding="utf-8")
    fragments = Fragments(compile(source, "m.py", "exec", dont_inherit=True), source.encode())
    chance, quick = random.Random(0), 0
    for _ in range(150):
        lines = source.split("\n")
        place = chance.randrange(len(lines))
        lines[place : place + 1] = chance.choice([[], [lines[place]] * 2, [lines[place].replace("if ", "if not ")]])
        mutated = "\n".join(lines)
        try:
            whole = compile(mutated, "m.py", "exec", dont_inherit=True)
        except SyntaxError:
            continue
        if found := fragments.recompiled(mutated.encode()):
            quick += 1
            assert functions(found) == functions(whole)
    assert quick > 20


def functions(module):
    """Each code object that can be swapped, with its lines."""
    return [(code, list(code.co_lines())) for code in walk(module) if code.co_flags & 1]
